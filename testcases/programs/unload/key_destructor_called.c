// A thread ends with a value under a key whose destructor was unloaded.
// LOAD: TRACER
// EXPECT: error use-after-unload "libtracer.so"
// NATIVE: SIGSEGV
#include "common.h"

#ifdef TRACER
static pthread_key_t span_key;

static void end_span(void *span) { puts(span); }

void tracer_begin(void)
{
    pthread_key_create(&span_key, end_span); // ROLE: create
    pthread_setspecific(span_key, "request");
}

__attribute__((destructor)) static void tracer_stop(void)
{
    if (FIXED)
        pthread_key_delete(span_key);
}
#else
static void *handle_request(void *unused)
{
    void *tracer = load(TRACER_PATH);
    find_action(tracer, "tracer_begin")();
    dlclose(tracer); // ROLE: destroy
    return unused;
}

int main(void) { pthread_join(start_thread(handle_request, NULL), NULL); }
#endif
