/* Follows a run's slots files as they grow, and lists the images that may still be alive. */
#ifndef EXITSAN_ROSTER_H
#define EXITSAN_ROSTER_H

#include "analyzer/load/snapshot.h"
#include "analyzer/supervise/stall.h"

struct member {
    struct record_slot slot;
    bool gone;                   /* its pid is free, or a later image has it */
    bool has_header;             /* it has a record, whose header follows */
    struct record_header header; /* as of the last refresh */
    char *record_path, *snapshot_path;
    int slots_file;
    size_t slot_index;

    struct stall stall;
    bool has_snapshot;
    enum snapshot_reason snapshot_reason;
    bool snapshot_shows_stall;
    bool ended_by_us;
};

struct roster;
struct roster *roster_new(const char *folder, const char *token);
void roster_free(struct roster *roster);

/* struct member. One that is `gone` is listed this once more. */
const GPtrArray *roster_refresh(struct roster *roster);

/* Gives a slot to a forked child that has not needed one. Null if the pid is no such child. */
struct member *roster_adopt(struct roster *roster, int pid);

/* Whether an image with this pid has taken a slot; it reads as few as it can. */
bool roster_has_seen(struct roster *roster, int pid);

#endif
