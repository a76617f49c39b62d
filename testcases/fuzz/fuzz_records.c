/* A records folder, through every check and into every format. The input is the files of one
 * process, each ended by SEPARATOR: its record, its snapshot, the slots and the run file. */
#include "analyzer/cli/pipeline.h"
#include "analyzer/load/inventory.h"
#include "analyzer/load/slots.h"
#include "analyzer/load/snapshot_file.h"
#include "testcases/fuzz/common.h"

#include <string.h>

#define SEPARATOR "\n--8<--\n"
enum { PART_RECORD, PART_SNAPSHOT, PART_SLOTS, PART_RUN, PARTS };
/* Reading a binary costs more than all the rest, but each made-up one stays in memory. */
enum { INPUTS_PER_SYMBOLS = 5000, SMALL_NUMBERS = 17, PICK_TRIES = 8 };

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed);

static size_t part_size(const uint8_t *bytes, size_t size)
{
    const uint8_t *end = memmem(bytes, size, SEPARATOR, strlen(SEPARATOR));
    return end ? (size_t)(end - bytes) : size;
}

static struct record_slot slot_in(const uint8_t *record, size_t size)
{
    struct record_header header = {0};
    memcpy(&header, record, MIN(size, sizeof header));
    if (!slot_validate(&header.slot, "", NULL))
        return (struct record_slot){0};
    return header.slot;
}

static void write_folder(const uint8_t *bytes, size_t size)
{
    static const char *const suffixes[PARTS] = {RECORD_SUFFIX, SNAPSHOT_SUFFIX, SLOTS_SUFFIX,
                                                RUN_SUFFIX};
    struct record_slot slot = slot_in(bytes, size);
    for (size_t part = 0, at = 0; part < PARTS && at < size; part++) {
        size_t length = part_size(bytes + at, size - at);
        g_autofree char *name = slot_file_path(".", &slot, suffixes[part]);
        if (length)
            scratch_write(name, bytes + at, length);
        at += length + strlen(SEPARATOR);
    }
}

static struct symbols *lasting_symbols(const struct options *options)
{
    static struct symbols *symbols;
    static unsigned inputs;
    if (inputs++ % INPUTS_PER_SYMBOLS == 0) {
        g_clear_pointer(&symbols, symbols_free);
        symbols = symbols_for(options);
    }
    return symbols;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct options options = {.json = "-"};
    write_folder(bytes, size);
    struct pipeline pipeline;
    bool ready = pipeline_init(&pipeline, &options, NULL);
    g_assert(ready);
    struct symbols *own_symbols = pipeline.symbols;
    pipeline.symbols = lasting_symbols(&options);

    struct inventory *inventory = inventory_new(pipeline.problems, false);
    inventory_add_path(inventory, scratch_folder());
    for (struct catalog *catalog; (catalog = inventory_next(inventory));)
        pipeline_add_catalog(&pipeline, catalog);
    inventory_free(inventory);
    check_report(pipeline_report(&pipeline));

    pipeline.symbols = own_symbols;
    pipeline_deinit(&pipeline);
    scratch_clear();
    return 0;
}

/* Prefers a field in use, or the one after it, to the zeros that fill most of a record. */
static uint8_t *pick_word(uint8_t *bytes, size_t size, GRand *random)
{
    static const uint8_t zeros[2 * sizeof(uint32_t)];
    uint8_t *word = NULL;
    for (int i = 0; i < PICK_TRIES && (!word || !memcmp(word, zeros, sizeof zeros)); i++)
        word =
            bytes + sizeof zeros * (size_t)g_rand_int_range(random, 0, (int)(size / sizeof zeros));
    return word + (g_rand_boolean(random) ? sizeof(uint32_t) : 0);
}

/* Bytes that are put in or taken out shift every ref, so most changes keep the record's shape: a
 * field takes another's value, a small number or a ref. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    size_t record_size = part_size(bytes, size);
    if (seed % 3 == 0 || record_size < RECORD_ALIGNMENT)
        return LLVMFuzzerMutate(bytes, size, max_size);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    uint32_t values[] = {
        0,
        (uint32_t)g_rand_int_range(random, 0, SMALL_NUMBERS),
        (uint32_t)g_rand_int_range(random, 0, SMALL_NUMBERS) << 16,
        (uint32_t)g_rand_int_range(random, 0, (int)record_size) & -(uint32_t)RECORD_ALIGNMENT,
        UINT32_MAX,
    };
    const void *value = &values[g_rand_int_range(random, 0, G_N_ELEMENTS(values))];
    if (g_rand_int_range(random, 0, 3) == 0)
        value = pick_word(bytes, record_size, random);
    memmove(pick_word(bytes, record_size, random), value, sizeof *values);
    return size;
}
