// The owner's destructor ends in a tail call of operator delete, so no frame of it is left.
// FLAGS: -foptimize-sibling-calls
// EXPECT: error use-after-destroy
// ROLE: destroy "Factory::~Factory"
// NATIVE: SIGSEGV
#include "common.h"

struct Codec final {
    virtual int flush() { return 0; }
};
static Codec *codec;

struct Factory {
    Factory() { codec = new Codec; }
    NOINLINE ~Factory() { delete codec; }
};

static void start_factory() { static Factory factory; }

struct Stream {
    Stream()
    {
        if (FIXED)
            start_factory();
    }
    ~Stream() { printf("flushed %d\n", (codec->*flush)()); } // ROLE: use
    int (Codec::*volatile flush)() = &Codec::flush;
} stream;

int main() { start_factory(); }
