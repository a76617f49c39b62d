#include "preload/core/python.h"

#include "preload/core/record.h"
#include "preload/core/stacks.h"
#include "preload/core/threads.h"

static int (*is_finalizing)(void);

void python_find_in(const struct loaded_module *module)
{
    if (is_finalizing || !platform_module_symbol(module, "Py_FinalizeEx"))
        return;
    is_finalizing = platform_module_symbol(module, "Py_IsFinalizing"); /* from 3.13 */
    if (!is_finalizing)
        is_finalizing = platform_module_symbol(module, "_Py_IsFinalizing");
    image_set_flags(SLOT_PYTHON);
}

bool python_is_finalizing(void)
{
    /* An embedded interpreter may have been unloaded. */
    struct loaded_module module;
    return is_finalizing && platform_find_module((uintptr_t)is_finalizing, &module) &&
           platform_module_symbol(&module, "Py_FinalizeEx") && is_finalizing();
}

void python_check_finalizing(uintptr_t caller)
{
    static bool noted;
    if (!python_is_finalizing() || SWAP(noted, true))
        return;
    /* Written, but not entered: nothing says when it ends, so nothing is held back for it. */
    struct record_teardown *teardown = record_new(sizeof *teardown);
    if (!teardown)
        return;
    teardown->actor = *thread_actor();
    teardown->began_at = image_now();
    teardown->kind = TEARDOWN_PYTHON;
    teardown->stack = stack_here(caller);
    record_publish(teardown, RECORD_TEARDOWN);
}

record_ref python_extend_stack(record_ref stack)
{
    return stack;
}
