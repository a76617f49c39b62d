/* glibc's further names for signal(). */
#include "preload/intercept/signals.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

plain_handler bsd_signal(int number, plain_handler handler);

INTERCEPT_SIGNAL(bsd_signal)
INTERCEPT_SIGNAL(ssignal)
INTERCEPT_SIGNAL(sysv_signal)
INTERCEPT_SIGNAL(__sysv_signal) /* what signal() means in strict ISO C */
INTERCEPT_SIGNAL(sigset)
