/* A program that puts itself under a seccomp filter, which kills it for any call that it does not
 * make itself. */
#include "stress.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static const char *const own_calls[] = {
    "write",           "exit",         "exit_group", "futex", "poll",
    "clock_nanosleep", "rt_sigreturn", "epoll_wait", "wait4",
#ifdef __aarch64__
    "ppoll",           "epoll_pwait",
#endif
};
static int poller;

static scmp_filter_ctx own_filter(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    for (size_t i = 0; i < COUNT_OF(own_calls); i++)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(own_calls[i]), 0);
    return filter;
}

static struct sock_fprog *compiled(scmp_filter_ctx filter)
{
    static struct sock_filter code[256];
    static struct sock_fprog program = {.filter = code};
    int file = memfd_create("filter", 0);
    REQUIRE(seccomp_export_bpf(filter, file) == 0);
    program.len = (unsigned short)(pread(file, code, sizeof code, 0) / (ssize_t)sizeof *code);
    return &program;
}

static void work(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct epoll_event event;
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    cycle_lock();
    usleep(10);
    REQUIRE(poll(NULL, 0, 1) == 0 && epoll_wait(poller, &event, 1, 1) == 0);
}

static void carry_on(void)
{
    REQUIRE(atexit(work) == 0);
    work();
}

__attribute__((constructor)) static void begin(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    poller = epoll_create1(0);
    free(opaque(malloc(100000)));
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (getenv("EARLY"))
        atexit(work);
}

static void by_prctl(void)
{
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, compiled(own_filter())) == 0);
    carry_on();
}

static void by_syscall(void)
{
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, compiled(own_filter())) == 0);
    carry_on();
}

static void by_prctl_as_syscall(void)
{
    REQUIRE(syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, compiled(own_filter())) == 0);
    carry_on();
}

static void by_libseccomp(void)
{
    REQUIRE(seccomp_load(own_filter()) == 0);
    carry_on();
}

/* On x86-64 it also forbids reading the time stamp counter. */
static void strictly(void)
{
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    cycle_lock();
    atexit(ignore_exit);
    puts("done");
    syscall(SYS_exit, 0);
}

static long started, stops, turns;

static void *work_until_stopped(void *unused)
{
    for (BUMP(started); !CURRENT(stops); BUMP(turns)) {
        work();
        REQUIRE(poll(NULL, 0, 10) == 0);
    }
    return unused;
}

static void in_every_thread(void)
{
    pthread_t threads[] = {start_thread(work_until_stopped, NULL),
                           start_thread(work_until_stopped, NULL)};
    scmp_filter_ctx filter = own_filter();
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(rt_sigprocmask), 0);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(madvise), 0);
    while (CURRENT(started) < 2 || CURRENT(turns) < 4)
        usleep(100);
    REQUIRE(seccomp_load(filter) == 0);
    for (long until = CURRENT(turns) + 4; CURRENT(turns) < until;)
        usleep(100);
    BUMP(stops);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void fault_inside(void)
{
    by_prctl();
    fault();
}

static void break_the_rules(void)
{
    by_prctl();
    getppid();
}

static void leave(int signal)
{
    _exit(signal);
}

static void handle_fault_inside(void)
{
    sysv_signal(SIGSEGV, leave);
    fault_inside();
}

static void in_children_that_die(void)
{
    printf("%d\n", status_of(fault_inside));
    printf("%d\n", status_of(break_the_rules));
    printf("%d\n", status_of(handle_fault_inside));
}

static void then_forks(void)
{
    scmp_filter_ctx filter = own_filter();
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 0);
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(set_robust_list), 0);
    REQUIRE(seccomp_load(filter) == 0);
    REQUIRE(status_of(carry_on) == 0);
}

static void only_probes(void)
{
    seccomp_release(own_filter());
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) != 0);
    carry_on();
}

static void then_executes(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(acct), 0);
    REQUIRE(seccomp_load(filter) == 0);
    execv(arguments[2], arguments + 2);
}

MAIN(CASE(by_prctl), CASE(by_syscall), CASE(by_prctl_as_syscall), CASE(by_libseccomp),
     CASE(strictly), CASE(in_every_thread), CASE(in_children_that_die), CASE(then_forks),
     CASE(only_probes), CASE(then_executes))
