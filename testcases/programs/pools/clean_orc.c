// References that the JIT takes over, and one that is released where no hook can see it.
// CASES: absolute delegated reexported unseen many_jits
// PACKAGES: llvm
#include "orc.h"

static void delegate(void *jit, LLVMOrcMaterializationResponsibilityRef work)
{
    LLVMOrcMaterializationResponsibilityRef other;
    name_ref name = requested(work);
    LLVMOrcRetainSymbolStringPoolEntry(name);
    REQUIRE(!LLVMOrcMaterializationResponsibilityDelegate(work, &name, 1, &other));
    LLVMOrcDisposeMaterializationResponsibility(work);
    resolve(other, LLVMOrcLLJITMangleAndIntern(jit, "on_frame"));
}

static void use_jit(void)
{
    LLVMOrcLLJITRef jit = new_jit();
    LLVMOrcIndirectStubsManagerRef stubs = NULL;
    LLVMOrcLazyCallThroughManagerRef calls = NULL;
    if (is_case("delegated")) {
        define_lazily(jit, "on_frame", delegate);
    } else if (is_case("reexported")) {
        const char *triple = LLVMOrcLLJITGetTripleString(jit);
        stubs = LLVMOrcCreateLocalIndirectStubsManager(triple);
        REQUIRE(!LLVMOrcCreateLocalLazyCallThroughManager(
            triple, LLVMOrcLLJITGetExecutionSession(jit), 0, &calls));
        LLVMOrcCSymbolAliasMapPair alias = {LLVMOrcLLJITMangleAndIntern(jit, "on_frame"),
                                            {LLVMOrcLLJITMangleAndIntern(jit, "body"), CALLABLE}};
        define(jit,
               LLVMOrcLazyReexports(calls, stubs, LLVMOrcLLJITGetMainJITDylib(jit), &alias, 1));
    } else {
        define_absolute(jit, LLVMOrcLLJITMangleAndIntern(jit, "on_frame"));
    }
    look_up(jit, "on_frame");
    if (is_case("unseen")) {
        void (*release)(name_ref) = dlsym(RTLD_DEFAULT, "LLVMOrcReleaseSymbolStringPoolEntry");
        release(LLVMOrcLLJITMangleAndIntern(jit, "on_exit"));
    }
    if (stubs) {
        LLVMOrcDisposeIndirectStubsManager(stubs);
        LLVMOrcDisposeLazyCallThroughManager(calls);
    }
    REQUIRE(!LLVMOrcDisposeLLJIT(jit));
}

int main(void)
{
    for (int left = is_case("many_jits") ? 10 : 1; left > 0; left--)
        use_jit();
}
