// The base class's destructor joins the thread, by when the derived part has gone.
// NATIVE: SIGABRT
// EXPECT: error use-after-destroy "Service::run" "Service::~Service"
#include "common.h"

#include <memory>
#include <thread>

struct Service {
    Service() { sem_init(&stopping, 0, 0); }
    virtual ~Service() { stop(); } // ROLE: destroy
    virtual void flush() = 0;
    NOINLINE void run()
    {
        sem_wait(&stopping);
        flush(); // ROLE: use "Service::run"
    }
    NOINLINE void stop()
    {
        sem_post(&stopping);
        if (worker.joinable())
            worker.join();
    }
    sem_t stopping;
    std::thread worker;
};

struct Mailer : Service {
    ~Mailer() override
    {
        if (FIXED)
            stop();
    }
    void flush() override { puts("flushed"); }
};

static auto mailer = std::make_unique<Mailer>();

int main() { mailer->worker = std::thread(&Service::run, mailer.get()); } // ROLE: create
