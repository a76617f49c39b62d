#include "analyzer/supervise/supervisor.h"

#include "analyzer/files.h"
#include "analyzer/supervise/activity.h"
#include "analyzer/supervise/descriptors.h"
#include "analyzer/supervise/obstacle.h"
#include "analyzer/supervise/signals.h"
#include "analyzer/supervise/watcher.h"
#include "common/error.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_SECONDS 0.1
#define EARLY_REPORT_SECONDS 0.5

enum { SNIFFED_BYTES = 80 };

struct supervisor {
    const struct supervision_plan *plan;
    struct run_file *run;
    struct watcher *watcher;
    bool suspension_asked;
    double poll_at, time_out_at, report_at; /* INFINITY is never */
    bool reported_early;
};

/* execvp hands any file that the kernel refuses to sh, which would take the bytes of a damaged or
 * foreign binary for commands. Gives the path of a program that is no text; otherwise null. */
static char *find_binary(const char *program)
{
    /* Without PATH, GLib would also look in the working directory. */
    g_autofree char *path =
        strchr(program, '/') || g_getenv("PATH") ? g_find_program_in_path(program) : NULL;
    char start[SNIFFED_BYTES];
    size_t size = path ? read_file_start(path, start, sizeof start) : 0;
    const char *newline = memchr(start, '\n', size);
    return memchr(start, '\0', newline ? (size_t)(newline - start) : size) ? g_steal_pointer(&path)
                                                                           : NULL;
}

static _Noreturn void become_command(const char *binary, char **command, char **environment,
                                     int supervisor, int report)
{
    /* SIGKILL cannot be forwarded, and whoever sends it means the program. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == supervisor) {
        signals_restore();
        if (binary)
            execve(binary, command, environment);
        else
            execvpe(command[0], command, environment);
    }
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? 2 : 1);
}

static const char *why_exec_failed(const char *program, int cause)
{
    g_autofree char *found = g_find_program_in_path(program);
    if (cause == ENOENT)
        return found ? "its interpreter or loader was not found" : "not found";
    if (cause == ENOEXEC && found && is_foreign_binary(found))
        return "it is built for another architecture";
    return g_strerror(cause);
}

static enum supervision_result launch(struct run_file *run, char **environment, GError **error)
{
    g_autofree char *binary = find_binary(run->command[0]);
    int report[2] = {-1, -1}, supervisor = getpid(), cause = 0;
    run->pid = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    if (run->pid == 0)
        become_command(binary, run->command, environment, supervisor, report[1]);
    if (run->pid < 0)
        (void)FAIL(error, "cannot start a process: %s", g_strerror(errno));
    close(report[1]);
    bool exec_failed = read(report[0], &cause, sizeof cause) > 0;
    close(report[0]);
    if (run->pid < 0)
        return SUPERVISOR_FAILED;
    if (!exec_failed)
        return SUPERVISED;
    waitpid(run->pid, NULL, 0);
    (void)FAIL(error, "%s", why_exec_failed(run->command[0], cause));
    return cause == ENOENT ? COMMAND_NOT_FOUND : COMMAND_CANNOT_RUN;
}

static void forward(const struct supervisor *supervisor, const siginfo_t *info)
{
    int pid = supervisor->run->pid;
    bool sent = info->si_code <= 0;
    /* What the program sends to its own group has reached it already. */
    if (signal_is_from_terminal(info) ||
        (sent && (info->si_pid == pid || info->si_pid == getpid())))
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(pid, info->si_signo, info->si_value);
    else if (sent || info->si_signo != SIGCHLD)
        kill(pid, info->si_signo);
}

static void take_signal(struct supervisor *supervisor, const siginfo_t *info)
{
    if (signal_asks_to_end(info->si_signo)) {
        watcher_note_stopping(supervisor->watcher);
        if (!supervisor->reported_early)
            supervisor->report_at = MIN(supervisor->report_at, now() + EARLY_REPORT_SECONDS);
    }
    supervisor->suspension_asked |= signal_suspends(info->si_signo);
    forward(supervisor, info);
}

static bool is_foreground_job(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal < 0)
        return false;
    bool foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return foreground;
}

/* The shell sees only us, so we stop when its job does. A program that someone stopped by its pid
 * will be continued by its pid, and that would leave us stopped for ever. */
static void follow_suspension(struct supervisor *supervisor, int signal)
{
    siginfo_t info;
    while (signals_wait(0, &info))
        take_signal(supervisor, &info);
    if (supervisor->suspension_asked || (signal != SIGSTOP && is_foreground_job()))
        signals_deliver(signal);
    supervisor->suspension_asked = false;
}

static bool command_has_ended(struct supervisor *supervisor)
{
    int status = 0;
    while (waitpid(supervisor->run->pid, &status, WNOHANG | WUNTRACED) > 0) {
        if (!WIFSTOPPED(status)) {
            supervisor->run->wait_status = status;
            return true;
        }
        follow_suspension(supervisor, WSTOPSIG(status));
    }
    return false;
}

static void do_what_is_due(struct supervisor *supervisor)
{
    const struct supervision_plan *plan = supervisor->plan;
    if (now() >= supervisor->time_out_at) {
        supervisor->time_out_at = INFINITY;
        watcher_time_out(supervisor->watcher, plan->timeout);
    } else if (now() >= supervisor->report_at) {
        supervisor->report_at = INFINITY;
        supervisor->reported_early = true;
        if (plan->report_early)
            plan->report_early(plan->context);
    } else if (now() >= supervisor->poll_at) {
        watcher_poll(supervisor->watcher);
        supervisor->poll_at = now() + POLL_SECONDS;
    }
}

static void await_command(struct supervisor *supervisor)
{
    for (;;) {
        double due_at =
            fmin(supervisor->poll_at, fmin(supervisor->time_out_at, supervisor->report_at));
        siginfo_t info;
        if (signals_wait(due_at - now(), &info))
            take_signal(supervisor, &info);
        if (command_has_ended(supervisor))
            return;
        do_what_is_due(supervisor);
    }
}

enum supervision_result supervise(const struct supervision_plan *plan, struct run_file *run,
                                  GError **error)
{
    signals_hold();
    if (!run_file_create(run, plan->folder, error))
        return SUPERVISOR_FAILED;
    enum supervision_result result = launch(run, plan->environment, error);
    if (result != SUPERVISED) {
        g_autofree char *path = run_file_path(plan->folder, run->token);
        unlink(path);
        return result;
    }
    g_autoptr(GError) failure = NULL;
    run_file_note_launch(run, plan->folder, &failure);
    g_autoptr(GHashTable) outside = descriptors_inherited();
    if (!plan->keep_descriptors)
        descriptors_let_go();
    struct watcher_settings settings = {
        .folder = plan->folder,
        .hang_timeout = plan->hang_timeout,
        .symbols = plan->symbols,
        .outside = outside,
    };
    struct supervisor supervisor = {
        .plan = plan,
        .run = run,
        .watcher = watcher_new(&settings, run),
        .poll_at = now() + POLL_SECONDS,
        .time_out_at = plan->timeout > 0 ? now() + plan->timeout : INFINITY,
        .report_at = INFINITY,
    };
    await_command(&supervisor);
    run->complete = true;
    watcher_finish(supervisor.watcher, failure ? NULL : &failure);
    run_file_note_end(run, plan->folder, failure ? NULL : &failure);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return SUPERVISED;
}
