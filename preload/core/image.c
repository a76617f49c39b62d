#include "preload/core/image.h"

#include "preload/core/crash.h"
#include "preload/core/heap.h"
#include "preload/core/ledger.h"
#include "preload/core/modules.h"
#include "preload/core/record.h"
#include "preload/core/settings.h"
#include "preload/core/signals.h"
#include "preload/core/teardown.h"
#include "preload/core/threads.h"
#include "preload/core/unmapping.h"

#include <string.h>

#define PYTEST_VARIABLE "PYTEST_CURRENT_TEST"

static struct image_life life_before_start;
struct image image = {.life = &life_before_start};

THREAD_LOCAL bool image_leaves_child_alone;

static struct record_slot own; /* the slot as it was written: what a forked child starts from */
static char current_test[sizeof own.test];

bool image_run_once(uint32_t *state, bool (*work)(void))
{
    static THREAD_LOCAL uint32_t *working_on;
    if (LOAD(*state) == IMAGE_NEW) {
        sigset_t mask;
        platform_block_signals(&mask);
        if (REPLACE(*state, IMAGE_NEW, IMAGE_STARTING)) {
            uint32_t *outer = working_on;
            working_on = state;
            STORE(*state, work() ? IMAGE_WATCHED : IMAGE_UNWATCHED);
            working_on = outer;
        }
        platform_restore_signals(&mask);
    }
    for (int tries = 0; LOAD(*state) == IMAGE_STARTING && !working_on && tries < 2000; tries++)
        platform_sleep(MILLISECOND / 10);
    return LOAD(*state) == IMAGE_WATCHED;
}

record_time image_now(void)
{
    static record_time latest;
    record_time now = platform_monotonic_ns();
    for (;;) {
        record_time before = LOAD(latest);
        record_time after = now > before ? now : before + 1;
        if (REPLACE(latest, before, after))
            return after;
    }
}

static void set_command(struct record_slot *slot, char *const *arguments)
{
    for (; arguments && *arguments; arguments++) {
        slot->command_hash = command_hash_add(slot->command_hash, *arguments);
        if (slot->flags & SLOT_COMMAND_CUT || slot->command_size == sizeof slot->command) {
            slot->flags |= SLOT_COMMAND_CUT;
            continue;
        }
        struct text text =
            text_in(slot->command + slot->command_size, sizeof slot->command - slot->command_size);
        text_add(&text, *arguments);
        slot->command_size += (uint32_t)text.length + 1;
        slot->flags |= text.cut ? SLOT_COMMAND_CUT : 0;
    }
}

static const char *first_variable(char *const *environment, const char *const *names)
{
    const char *value = NULL;
    for (; *names && !value; names++)
        value = text_find_variable(environment, *names);
    return value;
}

static int number_or(const char *text, int otherwise)
{
    uint64_t number;
    return text && text_read_number(&text, &number) ? (int)number : otherwise;
}

static void describe_job(char *const *environment)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID", NULL};
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS", NULL};
    static const char *const jobs[] = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "SLURM_JOB_ID",
                                       NULL};
    own.rank = number_or(first_variable(environment, ranks), -1);
    if (own.rank < 0)
        return;
    own.world_size = number_or(first_variable(environment, sizes), 0);
    TEXT_COPY(own.job, first_variable(environment, jobs));
}

static void describe_image(char *const *environment)
{
    memcpy(own.magic, SLOT_MAGIC, RECORD_MAGIC_SIZE);
    own.version = RECORD_VERSION;
    own.kind = SLOT_IMAGE;
    own.flags = (settings.provoke_threads ? SLOT_PROVOKED_THREADS : 0) |
                (settings.provoke_memory ? SLOT_PROVOKED_MEMORY : 0);
    struct text text = TEXT_IN(own.host);
    platform_host_name(&text);
    for (char *letter = own.host; *letter; letter++) /* it becomes part of file names */
        if (*letter == '/')
            *letter = '_';
    text = TEXT_IN(own.directory);
    platform_add_working_directory(&text);
    TEXT_COPY(own.run, settings.run);
    static const char *const tests[] = {TEST_VARIABLE, PYTEST_VARIABLE, NULL};
    image_variable_set(PYTEST_VARIABLE, first_variable(environment, tests));
    TEXT_COPY(own.test, current_test);
    current_test[0] = '\0';
    describe_job(environment);
    set_command(&own, platform_arguments());
}

void image_begin_path(struct text *path)
{
    if (!path->length)
        text_add_part(path, settings.path, settings.folder_length);
    text_add(path, "/");
    text_add(path, own.host);
    text_add(path, "-");
}

static bool take_slot(void)
{
    struct text path = {settings.path, sizeof settings.path, settings.folder_length};
    image_begin_path(&path);
    text_add(&path, own.run);
    text_add(&path, "-");
    text_add_number(&path, platform_user(), 10, 1);
    text_add(&path, SLOTS_SUFFIX);
    own.pid = image.pid = platform_pid();
    own.parent_pid = platform_parent_pid();
    own.id = platform_random();
    own.started_at = image_now();
    own.started_wall = platform_wall_ns();
    return platform_append_slot(settings.path, &own, &image.slot) == 0;
}

static void forget_parent(void)
{
    if (LOAD(image.life->state) != IMAGE_NEW && image.pid != platform_pid())
        *image.life = (struct image_life){0};
    image_start();
}

