#include "analyzer/checks/teardowns.h"

static const struct {
    const char *functions, *name;
} teardowns[] = {
    {"Py_FinalizeEx|Py_Finalize|_Py_Finalize", "Python's finalization"},
    {"quick_exit", "quick_exit"},
    {"exit|__run_exit_handlers", "exit"},
    {"dlclose", "dlclose"},
    {"MPI_Finalize|PMPI_Finalize", "MPI_Finalize"},
    {ZMQ_TERM_FUNCTIONS, "zmq_ctx_term"},
    {CONDVAR_DESTROY_FUNCTIONS, "pthread_cond_destroy"},
};

struct seen_teardown teardown_in(const GPtrArray *frames)
{
    struct seen_teardown seen = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(teardowns) && !seen.name; i++)
        if ((seen.entry = frames_find(frames, teardowns[i].functions)))
            seen.name = teardowns[i].name;
    FOR_EACH (const struct frame, frame, frames) {
        if (frame == seen.entry)
            return seen;
        if (frame->origin != ORIGIN_RUNTIME &&
            (!seen.handler || frame->origin <= seen.handler->origin))
            seen.handler = frame;
    }
    return (struct seen_teardown){0};
}

const GPtrArray *teardown_frames(struct inquiry *inquiry, const GPtrArray *frames,
                                 const struct seen_teardown *teardown)
{
    guint first = frames->len;
    g_ptr_array_find((GPtrArray *)frames, teardown->entry, &first);
    GPtrArray *outer = (GPtrArray *)frames_of_function(inquiry, 0);
    g_ptr_array_extend_and_steal(outer, frames_copy(frames));
    return g_ptr_array_remove_range(outer, 0, first);
}
