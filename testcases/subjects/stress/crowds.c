/* Very many threads, handlers, processes and libraries. Arguments after the case are libraries. */
#include "stress.h"

#include <spawn.h>

enum { THREADS = 10000, HANDLERS = 100000, STORMERS = 4 };

static long count;
static sem_t gate;
static pthread_mutex_t shared = PTHREAD_MUTEX_INITIALIZER;

static void *pass_gate(void *unused)
{
    sem_wait(&gate);
    pthread_mutex_lock(&shared);
    count++;
    pthread_mutex_unlock(&shared);
    return unused;
}

static pthread_t *start_crowd(long size)
{
    static pthread_t threads[THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    for (long i = 0; i < size; i++)
        REQUIRE(pthread_create(&threads[i], &attributes, pass_gate, NULL) == 0);
    return threads;
}

/* All at once from a scale of 10. */
static void many_threads(void)
{
    long wave = scaled(THREADS / 10) < THREADS ? scaled(THREADS / 10) : THREADS;
    sem_init(&gate, 0, 0);
    while (count < THREADS) {
        pthread_t *threads = start_crowd(wave);
        for (long i = 0; i < wave; i++)
            sem_post(&gate);
        for (long i = 0; i < wave; i++)
            REQUIRE(pthread_join(threads[i], NULL) == 0);
    }
    printf("%ld threads\n", count);
}

static void many_threads_alive_at_exit(void)
{
    sem_init(&gate, 0, 0);
    start_crowd(scaled(500) < THREADS ? scaled(500) : THREADS);
}

int __cxa_atexit(void (*function)(void *), void *object, void *owner);

static void count_down(void *number)
{
    REQUIRE((long)number == count--);
    if (!count)
        puts("every handler ran, in order");
}

static void count_down_with_status(int status, void *number)
{
    REQUIRE(status == 0);
    count_down(number);
}

static void many_handlers(void)
{
    for (long most = scaled(HANDLERS); count < most;) {
        REQUIRE(__cxa_atexit(count_down, (void *)++count, NULL) == 0);
        REQUIRE(on_exit(count_down_with_status, (void *)++count) == 0);
    }
}

static void use_library(const char *path, bool naps)
{
    void *library = load(path);
    find_action(library, "work")();
    if (naps)
        find_action(library, "nap")();
    REQUIRE(dlclose(library) == 0);
}

static void reload(void)
{
    for (long cycles = setting("CYCLES"); cycles > 0; cycles--) {
        use_library(arguments[2], false);
        REQUIRE(!dlopen(arguments[2], RTLD_NOW | RTLD_NOLOAD));
    }
}

static void *load_at_random(void *stream)
{
    uint64_t random = seeded((uint64_t)stream);
    for (long round = scaled(400); round > 0; round--)
        use_library(arguments[2 + pick(&random, 3)], pick(&random, 2));
    return NULL;
}

static void dlopen_storm(void)
{
    run_threads(STORMERS, load_at_random);
}

static void leave(void)
{
    exit(7);
}

/* The child of a threaded fork may inherit any of libc's locks, and so keeps away from them. */
static void run_in_child(unsigned fate)
{
    cycle_lock();
    if (fate == 0)
        fault();
    if (fate == 1)
        execl(arguments[0], arguments[0], "leave", NULL);
    _exit(7);
}

static void start_child(uint64_t *random)
{
    char *command[] = {arguments[0], "leave", NULL};
    unsigned fate = pick(random, 4);
    pid_t child;
    switch (pick(random, 4)) {
    case 0:
        REQUIRE(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
        REQUIRE(child_status(child) == 7);
        return;
    case 1:
        if (!(child = vfork())) {
            if (fate)
                execv(command[0], command);
            _exit(7);
        }
        REQUIRE(child_status(child) == 7);
        return;
    case 2:
        child = fork();
        break;
    default:
        child = _Fork();
    }
    if (!child)
        run_in_child(fate);
    REQUIRE(child_status(child) == (fate ? 7 : 128 + SIGSEGV));
}

static void *start_children(void *stream)
{
    uint64_t random = seeded((uint64_t)stream);
    for (long round = scaled(40); round > 0; round--) {
        start_child(&random);
        run_threads(1, do_nothing);
    }
    return NULL;
}

static void process_storm(void)
{
    run_threads(STORMERS, start_children);
}

static void start_detached(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    REQUIRE(pthread_create(&thread, &attributes, do_nothing, NULL) == 0);
}

/* Unloading races with exit inside glibc itself, so it goes on only until a crash. */
static void *storm_for_ever(void *stream)
{
    uint64_t random = seeded((uint64_t)stream);
    for (pthread_detach(pthread_self());; BUMP(count)) {
        unsigned choice = pick(&random, (uintptr_t)stream % 2 ? 5 : 3);
        if (choice == 0)
            start_child(&random);
        else if (choice == 1)
            cycle_lock();
        else if (choice == 2)
            start_detached();
        else
            use_library(arguments[2 + pick(&random, 3)], true);
    }
    return NULL;
}

static void end_in_storm(void (*end)(void), int status)
{
    uint64_t random = seeded(0);
    for (long round = scaled(10); round > 0; round--) {
        long moment = pick(&random, 30);
        pid_t child = fork();
        if (child) {
            REQUIRE(child_status(child) == status);
            continue;
        }
        for (long i = 0; i < STORMERS; i++)
            start_thread(storm_for_ever, (void *)((round * STORMERS + i) * 2 + (end != leave)));
        while (CURRENT(count) < moment)
            usleep(100);
        end();
    }
}

static void exit_in_storm(void)
{
    end_in_storm(leave, 7);
}

static void fault_in_storm(void)
{
    end_in_storm(fault, 128 + SIGSEGV);
}

static void abort_in_storm(void)
{
    end_in_storm(abort, 128 + SIGABRT);
}

MAIN(CASE(many_threads), CASE(many_threads_alive_at_exit), CASE(many_handlers), CASE(reload),
     CASE(dlopen_storm), CASE(leave), CASE(process_storm), CASE(exit_in_storm),
     CASE(fault_in_storm), CASE(abort_in_storm))
