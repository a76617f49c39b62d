// An array registers one handler and no object, so only the symbols say what died.
// EXPECT: error lock-after-destroy "shards"
// ORACLE: SIGABRT
#include "common.h"

#include <mutex>

struct Shard {
    ~Shard() { printf("%d keys\n", keys); }
    int keys = 0;
    std::mutex mutex;
};

static void insert(unsigned key)
{
    static Shard shards[4];
    std::lock_guard<std::mutex> hold(shards[key % 4].mutex); // ROLE: use
    shards[key % 4].keys++;
}

struct Batch {
    Batch()
    {
        if (FIXED)
            insert(0);
    }
    ~Batch() { insert(7); } // ROLE: use
} batch;

int main() { insert(3); }
