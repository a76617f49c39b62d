#include "analyzer/supervise/roster.h"

#include "analyzer/files.h"
#include "analyzer/load/slots.h"
#include "analyzer/load/snapshot_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* A second slots file appears only for another user or host, and the folder may be large. */
#define RESCAN_SECONDS 2.0
/* A process that is killed between taking a slot and filling it leaves it empty for ever. */
#define UNWRITTEN_SECONDS 5.0

struct slots_file {
    char *name;
    int file;
    size_t next;
};

struct unwritten_slot {
    int file;
    size_t index;
    double seen_at;
};

struct roster {
    const char *folder, *token;
    GPtrArray *files;  /* struct slots_file */
    GArray *unwritten; /* struct unwritten_slot */
    GPtrArray *members;
    double scanned_at;
};

static void slots_file_free(void *pointer)
{
    struct slots_file *slots = pointer;
    close(slots->file);
    g_free(slots->name);
    g_free(slots);
}

static void member_free(void *pointer)
{
    struct member *member = pointer;
    stall_deinit(&member->stall);
    g_free(member->record_path);
    g_free(member->snapshot_path);
    g_free(member);
}

struct roster *roster_new(const char *folder, const char *token)
{
    struct roster *roster = g_new(struct roster, 1);
    *roster = (struct roster){
        .folder = folder,
        .token = token,
        .files = g_ptr_array_new_with_free_func(slots_file_free),
        .unwritten = g_array_new(false, false, sizeof(struct unwritten_slot)),
        .members = g_ptr_array_new_with_free_func(member_free),
    };
    return roster;
}

void roster_free(struct roster *roster)
{
    g_ptr_array_unref(roster->members);
    g_array_unref(roster->unwritten);
    g_ptr_array_unref(roster->files);
    g_free(roster);
}

static void open_slots_file(struct roster *roster, const char *name)
{
    FOR_EACH (struct slots_file, known, roster->files)
        if (g_str_equal(known->name, name))
            return;
    g_autofree char *path = g_build_filename(roster->folder, name, NULL);
    struct slots_file slots = {.file = open_regular_file(path, NULL, NULL)};
    if (slots.file < 0)
        return;
    slots.name = g_strdup(name);
    g_ptr_array_add(roster->files, g_memdup2(&slots, sizeof slots));
}

static void scan_folder(struct roster *roster)
{
    if (roster->files->len && now() < roster->scanned_at + RESCAN_SECONDS)
        return;
    roster->scanned_at = now();
    g_autoptr(GDir) folder = g_dir_open(roster->folder, 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));)
        if (is_slots_file_of(name, roster->token))
            open_slots_file(roster, name);
}

static bool pid_is_free(int pid)
{
    return pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH);
}

static struct member *enrol(struct roster *roster, const struct record_slot *slot, int file,
                            size_t index)
{
    struct member *member = g_new0(struct member, 1);
    member->slot = *slot;
    member->slots_file = file;
    member->slot_index = index;
    member->record_path = slot_file_path(roster->folder, slot, RECORD_SUFFIX);
    member->snapshot_path = slot_file_path(roster->folder, slot, SNAPSHOT_SUFFIX);
    FOR_EACH (struct member, other, roster->members)
        if (other->slot.pid == slot->pid && other->slots_file == file &&
            other->slot.parent_pid == slot->parent_pid)
            (other->slot.started_at < slot->started_at ? other : member)->gone = true;
    g_ptr_array_add(roster->members, member);
    return member;
}

static enum slot_reading consider_slot(struct roster *roster, int file, size_t index)
{
    struct record_slot slot;
    enum slot_reading reading = slot_read(file, index, "", &slot, NULL);
    if (reading == SLOT_READ && (slot.kind == SLOT_IMAGE || slot.kind == SLOT_FORK) &&
        !pid_is_free(slot.pid))
        enrol(roster, &slot, file, index);
    return reading;
}

static void read_new_slots(struct roster *roster)
{
    for (guint i = roster->unwritten->len; i-- > 0;) {
        struct unwritten_slot slot = g_array_index(roster->unwritten, struct unwritten_slot, i);
        if (consider_slot(roster, slot.file, slot.index) == SLOT_READ ||
            now() > slot.seen_at + UNWRITTEN_SECONDS)
            g_array_remove_index_fast(roster->unwritten, i);
    }
    FOR_EACH (struct slots_file, slots, roster->files) {
        size_t count = (size_t)lseek(slots->file, 0, SEEK_END) / sizeof(struct record_slot);
        for (; slots->next < count; slots->next++) {
            struct unwritten_slot slot = {slots->file, slots->next, now()};
            if (consider_slot(roster, slots->file, slots->next) != SLOT_READ)
                g_array_append_val(roster->unwritten, slot);
        }
    }
}

static void refresh_member(struct member *member)
{
    member->gone |= pid_is_free(member->slot.pid);
    struct record_slot slot;
    if (slot_read(member->slots_file, member->slot_index, "", &slot, NULL) == SLOT_READ &&
        slot.pid == member->slot.pid)
        member->slot = slot;
    member->has_header = !member->gone && member->slot.flags & SLOT_HAS_RECORD &&
                         record_header_read(member->record_path, &member->header, NULL);
}

const GPtrArray *roster_refresh(struct roster *roster)
{
    for (guint i = roster->members->len; i-- > 0;)
        if (((struct member *)roster->members->pdata[i])->gone)
            g_ptr_array_remove_index(roster->members, i);
    scan_folder(roster);
    read_new_slots(roster);
    FOR_EACH (struct member, member, roster->members)
        refresh_member(member);
    return roster->members;
}

static bool append_slot(const struct roster *roster, const struct record_slot *slot)
{
    g_autofree char *path =
        g_strdup_printf("%s/%s-%s-adopted" SLOTS_SUFFIX, roster->folder, slot->host, roster->token);
    int file =
        open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (file < 0)
        return false;
    bool written = write(file, slot, sizeof *slot) == sizeof *slot;
    close(file);
    return written;
}

struct member *roster_adopt(struct roster *roster, int pid)
{
    int parent_pid = procfs_parent(pid);
    const struct member *parent = NULL;
    FOR_EACH (struct member, member, roster->members) {
        if (!member->gone && member->slot.pid == pid)
            return NULL;
        if (!member->gone && member->slot.pid == parent_pid)
            parent = member;
    }
    if (!parent || !process_has_preload(pid))
        return NULL;
    struct record_slot slot = parent->slot;
    slot.kind = SLOT_FORK;
    slot.id = (uint64_t)g_random_int() << 32 | g_random_int();
    slot.started_at = (record_time)(now() * 1e9);
    slot.pid = pid;
    slot.parent_pid = parent_pid;
    slot.end = SLOT_END_UNKNOWN;
    slot.flags &= ~(uint32_t)SLOT_HAS_RECORD;
    return append_slot(roster, &slot) ? enrol(roster, &slot, -1, 0) : NULL;
}

bool roster_has_seen(struct roster *roster, int pid)
{
    scan_folder(roster);
    FOR_EACH (struct slots_file, slots, roster->files) {
        size_t count = (size_t)lseek(slots->file, 0, SEEK_END) / sizeof(struct record_slot);
        struct record_slot slot;
        for (size_t index = 0; index < count; index++)
            if (slot_read(slots->file, index, "", &slot, NULL) == SLOT_READ && slot.pid == pid)
                return true;
    }
    return false;
}
