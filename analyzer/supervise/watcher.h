/* Watches a run's live processes: saves snapshots beside their records, and ends those that hang.
 * It signals no pid before /proc has shown it to be the run's. */
#ifndef EXITSAN_WATCHER_H
#define EXITSAN_WATCHER_H

#include "analyzer/load/run_file.h"
#include "analyzer/supervise/stall.h"

struct watcher;

/* Borrows both. What it does and learns is noted in `run`. */
struct watcher *watcher_new(const struct watcher_settings *settings, struct run_file *run);

/* To be called about ten times a second. */
void watcher_poll(struct watcher *watcher);

/* exitsan was told to end: saves where every process stands, unnoticed by them. */
void watcher_note_stopping(struct watcher *watcher);

/* Saves where every process stands, and ends them all. */
void watcher_time_out(struct watcher *watcher, double seconds);

/* Once the command has ended. Frees the watcher; false if a snapshot could not be saved. */
bool watcher_finish(struct watcher *watcher, GError **error);

#endif
