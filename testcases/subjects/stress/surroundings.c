/* A program that changes its surroundings, and then carries on. With EARLY set, the preload has
 * made its record beforehand. */
#include "stress.h"

#include <spawn.h>
#include <sys/stat.h>

enum { MEGABYTE = 1 << 20, NOBODY = 65534 };

static void work_and_leave(void)
{
    run_threads(1, do_nothing);
    atexit(cycle_lock);
}

static void carry_on(void)
{
    int lowest = dup(STDOUT_FILENO);
    close(lowest);
    /* Enough to make the record's file grow. */
    for (int i = 0; i < 30000; i++)
        REQUIRE(atexit(ignore_exit) == 0);
    work_and_leave();
    REQUIRE(status_of(work_and_leave) == 0);
    REQUIRE(status_of(abort) == 128 + SIGABRT);
    REQUIRE(dup(STDOUT_FILENO) == lowest);
}

__attribute__((constructor)) static void begin(void)
{
    if (getenv("EARLY"))
        work_and_leave();
}

static void closes_descriptors(void)
{
    closefrom(3);
    close(STDIN_FILENO);
    carry_on();
}

static void clears_environment(void)
{
    for (char **variable = environ; *variable; variable++)
        memset(*variable, 'x', strlen(*variable));
    clearenv();
    carry_on();
}

static void changes_directory(void)
{
    REQUIRE(mkdir("gone", 0700) == 0 && chdir("gone") == 0 && rmdir("../gone") == 0);
    umask(0777);
    carry_on();
}

static void changes_root(void)
{
    mkdir("jail", 0700);
    REQUIRE(chroot("jail") == 0 && chdir("/") == 0);
    carry_on();
}

/* Root alone has another user to become. Anyone else loses access to the records as root would. */
static void changes_user(void)
{
    await_threads_finished();
    if (geteuid() == 0)
        REQUIRE(setuid(NOBODY) == 0);
    else
        REQUIRE(unshare(CLONE_NEWUSER) == 0 && chroot("/proc/self/fdinfo") == 0);
    carry_on();
}

static void daemonizes(void)
{
    int ends[2];
    char byte;
    REQUIRE(pipe(ends) == 0);
    if (!fork()) {
        REQUIRE(daemon(false, false) == 0);
        carry_on();
        REQUIRE(write(ends[1], "!", 1) == 1);
        exit(0);
    }
    close(ends[1]);
    REQUIRE(read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 0);
}

static void limits_files(void)
{
    set_limit(RLIMIT_NOFILE, 3);
    carry_on();
}

/* A file size of 0 would forbid its own output. */
static void limits_file_size(void)
{
    set_limit(RLIMIT_FSIZE, 100);
    carry_on();
}

/* Most of what the limit allows must be the program's to use. */
static void use_memory(void)
{
    carry_on();
    REQUIRE(opaque(malloc(64 * MEGABYTE)));
}

static void limits_address_space(void)
{
    set_limit(RLIMIT_AS, 100 * MEGABYTE);
    use_memory();
}

static void limits_data(void)
{
    struct rlimit limit = {90 * MEGABYTE, 90 * MEGABYTE};
    REQUIRE(prlimit(getpid(), RLIMIT_DATA, &limit, NULL) == 0);
    use_memory();
}

static void runs_out_of_memory(void)
{
    set_limit(RLIMIT_AS, 100 * MEGABYTE);
    puts("filling");
    while (mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        continue;
    cycle_lock();
    REQUIRE(atexit(cycle_lock) == 0);
    REQUIRE(status_of(abort) == 128 + SIGABRT);
}

static void fills_disk(void)
{
    static char block[4096];
    int file = open(arguments[2], O_WRONLY | O_CREAT | O_TRUNC, 0600);
    while (write(file, block, sizeof block) > 0)
        continue;
    REQUIRE(errno == ENOSPC);
    carry_on();
}

static void *park_thread(void *unused)
{
    park();
    return unused;
}

static void leaves_thread(void)
{
    start_thread(park_thread, NULL);
    atexit(cycle_lock);
}

static void locks_dead_mutex(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_destroy(&lock);
    pthread_mutex_trylock(&lock);
}

static void works(void)
{
    for (int i = 0; i < 20; i++) {
        work_and_leave();
        free(opaque(malloc(100)));
    }
    REQUIRE(status_of(work_and_leave) == 0);
    pid_t child;
    char *command[] = {arguments[0], "leaves_thread", NULL};
    REQUIRE(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    REQUIRE(child_status(child) == 0);
}

MAIN(CASE(closes_descriptors), CASE(clears_environment), CASE(changes_directory),
     CASE(changes_root), CASE(changes_user), CASE(daemonizes), CASE(limits_files),
     CASE(limits_file_size), CASE(limits_address_space), CASE(limits_data), CASE(use_memory),
     CASE(runs_out_of_memory), CASE(fills_disk), CASE(carry_on), CASE(leaves_thread),
     CASE(locks_dead_mutex), CASE(works), CASE(fault))
