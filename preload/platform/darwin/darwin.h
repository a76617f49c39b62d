/* What the files of the macOS platform share. Its calls into libSystem are never interposed. */
#ifndef EXITSAN_DARWIN_H
#define EXITSAN_DARWIN_H

#include "preload/platform/platform.h"

#include <errno.h>

static inline void restore_errno(const int *kept)
{
    errno = *kept;
}
/* Until the end of the block. Without -fexceptions a cleanup makes no landing pad. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno

/* Set by the constructor. Wrappers are called earlier, while libSystem starts, and only pass on. */
extern bool darwin_is_ready;

/* False if any of it cannot be read. */
bool darwin_read(uintptr_t address, void *bytes, size_t size);

/* Lists the images that are loaded, and then calls `arrived` and `leaving` with the others. */
void darwin_watch_images(void (*arrived)(uintptr_t), void (*leaving)(uintptr_t));
/* The contents of a section, in whichever segment; null if the module has none of that name. */
const void *darwin_section(const struct loaded_module *module, const char *name);

/* Finds the kernel's way into a signal handler, for the unwinder. */
void darwin_find_signal_trampoline(void);

#endif
