/* Finds a CPython that is blocked in Py_FinalizeEx, which the preload cannot hook. */
#ifndef EXITSAN_INTERPRETER_H
#define EXITSAN_INTERPRETER_H

#include "analyzer/load/record.h"
#include "analyzer/supervise/roster.h"

/* Keeps the member's `stall.python_thread` up to date. `record` may be null. */
void interpreter_update(struct member *member, const struct record *record,
                        struct symbols *symbols);

#endif
