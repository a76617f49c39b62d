// A new lock takes a destroyed one's address, with or without a call that exitsan can see.
// CASES: mutex read cond sem spin barrier mtx cnd
#include "every_lock.h"

static void cycle(void)
{
    static struct locks fixed_place;
    for (int round = 0; round < 3; round++) {
        struct locks on_stack, *on_heap = malloc(sizeof *on_heap), *mapped = map_pages(1);
        struct locks *places[] = {&fixed_place, &on_stack, on_heap, mapped};
        for (int i = 0; i < 4; i++) {
            init_locks(places[i]);
            use_lock(places[i]);
            destroy_locks(places[i]);
        }
        free(on_heap);
        munmap(mapped, PAGE);
    }
    if (is_case("mutex") || is_case("read") || is_case("cond")) {
        fixed_place.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        fixed_place.rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
        memset(&fixed_place.cond, 0, sizeof fixed_place.cond);
        use_lock(&fixed_place);
    }
}

int main(void)
{
    cycle();
    atexit(cycle);
}
