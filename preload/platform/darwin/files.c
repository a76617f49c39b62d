/* The slots file and the record. A record grows by appending zeroes, which reports a full disk, and
 * which cannot undo what another thread has written meanwhile. */
#define __DARWIN_NON_CANCELABLE 1
#include "preload/platform/darwin/darwin.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_SAFELY = O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK };

/* A write past the limit raises SIGXFSZ. Others may append first, so this keeps well below it. */
static int append(int file, const void *bytes, size_t size, size_t *end)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    if ((*end + size) * 2 > limit.rlim_cur)
        return EFBIG;
    ssize_t written = write(file, bytes, size);
    if (written != (ssize_t)size)
        return written < 0 ? errno : ENOSPC;
    *end = (size_t)lseek(file, 0, SEEK_CUR);
    return 0;
}

/* In a shared folder, someone else may have made the file, or a hard link to one of ours. */
static int claim(int file, struct stat *status)
{
    if (fstat(file, status) != 0 || !S_ISREG(status->st_mode) || status->st_uid != geteuid() ||
        status->st_nlink != 1)
        return EPERM;
    fchmod(file, 0600); /* whatever the umask */
    return 0;
}

static void make_parent_folders(const char *path)
{
    char folder[PATH_MAX];
    TEXT_COPY(folder, path);
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, 0700);
    }
}

static int map_slot(int file, size_t offset, struct record_slot **mapped)
{
    size_t in_page = offset % platform_page_size();
    char *page = mmap(NULL, in_page + sizeof **mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                      (off_t)(offset - in_page));
    if (page == MAP_FAILED)
        return errno;
    *mapped = (struct record_slot *)(page + in_page);
    return 0;
}

int platform_append_slot(const char *path, const struct record_slot *slot,
                         struct record_slot **mapped)
{
    KEEP_ERRNO;
    if (slot->kind == SLOT_IMAGE)
        make_parent_folders(path);
    int file = open(path, OPEN_SAFELY | O_CREAT, 0600);
    if (file < 0)
        return errno;
    struct stat status = {0};
    int error = claim(file, &status);
    size_t end = (size_t)status.st_size;
    if (!error)
        error = append(file, slot, sizeof *slot, &end);
    if (!error && mapped)
        error = map_slot(file, end - sizeof *slot, mapped);
    close(file);
    return error;
}

void platform_unmap_slot(struct record_slot *slot)
{
    size_t in_page = (uintptr_t)slot % platform_page_size();
    platform_unmap((char *)slot - in_page, in_page + sizeof *slot);
}

static int grow(int descriptor, struct record_file *file, size_t size)
{
    static char zeroes[64 << 10];
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_ino != file->identity)
        return ESTALE;
    size_t end = (size_t)status.st_size;
    int error = size > file->reserved ? EFBIG : 0;
    while (!error && end < size)
        error = append(descriptor, zeroes, sizeof zeroes, &end);
    end = smaller(end, file->reserved);
    for (size_t known; !error && (known = LOAD(file->committed)) < end;)
        REPLACE(file->committed, known, end);
    return error;
}

static int map_record(int descriptor, struct record_file *file, size_t keep)
{
    struct stat status = {0};
    size_t end = 0;
    int error = claim(descriptor, &status);
    if (error || (keep && (error = append(descriptor, file->base, keep, &end))))
        return error;
    struct record_file made = {.reserved = RECORD_MAX_SIZE, .identity = status.st_ino};
    if ((error = grow(descriptor, &made, keep + sizeof(struct record_header))))
        return error;
    made.base = mmap(file->base, made.reserved, PROT_READ | PROT_WRITE,
                     MAP_SHARED | (file->base ? MAP_FIXED : 0), descriptor, 0);
    if (made.base == MAP_FAILED)
        return errno;
    *file = made;
    return 0;
}

int platform_create_record(const char *path, struct record_file *file, size_t keep)
{
    KEEP_ERRNO;
    int descriptor = open(path, OPEN_SAFELY | O_CREAT | O_EXCL, 0600);
    if (descriptor < 0)
        return errno;
    int error = map_record(descriptor, file, keep);
    close(descriptor);
    if (error)
        unlink(path);
    return error;
}

int platform_commit_record(const char *path, struct record_file *file, size_t size)
{
    KEEP_ERRNO;
    int descriptor = open(path, OPEN_SAFELY);
    if (descriptor < 0)
        return errno;
    int error = grow(descriptor, file, size);
    close(descriptor);
    return error;
}
