// The holder's destructor runs, but never that of the object inside it.
// CASES: union bytes aligned_storage
#include "common.h"

#include <cstddef>
#include <mutex>
#include <new>
#include <type_traits>

struct Counter {
    void add()
    {
        std::lock_guard<std::mutex> hold(mutex);
        printf("%d\n", ++value);
    }
    std::mutex mutex;
    int value = 0;
};

struct InUnion {
    InUnion() : counter() {}
    ~InUnion() { puts("holder gone"); }
    Counter &get() { return counter; }
    union {
        Counter counter;
    };
};

template <class Storage> struct InStorage {
    InStorage() { new (&storage) Counter; }
    ~InStorage() { puts("holder gone"); }
    Counter &get() { return *std::launder(reinterpret_cast<Counter *>(&storage)); }
    alignas(std::max_align_t) Storage storage;
};

template <class Holder> Counter &immortal()
{
    static Holder holder;
    return holder.get();
}

static void count()
{
    if (is_case("union"))
        immortal<InUnion>().add();
    else if (is_case("bytes"))
        immortal<InStorage<unsigned char[sizeof(Counter)]>>().add();
    else
        immortal<InStorage<std::aligned_storage_t<sizeof(Counter)>>>().add();
}

int main()
{
    atexit(count);
    count();
}
