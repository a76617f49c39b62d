// A name in a JIT's string pool is still referenced when the JIT is disposed of.
// CASES: interned mangled regained borrowed borrowed_from_older_jit
// PACKAGES: llvm
// EXPECT: error dangling-pool-entry "on_frame"
#include "orc.h"

static name_ref cached;

static void materialize(void *jit, LLVMOrcMaterializationResponsibilityRef work)
{
    (void)jit;
    name_ref name = requested(work);
    LLVMOrcRetainSymbolStringPoolEntry(name);
    resolve(work, name);
    cached = name;
    LLVMOrcRetainSymbolStringPoolEntry(name); // ROLE[borrowed borrowed_from_older_jit]: create
}

int main(void)
{
    LLVMOrcLLJITRef jit = new_jit();
    LLVMOrcLLJITRef newer = is_case("borrowed_from_older_jit") ? new_jit() : NULL;
    LLVMOrcExecutionSessionRef session = LLVMOrcLLJITGetExecutionSession(jit);
    if (is_case("regained"))
        define_absolute(jit, LLVMOrcLLJITMangleAndIntern(jit, "on_frame")); // NOT-ROLE: create
    if (is_case("interned")) {
        cached = LLVMOrcExecutionSessionIntern(session, "on_frame"); // ROLE[interned]: create
    } else if (is_case("mangled") || is_case("regained")) {
        cached = LLVMOrcLLJITMangleAndIntern(jit, "on_frame"); // ROLE[mangled regained]: create
    } else {
        define_lazily(jit, "on_frame", materialize);
        look_up(jit, "on_frame");
    }
    if (FIXED)
        LLVMOrcReleaseSymbolStringPoolEntry(cached);
    REQUIRE(!LLVMOrcDisposeLLJIT(jit)); // ROLE: destroy
    if (newer)
        REQUIRE(!LLVMOrcDisposeLLJIT(newer));
}
