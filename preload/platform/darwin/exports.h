/* Looks a name up in a Mach-O export trie. Unlike dlsym it takes no lock and allocates nothing. */
#ifndef EXITSAN_DARWIN_EXPORTS_H
#define EXITSAN_DARWIN_EXPORTS_H

#include <stdint.h>

/* The offset from the image's header of what C calls `name`. It is 0 unless the image itself
 * defines that, as plain code or data. */
uint64_t darwin_find_export(const uint8_t *trie, const char *name);

#endif
