/* The kinds of value that an option takes. A parser's error completes "--name: ". */
#ifndef EXITSAN_OPTION_TYPES_H
#define EXITSAN_OPTION_TYPES_H

#include "analyzer/cli/options.h"

extern const struct option_type type_flag, type_path, type_paths, type_time, type_count,
    type_status, type_choice, type_set, type_pools, type_functions;

#endif
