/* The ways to set a signal's action that every platform has. */
#include "preload/intercept/signals.h"

EXPORT int WRAPPER(sigaction)(int number, const struct sigaction *restrict action,
                              struct sigaction *restrict old)
{
    return signals_set_action(number, action, old, CALLER);
}

INTERCEPT_SIGNAL(signal)