static bool begin_image(void)
{
    char **environment = platform_environment();
    settings_read(environment);
    describe_image(environment);
    struct image_life *life = take_slot() ? platform_map(platform_page_size()) : NULL;
    if (!life)
        return false;
    bool is_wiped = platform_wipe_on_fork(life, platform_page_size());
    life->state = IMAGE_WATCHED;
    STORE(image.life, life);
    threads_start();
    modules_start();
    signals_start();
    teardown_start();
    if (!is_wiped)
        platform_on_fork(forget_parent);
    return true;
}

/* The one thing that a child writes to its parent's slot: nobody else could say it. */
static bool stay_unwatched(struct record_slot *parent)
{
    if ((image.slot = parent))
        SET_BITS(parent->flags, SLOT_LOST_CHILD);
    return false;
}

static bool begin_forked_image(void)
{
    if (image_leaves_child_alone)
        return stay_unwatched(image.slot);
    image.forks++;
    threads_after_fork();
    teardown_after_fork();
    heap_after_fork();
    ledger_after_fork();
    crash_after_fork();
    unmapping_after_fork();
    struct record_slot *parent = SWAP(image.slot, NULL);
    if (parent)
        own.flags |= parent->flags & ~(uint32_t)(SLOT_HAS_RECORD | SLOT_LOST_CHILD);
    if (current_test[0])
        TEXT_COPY(own.test, current_test);
    own.kind = SLOT_FORK;
    if (!take_slot())
        return stay_unwatched(parent);
    if (parent)
        platform_unmap_slot(parent);
    return true;
}

bool image_start(void)
{
    struct image_life *life = LOAD(image.life);
    if (life != &life_before_start)
        return image_run_once(&life->state, begin_forked_image);
    return platform_environment() && image_run_once(&life->state, begin_image);
}

__attribute__((constructor)) static void start_with_program(void)
{
    image_start();
}

#define UPDATE_SLOT(operation, field, value)               \
    do {                                                   \
        operation(image.slot->field, value);               \
        if (record_exists())                               \
            operation(record_header()->slot.field, value); \
    } while (0)

void image_set_end(enum slot_end end, int status)
{
    UPDATE_SLOT(STORE, status, status);
    UPDATE_SLOT(STORE, end, end);
}

void image_set_flags(uint32_t flags)
{
    UPDATE_SLOT(SET_BITS, flags, flags);
}

void image_step_aside(enum slot_flag why)
{
    if (!image_is_watched())
        return;
    image_set_flags(why);
    STORE(image.life->state, IMAGE_UNWATCHED);
    /* The end of a teardown would go unseen, and look like a hang. */
    if (SWAP(image.life->record, IMAGE_UNWATCHED) == IMAGE_WATCHED)
        STORE(record_header()->teardowns, 0);
}

void image_set_record_errno(int error)
{
    UPDATE_SLOT(STORE, record_errno, error);
}

void image_saw_export(size_t index)
{
    UPDATE_SLOT(SET_BITS, exports_seen, UINT64_C(1) << index);
}

static void describe_launch(struct record_slot *launch, int pid, record_time when, const char *path,
                            char *const *arguments)
{
    *launch = (struct record_slot){
        .version = RECORD_VERSION,
        .kind = SLOT_LAUNCH,
        .id = hash_add(when, (uint64_t)pid),
        .started_at = when,
        .started_wall = own.started_wall + (when - own.started_at),
        .pid = pid,
        .parent_pid = pid == image.pid ? own.parent_pid : image.pid,
        .rank = -1,
    };
    memcpy(launch->magic, SLOT_MAGIC, RECORD_MAGIC_SIZE);
    TEXT_COPY(launch->host, own.host);
    TEXT_COPY(launch->run, own.run);
    TEXT_COPY(launch->test, current_test[0] ? current_test : own.test);
    struct text directory = TEXT_IN(launch->directory);
    platform_add_working_directory(&directory);
    char *const path_alone[] = {(char *)path, NULL};
    set_command(launch, arguments && *arguments ? arguments : path_alone);
}

void image_note_launch(int pid, record_time when, const char *path, char *const *arguments)
{
    /* Not on the stack, where a crash handler that runs a debugger may have no room for it. */
    static struct record_slot spare SELDOM_USED;
    static bool spare_in_use;
    struct record_slot *launch = SWAP(spare_in_use, true) ? platform_map(sizeof *launch) : &spare;
    if (!launch)
        return;
    describe_launch(launch, pid, when, path, arguments);
    if (platform_append_slot(settings.path, launch, NULL) != 0 && pid != image.pid)
        image_set_flags(SLOT_LOST_CHILD);
    if (launch == &spare)
        STORE(spare_in_use, false);
    else
        platform_unmap(launch, sizeof *launch);
}

void image_variable_set(const char *name, const char *value)
{
    if (!value || strcmp(name, PYTEST_VARIABLE) != 0)
        return;
    /* pytest appends the stage: "test_x.py::test_y (call)". */
    struct text test = TEXT_IN(current_test);
    text_add(&test, value);
    static const char *const stages[] = {" (setup)", " (call)", " (teardown)"};
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        size_t length = strlen(stages[i]);
        if (test.length > length && strcmp(current_test + test.length - length, stages[i]) == 0)
            current_test[test.length - length] = '\0';
    }
}

record_ref image_current_test(void)
{
    return current_test[0] ? record_string(current_test, sizeof current_test - 1) : 0;
}
