// A smart pointer deletes the catalogue before its last user is done. Other allocators bring their
// own operator delete, which never calls free().
// CASES: glibc jemalloc tcmalloc
// FLAGS[jemalloc]: -Wl,--no-as-needed -l:libjemalloc.so.2
// FLAGS[tcmalloc]: -Wl,--no-as-needed -ltcmalloc_minimal
// EXPECT: error lock-after-destroy
// ROLE: destroy "unique_ptr"
#include "common.h"

#include <memory>
#include <mutex>

struct Catalogue {
    char title[64];
    std::mutex mutex;
};

static Catalogue &catalogue()
{
    static std::unique_ptr<Catalogue> owner = std::make_unique<Catalogue>();
    static Catalogue *cached = owner.get();
    return *cached;
}

struct Reader {
    Reader()
    {
        if (FIXED)
            catalogue();
    }
    ~Reader() { std::lock_guard<std::mutex> hold(catalogue().mutex); } // ROLE: use
} reader;

int main() { opaque(&catalogue()); }
