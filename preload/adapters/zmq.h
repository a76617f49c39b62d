/* Where the ZeroMQ adapter keeps open sockets, for the adapters of libraries built on it. */
#ifndef EXITSAN_ZMQ_H
#define EXITSAN_ZMQ_H

#include "preload/core/ledger.h"

#define ZMQ_SOCKETS ledger_scope(LEDGER_ZMQ, 0)

#endif
