/* The Mach-O format, for records from macOS: finds an image and its dSYM by their UUID. Symbols
 * come from either file, and lines from the dSYM, through llvm-symbolizer. */
#ifndef EXITSAN_MACHO_BINARY_H
#define EXITSAN_MACHO_BINARY_H

#include "analyzer/symbols/binary.h"

extern const struct binary_format macho_format;

#endif
