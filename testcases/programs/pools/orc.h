/* What the programs on LLVM's ORC share. */
#ifndef ORC_H
#define ORC_H

#include "common.h"

#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>

typedef LLVMOrcSymbolStringPoolEntryRef name_ref;

#define CALLABLE                                                                 \
    {                                                                            \
        LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0 \
    }

static inline LLVMOrcLLJITRef new_jit(void)
{
    LLVMOrcLLJITRef jit;
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    REQUIRE(!LLVMOrcCreateLLJIT(&jit, NULL));
    return jit;
}

static inline void define(LLVMOrcLLJITRef jit, LLVMOrcMaterializationUnitRef unit)
{
    REQUIRE(!LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit), unit));
}

static inline void look_up(LLVMOrcLLJITRef jit, const char *name)
{
    uint64_t address;
    REQUIRE(!LLVMOrcLLJITLookup(jit, &address, name) && address);
}

static inline void resolve(LLVMOrcMaterializationResponsibilityRef work, name_ref name)
{
    LLVMOrcCSymbolMapPairs symbol = calloc(1, sizeof *symbol);
    symbol->Name = name;
    symbol->Sym = (LLVMJITEvaluatedSymbol){(uintptr_t)park, CALLABLE};
    REQUIRE(!LLVMOrcMaterializationResponsibilityNotifyResolved(work, symbol, 1));
    free(symbol);
#if LLVM_VERSION_MAJOR >= 19
    REQUIRE(!LLVMOrcMaterializationResponsibilityNotifyEmitted(work, NULL, 0));
#else
    REQUIRE(!LLVMOrcMaterializationResponsibilityNotifyEmitted(work));
#endif
    LLVMOrcDisposeMaterializationResponsibility(work);
}

static inline void ignore(void *context) { (void)context; }

static inline void define_lazily(LLVMOrcLLJITRef jit, const char *name,
                                 LLVMOrcMaterializationUnitMaterializeFunction materialize)
{
    LLVMOrcCSymbolFlagsMapPair symbol = {LLVMOrcLLJITMangleAndIntern(jit, name), CALLABLE};
    define(jit, LLVMOrcCreateCustomMaterializationUnit("unit", jit, &symbol, 1, NULL, materialize,
                                                       NULL, ignore));
}

static inline void define_absolute(LLVMOrcLLJITRef jit, name_ref name)
{
    LLVMOrcCSymbolMapPairs symbol = calloc(1, sizeof *symbol);
    symbol->Name = name;
    symbol->Sym = (LLVMJITEvaluatedSymbol){(uintptr_t)park, CALLABLE};
    define(jit, LLVMOrcAbsoluteSymbols(symbol, 1));
    free(symbol);
}

/* The one name that a unit has been asked for, which is only borrowed. */
static inline name_ref requested(LLVMOrcMaterializationResponsibilityRef work)
{
    size_t count;
    name_ref *names = LLVMOrcMaterializationResponsibilityGetRequestedSymbols(work, &count);
    name_ref name = names[0];
    LLVMOrcDisposeSymbols(names);
    return name;
}

#endif
