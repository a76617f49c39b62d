#include "analyzer/load/procfs.h"

#include "analyzer/load/snapshot.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_DESCENDANTS = 1 << 16 };

char *procfs_read(int tid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    char *text;
    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

/* /proc/TID/stat would sum the times of all threads. */
static char *read_of_thread(int pid, int tid, const char *name)
{
    g_autofree char *inside = g_strdup_printf("task/%d/%s", tid, name);
    return procfs_read(pid, inside, NULL);
}

static int number_in(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

/* Null if the folder cannot be read. */
static GArray *numbered_entries(int pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return NULL;
    GArray *numbers = g_array_new(false, false, sizeof(int));
    for (const char *entry; (entry = g_dir_read_name(folder));) {
        int number = number_in(entry);
        g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *procfs_threads(int pid)
{
    GArray *tids = numbered_entries(pid, "task");
    return tids ? tids : g_array_new(false, false, sizeof(int));
}

GArray *procfs_descriptors(int pid)
{
    GArray *numbers = numbered_entries(pid, "fd");
    return numbers ? numbers : g_array_new(false, false, sizeof(int));
}

/* "TID (NAME) STATE ...", where the name may hold anything. */
static bool read_stat(int pid, int tid, struct thread_status *status)
{
    enum { USER_TIME = 11, SYSTEM_TIME = 12 }; /* counted from the state */
    g_autofree char *text = read_of_thread(pid, tid, "stat");
    char *open = text ? strchr(text, '(') : NULL, *close = text ? strrchr(text, ')') : NULL;
    if (!open || !close || close[1] != ' ')
        return false;
    g_auto(GStrv) fields = g_strsplit(close + 2, " ", SYSTEM_TIME + 2);
    if (g_strv_length(fields) <= SYSTEM_TIME)
        return false;
    *close = '\0';
    g_strlcpy(status->name, open + 1, sizeof status->name);
    status->state = fields[0][0];
    status->cpu_ticks =
        strtoull(fields[USER_TIME], NULL, 10) + strtoull(fields[SYSTEM_TIME], NULL, 10);
    return true;
}

int procfs_living_thread(int pid)
{
    struct thread_status status;
    if (!read_stat(pid, pid, &status) || status.state != 'Z')
        return pid;
    g_autoptr(GArray) tids = procfs_threads(pid);
    for (size_t i = 0; i < tids->len; i++)
        if (read_stat(pid, g_array_index(tids, int, i), &status) && status.state != 'Z')
            return g_array_index(tids, int, i);
    return pid;
}

int procfs_open_memory(int tid)
{
    char path[sizeof "/proc/-2147483648/mem"];
    g_snprintf(path, sizeof path, "/proc/%d/mem", tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool procfs_read_memory(int tid, uint64_t address, void *bytes, size_t size)
{
    int descriptor = procfs_open_memory(tid);
    if (descriptor < 0)
        return false;
    bool complete = pread(descriptor, bytes, size, (off_t)address) == (ssize_t)size;
    close(descriptor);
    return complete;
}

static bool read_once(void *tid, uint64_t address, void *bytes, size_t size)
{
    return procfs_read_memory(*(int *)tid, address, bytes, size);
}

/* "running", or "-1 SP PC", or "NUMBER" and six arguments before "SP PC". */
static bool parse_call(const char *text, struct blocked_call *call)
{
    char *at;
    call->number = strtol(text, &at, 10);
    if (at == text)
        return false;
    for (int i = 0; call->number >= 0 && i < CALL_ARGUMENTS; i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return call->pc;
}

bool procfs_blocked_call(int pid, int tid, struct blocked_call *call)
{
    g_autofree char *text = read_of_thread(pid, tid, "syscall");
    *call = (struct blocked_call){0};
    return text && parse_call(text, call);
}

bool procfs_thread_status(int pid, int tid, struct thread_status *status)
{
    *status = (struct thread_status){.wait.descriptor = -1};
    if (!read_stat(pid, tid, status))
        return false;
    g_autofree char *text = read_of_thread(pid, tid, "syscall");
    struct memory memory = {cpu_of_host(), read_once, &tid};
    status->has_call = text && memory.cpu && parse_call(text, &status->call);
    if (status->has_call)
        status->wait = blocked_call_decode(&status->call, &memory);
    else if (text ? g_str_has_prefix(text, "running") : status->state == 'R')
        status->wait.stance = STANCE_RUNNING;
    return true;
}

/* 0 if there is no text, or no such label in it. */
static uint64_t number_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

struct thread_counters procfs_thread_counters(int pid, int tid, const struct thread_status *status)
{
    g_autofree char *schedule = read_of_thread(pid, tid, "schedstat");
    g_autofree char *switches = read_of_thread(pid, tid, "status");
    g_autofree char *io = read_of_thread(pid, tid, "io");
    uint64_t tick_ns = UINT64_C(1000000000) / (uint64_t)sysconf(_SC_CLK_TCK);
    return (struct thread_counters){
        .cpu_ns = schedule && *schedule ? number_after(schedule, "") : status->cpu_ticks * tick_ns,
        .waits = number_after(switches, "\nvoluntary_ctxt_switches:"),
        .bytes = number_after(io, "rchar:") + number_after(io, "wchar:"),
        .transfers = number_after(io, "syscr:") + number_after(io, "syscw:"),
    };
}

static char *descriptor_of(int tid, int number)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, number);
    return g_file_read_link(path, NULL);
}

char *procfs_descriptor(int pid, int number)
{
    return number < 0 ? NULL : descriptor_of(procfs_living_thread(pid), number);
}

/* An epoll set has a line "tfd: NUMBER events: ..." for each member. */
static void add_polled(GHashTable *polled, int tid, int epoll)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", epoll);
    g_autofree char *text = procfs_read(tid, name, NULL);
    for (const char *at = text; at && (at = strstr(at, "\ntfd:")); at++)
        g_hash_table_add(polled, GINT_TO_POINTER(number_in(at + strlen("\ntfd:"))));
}

GArray *procfs_eventfds(int pid)
{
    int tid = procfs_living_thread(pid);
    g_autoptr(GArray) numbers = numbered_entries(tid, "fd");
    if (!numbers)
        return NULL;
    GArray *eventfds = g_array_new(false, false, sizeof(struct eventfd_state));
    g_autoptr(GHashTable) polled = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < numbers->len; i++) {
        struct eventfd_state state = {.number = g_array_index(numbers, int, i)};
        g_autofree char *target = descriptor_of(tid, state.number);
        if (g_strcmp0(target, "anon_inode:[eventfd]") == 0)
            g_array_append_val(eventfds, state);
        else if (g_strcmp0(target, "anon_inode:[eventpoll]") == 0)
            add_polled(polled, tid, state.number);
    }
    for (size_t i = 0; i < eventfds->len; i++) {
        struct eventfd_state *state = &g_array_index(eventfds, struct eventfd_state, i);
        state->polled = g_hash_table_contains(polled, GINT_TO_POINTER(state->number));
    }
    return eventfds;
}

static int status_number(int tid, const char *label)
{
    g_autofree char *status = read_of_thread(tid, tid, "status");
    return (int)number_after(status, label);
}

int procfs_parent(int pid)
{
    return status_number(pid, "\nPPid:");
}

int procfs_process_of(int tid)
{
    return status_number(tid, "\nTgid:");
}

/* Maps each pid to its children (GArray of int). /proc/PID/task/TID/children would be quicker, but
 * not every kernel has it. */
static GHashTable *read_families(void)
{
    GHashTable *families = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name = NULL; proc && (name = g_dir_read_name(proc));) {
        int pid = (int)g_ascii_strtoll(name, NULL, 10);
        g_autofree char *line = pid ? read_of_thread(pid, pid, "stat") : NULL;
        const char *after_name = line ? strrchr(line, ')') : NULL;
        if (!after_name || strlen(after_name) < strlen(") S 1"))
            continue;
        void *parent = GINT_TO_POINTER(g_ascii_strtoll(after_name + strlen(") S "), NULL, 10));
        if (!g_hash_table_contains(families, parent))
            g_hash_table_insert(families, parent, g_array_new(false, false, sizeof(int)));
        g_array_append_val(g_hash_table_lookup(families, parent), pid);
    }
    return families;
}

GArray *procfs_descendants(int pid)
{
    g_autoptr(GHashTable) families = read_families();
    GArray *found = g_array_new(false, false, sizeof(int));
    for (guint next = 0;; pid = g_array_index(found, int, next++)) {
        const GArray *children = g_hash_table_lookup(families, GINT_TO_POINTER(pid));
        if (children)
            g_array_append_vals(found, children->data, children->len);
        if (next == found->len || found->len > MAX_DESCENDANTS)
            return found;
    }
}
