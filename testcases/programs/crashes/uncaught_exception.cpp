// CASES: main thread destructor
// EXPECT: error crash "std::runtime_error" "disk is full"
// NATIVE: SIGABRT
#include "common.h"

#include <stdexcept>

static NOINLINE void commit()
{
    if (!FIXED)
        throw std::runtime_error("disk is full"); // ROLE[main thread]: use
}

struct Transaction {
    ~Transaction() { commit(); } // ROLE[destructor]: use "Transaction::~Transaction"
};

static void *commit_in_background(void *) { return commit(), nullptr; }

int main()
{
    try {
        throw std::logic_error("caught, and no part of the crash");
    } catch (const std::logic_error &) {
    }
    if (is_case("main"))
        commit();
    if (is_case("thread"))
        pthread_join(start_thread(commit_in_background, nullptr), nullptr);
    if (is_case("destructor"))
        static Transaction transaction;
}
