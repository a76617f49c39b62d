// The optimiser merges the calls of std::terminate, and leaves them no line. Of several joinable
// threads, the newest is the likeliest.
// NATIVE: SIGABRT
// EXPECT: error unjoined-thread "started by serve"
#include "common.h"

#include <thread>

static NOINLINE void load_settings()
{
    if (is_case("unreadable"))
        throw 1;
}

static NOINLINE int serve()
{
    std::thread listener([] {}); // ROLE: create
    load_settings();
    if (!FIXED && !is_case("valid"))
        return 1;
    listener.join();
    return 0;
}

int main()
{
    std::thread older([] {});
    serve();
    older.join();
}
