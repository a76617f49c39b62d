/* Wrappers that are entered from signal handlers, on small stacks, or left by a jump. */
#include "stress.h"

#include <exitsan.h>
#include <limits.h>
#include <poll.h>
#include <setjmp.h>
#include <sys/time.h>
#include <ucontext.h>

static long ticks;
static int pool;

static void tick_every(long microseconds, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    REQUIRE(sigaction(SIGALRM, &action, NULL) == 0);
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    REQUIRE(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

/* Each depth is a stack of its own, so the preload is often in the middle of writing one. */
static NOINLINE void work_at_depth(unsigned depth)
{
    if (depth) {
        work_at_depth(depth - 1);
        opaque(&depth);
        return;
    }
    errno = EDOM;
    cycle_lock();
    EXITSAN_POOL_ACQUIRE(&pool, &depth);
    EXITSAN_POOL_RELEASE(&pool, &depth);
    REQUIRE(errno == EDOM);
}

static void work_until(long last_tick)
{
    for (uint64_t random = seeded(last_tick); CURRENT(ticks) < last_tick;)
        work_at_depth(pick(&random, 120));
}

static void lock_on_tick(int signal)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int error = errno;
    if (pthread_mutex_trylock(&lock) == 0)
        pthread_mutex_unlock(&lock);
    work_at_depth((unsigned)(BUMP(ticks) + signal) % 8);
    errno = error;
}

static void *work_beside_threads(void *unused)
{
    for (long last = scaled(500); CURRENT(ticks) < last; work_at_depth(3))
        run_threads(1, do_nothing);
    return unused;
}

static void locks_in_handlers(void)
{
    tick_every(300, lock_on_tick);
    work_until(scaled(250));
    run_threads(2, work_beside_threads);
}

static void exit_on_tick(int signal)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    exit(signal);
}

static void work_until_exit(void)
{
    atexit(cycle_lock);
    tick_every(20 + ticks * 37 % 500, exit_on_tick);
    work_until(LONG_MAX);
}

static void exit_in_handlers(void)
{
    for (long last = scaled(40); ticks < last; ticks++)
        REQUIRE(status_of(work_until_exit) == SIGALRM);
}

static volatile bool is_child;

/* The child returns into whatever the signal interrupted, and so does the parent. */
static void fork_on_tick(int signal)
{
    (void)signal;
    int error = errno;
    pid_t child = ticks % 2 ? _Fork() : fork();
    is_child = !child;
    if (child) {
        REQUIRE(child_status(child) == 0);
        struct itimerval once = {.it_value = {0, 50 + BUMP(ticks) * 37 % 200}};
        setitimer(ITIMER_REAL, &once, NULL);
    }
    errno = error;
}

static void fork_in_handlers(void)
{
    long last = scaled(150);
    EXITSAN_POOL_CREATE(&pool, "entries");
    signal(SIGALRM, fork_on_tick);
    raise(SIGALRM);
    for (uint64_t random = seeded(0); !is_child && CURRENT(ticks) < last;)
        work_at_depth(pick(&random, 4));
    signal(SIGALRM, SIG_IGN);
    work_at_depth(200);
    if (is_child)
        _exit(0);
}

static sigjmp_buf back;

static void jump_on_tick(int signal)
{
    siglongjmp(back, signal);
}

static void jumps_out_of_wrappers(void)
{
    static sem_t never;
    static int ends[2];
    REQUIRE(sem_init(&never, 0, 0) == 0 && pipe(ends) == 0);
    long last = scaled(300);
    signal(SIGSEGV, jump_on_tick);
    signal(SIGALRM, jump_on_tick);
    sigsetjmp(back, true);
    if (++ticks > last)
        return;
    char byte;
    if (ticks % 6 == 0)
        fault();
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20 + ticks * 37 % 200}}, NULL);
    if (ticks % 6 == 1)
        sleep(FIVE_MINUTES_S);
    if (ticks % 6 == 2)
        poll(NULL, 0, FIVE_MINUTES_MS);
    if (ticks % 6 == 3)
        sem_wait(&never);
    if (ticks % 6 == 4)
        REQUIRE(read(ends[0], &byte, 1) < 0);
    for (;;)
        cycle_lock();
}

/* Between two guard pages. */
static char *map_stack(size_t size)
{
    char *pages = map_pages(size / PAGE + 2);
    REQUIRE(mprotect(pages, PAGE, PROT_NONE) == 0);
    REQUIRE(mprotect(pages + PAGE + size, PAGE, PROT_NONE) == 0);
    return pages + PAGE;
}

static ucontext_t scheduler, coroutine;

