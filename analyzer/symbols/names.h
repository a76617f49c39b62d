/* One spelling for each function, variable and type, whichever compiler named it and whether the
 * name comes from a symbol or from DWARF. Fingerprints hash these names.
 *
 * There are no parameters, return type, ABI tag, clone suffix or anonymous namespace. A lambda is
 * "outer::{lambda}". Template arguments stay if they are plain names or numbers; any others, which
 * compilers spell differently, become "<...>". The caller frees every result. */
#ifndef EXITSAN_NAMES_H
#define EXITSAN_NAMES_H

enum name_kind {
    NAME_OF_CODE,
    NAME_OF_DATA, /* an enclosing function keeps its "()", as in "Registry::instance()::registry" */
};

#define LAMBDA_NAME "{lambda}"
#define UNNAMED_NAME "{unnamed}"

char *name_from_symbol(const char *mangled, enum name_kind kind);

/* For C++ as the demangler or a compiler writes it. */
char *name_from_text(const char *text, enum name_kind kind);

#endif
