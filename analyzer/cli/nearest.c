#include "analyzer/cli/nearest.h"

#include <glib.h>
#include <string.h>

enum { MAX_LENGTH = 256, LEAST_SHARED_PART = 3 };

/* Levenshtein's distance, whatever the letter case. */
static size_t edit_distance(const char *from, const char *to)
{
    size_t row[MAX_LENGTH + 1] = {0}, length = strlen(to);
    for (size_t column = 0; column <= length; column++)
        row[column] = column;
    for (; *from; from++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= length; column++) {
            size_t replace = diagonal + (g_ascii_tolower(*from) != g_ascii_tolower(to[column - 1]));
            size_t insert_or_delete = MIN(row[column], row[column - 1]) + 1;
            diagonal = row[column];
            row[column] = MIN(replace, insert_or_delete);
        }
    }
    return row[length];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    size_t length = strlen(nearest->wanted);
    if (length > MAX_LENGTH || strlen(candidate) > MAX_LENGTH)
        return;
    size_t distance = edit_distance(nearest->wanted, candidate);
    if (length >= LEAST_SHARED_PART && strstr(candidate, nearest->wanted))
        distance = MIN(distance, 2);
    if (distance > length / 3 + 1 || (nearest->best && distance >= nearest->distance))
        return;
    g_free(nearest->best);
    nearest->best = g_strdup(candidate);
    nearest->distance = distance;
}
