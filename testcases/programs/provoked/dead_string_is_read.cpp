// Text in a freed buffer holds no pointer to trip over, so the dead object's own pointer must.
// CASES: static thread_local
// OPTIONS: --provoke=memory
// EXPECT: error use-after-destroy
// STATUS: SIGSEGV
#include "common.h"

#include <string>

struct Banner {
    std::string text = std::string(100, '=');
    NOINLINE ~Banner() {} // ROLE: destroy "Banner::~Banner"
};

static NOINLINE const Banner &banner()
{
    if (FIXED) {
        static const Banner *never_destroyed = new Banner;
        return *never_destroyed;
    }
    if (is_case("static")) {
        static Banner shared;
        return shared;
    }
    static thread_local Banner own;
    return own;
}

static volatile char first_letter;

static void sign_off() { first_letter = banner().text[0]; } // ROLE: use

int main()
{
    atexit(sign_off);
    banner();
}