static void take_turns(void)
{
    for (int turn = 0; turn < 2; turn++) {
        work_at_depth(2);
        atexit(ignore_exit);
        swapcontext(&coroutine, &scheduler);
    }
}

static void *resume(void *unused)
{
    swapcontext(&scheduler, &coroutine);
    return unused;
}

static void coroutines(void)
{
    uint64_t random = seeded(0);
    for (long round = scaled(100); round > 0; round--) {
        size_t size = PAGE * (1 + pick(&random, 4));
        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){.ss_sp = map_stack(size), .ss_size = size};
        coroutine.uc_link = &scheduler;
        makecontext(&coroutine, take_turns, 0);
        resume(NULL);
        run_threads(1, resume);
        resume(NULL);
        munmap((char *)coroutine.uc_stack.ss_sp - PAGE, size + 2 * PAGE);
    }
}

static void *work_and_exit(void *unused)
{
    work_at_depth(2);
    run_threads(1, do_nothing);
    REQUIRE(dlclose(load(arguments[2])) == 0);
    REQUIRE(status_of(abort) == 128 + SIGABRT);
    atexit(cycle_lock);
    puts("done");
    exit(0);
    return unused;
}

static void smallest_thread_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    load(arguments[2]);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    REQUIRE(pthread_create(&thread, &attributes, work_and_exit, NULL) == 0);
    pthread_join(thread, NULL);
}

static void leave_from_fault(int signal)
{
    if (ticks == 0)
        _exit(7);
    if (ticks == 1)
        execl(arguments[0], arguments[0], "leave", NULL);
    if (ticks == 2)
        abort();
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static void fault_on_small_stack(void)
{
    enum { HANDLER_ROOM = 2048 };
    size_t size = (1 + (ticks == 2)) * (size_t)sysconf(_SC_MINSIGSTKSZ) + HANDLER_ROOM;
    stack_t stack = {.ss_sp = map_stack(16 * PAGE), .ss_size = size};
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    struct sigaction action = {.sa_handler = leave_from_fault, .sa_flags = SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    fault();
}

static void small_signal_stack(void)
{
    for (; ticks < 4; ticks++)
        printf("%d\n", status_of(fault_on_small_stack));
}

static void leave(void)
{
    exit(7);
}

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    long turn;
} * game;

static void play(int side)
{
    for (long round = scaled(100); round > 0; round--) {
        REQUIRE(pthread_mutex_lock(&game->lock) == 0);
        while (game->turn % 2 != side)
            REQUIRE(pthread_cond_wait(&game->changed, &game->lock) == 0);
        game->turn++;
        pthread_cond_signal(&game->changed);
        REQUIRE(pthread_mutex_unlock(&game->lock) == 0);
    }
}

static void die_holding_lock(void)
{
    pthread_mutex_lock(&game->lock);
}

static void play_across_processes(int robustness, int protocol)
{
    pthread_mutexattr_t lock_kind;
    pthread_condattr_t condition_kind;
    pthread_mutexattr_init(&lock_kind);
    pthread_mutexattr_setpshared(&lock_kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&lock_kind, robustness);
    pthread_mutexattr_setprotocol(&lock_kind, protocol);
    pthread_condattr_init(&condition_kind);
    pthread_condattr_setpshared(&condition_kind, PTHREAD_PROCESS_SHARED);
    REQUIRE(pthread_mutex_init(&game->lock, &lock_kind) == 0);
    REQUIRE(pthread_cond_init(&game->changed, &condition_kind) == 0);
    pid_t child = fork();
    play(!child);
    if (!child)
        _exit(0);
    REQUIRE(child_status(child) == 0);
    if (robustness == PTHREAD_MUTEX_ROBUST) {
        REQUIRE(status_of(die_holding_lock) == 0);
        REQUIRE(pthread_mutex_lock(&game->lock) == EOWNERDEAD);
        REQUIRE(pthread_mutex_consistent(&game->lock) == 0);
        REQUIRE(pthread_mutex_unlock(&game->lock) == 0);
    }
    REQUIRE(pthread_cond_destroy(&game->changed) == 0 && pthread_mutex_destroy(&game->lock) == 0);
}

static void special_locks(void)
{
    game = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int kind = 0; kind < 4; kind++)
        play_across_processes(kind & 1 ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED,
                              kind & 2 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
    printf("%ld turns\n", game->turn);
}

MAIN(CASE(locks_in_handlers), CASE(exit_in_handlers), CASE(fork_in_handlers),
     CASE(jumps_out_of_wrappers), CASE(coroutines), CASE(smallest_thread_stack),
     CASE(small_signal_stack), CASE(leave), CASE(special_locks))
