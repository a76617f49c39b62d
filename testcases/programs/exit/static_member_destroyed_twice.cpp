// A library and the program both define a static member, and both destroy the one copy.
// CASES: harmless owns_memory
// LINK: UNITS
// EXPECT: error use-after-destroy "Units::table"
// ROLE: destroy "Table::~Table"
// ROLE: use "Table::~Table"
// NATIVE[owns_memory]: SIGABRT
#include "common.h"

struct Table {
    Table() : rows(is_case("owns_memory") ? malloc(48) : nullptr) {}
    NOINLINE ~Table() { free(rows); }
    void *rows;
};

struct Units {
    static Table table;
};

#if defined(UNITS) || !FIXED
Table Units::table;
#endif

#ifdef UNITS
void convert() { opaque(&Units::table); }
#else
void convert();
int main() { convert(); }
#endif
