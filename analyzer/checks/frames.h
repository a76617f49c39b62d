/* Turns stacks into named frames, without exitsan's own and with those that tail calls removed.
 * What is returned lasts as long as the inquiry, and is never null unless it says so. */
#ifndef EXITSAN_FRAMES_H
#define EXITSAN_FRAMES_H

#include "analyzer/checks/inquiry.h"

const GPtrArray *frames_of(struct inquiry *inquiry, record_ref ref);
/* `handler` is the function of the exit handler that the thread was running, or 0. */
const GPtrArray *frames_of_trace(struct inquiry *inquiry, const GArray *trace,
                                 record_place handler);
/* A function's entry as a stack of its own. */
const GPtrArray *frames_of_function(struct inquiry *inquiry, record_place function);
GPtrArray *frames_copy(const GPtrArray *frames);

/* The innermost frame whose function matches one of the patterns, which are parted by `|` and may
 * hold `*`; or null. */
const struct frame *frames_find(const GPtrArray *frames, const char *patterns);
/* Whether the outer frames of `frames` are the functions of `call`, at whatever lines. */
bool frames_lie_within(const GPtrArray *frames, const GPtrArray *call);
bool stack_has_script(const struct inquiry *inquiry, record_ref stack);

/* The function, or else the module and offset. Null for no frame. */
const char *frame_name(struct inquiry *inquiry, const struct frame *frame);
/* The name of the stack's subject; null if it is empty. */
const char *subject_of(struct inquiry *inquiry, const GPtrArray *frames);
/* The same for a fingerprint, which no offset may enter. */
const char *stable_subject_of(const GPtrArray *frames);
const char *module_name(struct inquiry *inquiry, const struct module *module);

#endif
