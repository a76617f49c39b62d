// A function's static std::mutex registers no destructor here, but it does on macOS.
// EXPECT: warning lock-after-destroy "output_mutex"
// ORACLE: SIGABRT
#include "common.h"

#include <mutex>

static void say(const char *line)
{
#if FIXED
    static std::mutex &output_mutex = *new std::mutex;
#else
    static std::mutex output_mutex;
#endif
    std::lock_guard<std::mutex> hold(output_mutex); // ROLE: use
    puts(line);
}

struct Progress {
    ~Progress() { say("100%"); } // ROLE: use
} progress;

int main() { say("0%"); }
