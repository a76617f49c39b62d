// A destroyed static has turned back into its abstract base.
// EXPECT: error use-after-destroy "console"
// ROLE: destroy "Console::~Console"
// NATIVE: SIGABRT
#include "common.h"

struct Sink {
    NOINLINE virtual ~Sink() { opaque(this); }
    virtual void write(const char *line) = 0;
};

struct Console : Sink {
    ~Console() override { fflush(stdout); }
    void write(const char *line) override { puts(line); }
};

static Sink *sink()
{
    static Console console;
    return static_cast<Sink *>(opaque(&console));
}

struct Job {
    Job()
    {
        if (FIXED)
            sink();
    }
    ~Job() { sink()->write("done"); } // ROLE: use
} job;

int main() { sink()->write("started"); }
