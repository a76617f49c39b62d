/* MPI_Finalize waits for every other rank, so it hangs only while none of them can get there. */
#ifndef EXITSAN_RANKS_H
#define EXITSAN_RANKS_H

#include "analyzer/supervise/progress.h"

bool is_other_rank_of(const struct member *member, const struct member *other);

/* `thread` is in MPI_Finalize. */
enum pace ranks_judge(const struct look *look, const struct thread_activity *thread);

#endif
