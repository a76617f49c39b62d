/* The table of adapters. Where two hook one function, the later is called first. */
#include "preload/adapters/hooks.h"

extern const struct adapter allocator_adapter, clock_adapter, guard_adapter, named_adapter,
    sleep_adapter, poll_adapter, zmq_adapter, czmq_adapter, libuv_adapter, mpi_adapter, orc_adapter,
    sqlite_adapter, verbs_adapter, watchdog_adapter;

const struct adapter *const adapters[] = {
    &allocator_adapter, &clock_adapter,    &sleep_adapter, &poll_adapter,  &zmq_adapter,
    &czmq_adapter,      &libuv_adapter,    &mpi_adapter,   &orc_adapter,   &sqlite_adapter,
    &verbs_adapter,     &watchdog_adapter, &guard_adapter, &named_adapter, NULL,
};
