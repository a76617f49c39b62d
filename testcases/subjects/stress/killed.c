/* Starts copies of itself and kills each at a random moment. Prints each one's pid, and how many
 * entries it had acquired, dead mutexes it had used and exit handlers it had run by then. */
#include "stress.h"

#include <exitsan.h>
#include <spawn.h>

enum { MOST_EVENTS = 1000, PROGRESS_FILE = 9, KILLS = 100 };

static struct progress {
    long started, entries, touches, handlers;
} * progress;

static void *churn(void *unused)
{
    for (;;)
        run_threads(1, do_nothing);
    return unused;
}

static void count_handler(void)
{
    BUMP(progress->handlers);
}

static void live(void)
{
    static char entries[MOST_EVENTS];
    static pthread_mutex_t locks[MOST_EVENTS];
    BUMP(progress->started);
    start_thread(churn, NULL);
    atexit(park);
    EXITSAN_POOL_CREATE(entries, "entries");
    for (long i = 0; i < MOST_EVENTS; i++) {
        EXITSAN_POOL_ACQUIRE(entries, &entries[i]);
        BUMP(progress->entries);
        pthread_mutex_destroy(&locks[i]);
        pthread_mutex_trylock(&locks[i]);
        BUMP(progress->touches);
        atexit(count_handler);
    }
    exit(0);
}

static void map_progress(void)
{
    progress = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, PROGRESS_FILE, 0);
    REQUIRE(progress != MAP_FAILED);
}

static void victim(void)
{
    map_progress();
    live();
}

static pid_t start_victim(bool forked)
{
    char *command[] = {arguments[0], "victim", NULL};
    pid_t child = forked ? fork() : 1;
    if (!child)
        live();
    if (!forked)
        REQUIRE(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    return child;
}

/* Some die as they start or make their record, some among their events, and some in exit. */
static void await_moment(uint64_t *random)
{
    long *stages[] = {NULL, &progress->started, &progress->entries, &progress->handlers};
    long *stage = stages[pick(random, COUNT_OF(stages))];
    while (stage && !CURRENT(*stage))
        usleep(10);
    usleep(pick(random, 1 << pick(random, 11)));
}

static void kill_at_random(void)
{
    REQUIRE(dup2(memfd_create("progress", 0), PROGRESS_FILE) == PROGRESS_FILE);
    REQUIRE(ftruncate(PROGRESS_FILE, (off_t)PAGE) == 0);
    map_progress();
    cycle_lock(); /* so that a forked child's record starts as a copy */
    uint64_t random = seeded((uint64_t)atol(arguments[2]));
    for (long round = KILLS; round > 0; round--) {
        *progress = (struct progress){0};
        fflush(stdout);
        pid_t child = start_victim(pick(&random, 2));
        await_moment(&random);
        kill(child, SIGKILL);
        REQUIRE(child_status(child) == 128 + SIGKILL);
        printf("%d %ld %ld %ld\n", child, progress->entries, progress->touches, progress->handlers);
    }
}

MAIN(CASE(victim), CASE(kill_at_random))
