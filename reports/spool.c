#include "reports/spool.h"

#include "reports/escape.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 * 1024 };

/* The array's text is the file's first `stored` bytes, and then `tail`. */
struct spool {
    int file;
    off_t stored;
    bool file_is_full;
    GString *tail;
};

struct spool *spool_new(void)
{
    struct spool *spool = g_new(struct spool, 1);
    *spool = (struct spool){.file = -1, .tail = g_string_new(NULL)};
    return spool;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    if (spool->file >= 0)
        close(spool->file);
    g_string_free(spool->tail, true);
    g_free(spool);
}

static int open_unnamed_file(void)
{
    /* Writing past a limit on file sizes would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return -1;
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "exitsan-spool-XXXXXX", NULL);
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}

static void store_tail(struct spool *spool)
{
    if (spool->file < 0)
        spool->file = open_unnamed_file();
    ssize_t written = spool->file < 0 ? -1 : write(spool->file, spool->tail->str, spool->tail->len);
    spool->file_is_full = written <= 0;
    if (written > 0) {
        spool->stored += written;
        g_string_erase(spool->tail, 0, written);
    }
}

void spool_add(struct spool *spool, json_t *element)
{
    if (spool) {
        g_string_append(spool->tail, spool->stored || spool->tail->len ? ",\n    " : "\n    ");
        g_autofree char *text = escape_json(element, 0);
        g_string_append(spool->tail, text);
        if (spool->tail->len >= CHUNK_SIZE && !spool->file_is_full)
            store_tail(spool);
    }
    json_decref(element);
}

bool spool_write(const struct spool *spool, FILE *out)
{
    fputc('[', out);
    for (off_t at = 0; spool && at < spool->stored;) {
        char chunk[BUFSIZ];
        ssize_t size = pread(spool->file, chunk, sizeof chunk, at);
        if (size == 0)
            errno = EIO;
        if (size <= 0)
            return false;
        fwrite(chunk, 1, (size_t)size, out);
        at += size;
    }
    if (spool && (spool->stored || spool->tail->len))
        fprintf(out, "%s\n  ", spool->tail->str);
    fputc(']', out);
    return true;
}
