// A reference-counted string pool: the first reference is dropped, but a copy outlives the pool.
// EXPECT: error dangling-pool-entry "symbols"
#include "common.h"

#include <exitsan.h>
#include <set>
#include <string>

class StringPool
{
public:
    StringPool() { EXITSAN_POOL_CREATE(this, "symbols"); }
    ~StringPool() { EXITSAN_POOL_DESTROY(this); } // ROLE: destroy
    const std::string *intern(const char *text) { return &*strings.insert(text).first; }

private:
    std::set<std::string> strings;
};

class Symbol
{
public:
    Symbol(StringPool &owner, const char *name) : pool(&owner), text(owner.intern(name))
    {
        retain();
    }
    Symbol(const Symbol &other) : pool(other.pool), text(other.text) { retain(); }
    ~Symbol() { EXITSAN_POOL_RELEASE(pool, text); } // ROLE: use

private:
    void retain() { EXITSAN_POOL_ACQUIRE(pool, text); }
    StringPool *pool;
    const std::string *text;
};

static NOINLINE Symbol *remember(const Symbol &symbol)
{
    return new Symbol(symbol); // ROLE: create
}

int main()
{
    Symbol *cached;
    {
        StringPool pool;
        Symbol entry_point(pool, "main");
        cached = remember(entry_point);
        if (FIXED)
            delete cached;
    }
    if (!FIXED)
        delete cached;
}
