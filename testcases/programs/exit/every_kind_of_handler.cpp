// Each kind of handler frees the index, and the last code to run then locks it.
// CASES: atexit on_exit cxa_atexit static thread_local destructor_attribute
// EXPECT: error lock-after-destroy
#include "common.h"

#include <cxxabi.h>

struct Index {
    char name[64];
    pthread_mutex_t mutex;
};
static Index *words;

static NOINLINE void sync_index()
{
    pthread_mutex_lock(&words->mutex); // ROLE: use
    pthread_mutex_unlock(&words->mutex);
}

static NOINLINE void drop_index()
{
    if (FIXED)
        sync_index();
    free(words); // ROLE: destroy
}

struct Owner {
    ~Owner() { drop_index(); }
};

static void drop_on_exit(int, void *) { drop_index(); }
static void drop_object(void *) { drop_index(); }

__attribute__((destructor(200))) static void unload_early()
{
    if (is_case("destructor_attribute"))
        drop_index();
}

__attribute__((destructor(101))) static void unload_late()
{
    if (!FIXED)
        sync_index();
}

int main()
{
    words = static_cast<Index *>(calloc(1, sizeof *words));
    if (is_case("atexit"))
        atexit(drop_index);
    if (is_case("on_exit"))
        on_exit(drop_on_exit, nullptr);
    if (is_case("cxa_atexit"))
        abi::__cxa_atexit(drop_object, nullptr, nullptr);
    if (is_case("static"))
        static Owner owner;
    if (is_case("thread_local"))
        thread_local Owner owner;
}
