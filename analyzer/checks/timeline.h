/* The timeline of a shutdown, as far as it bears on one cause. */
#ifndef EXITSAN_TIMELINE_H
#define EXITSAN_TIMELINE_H

#include "analyzer/checks/causes.h"

void timeline_draw(struct inquiry *inquiry, struct cause *cause);

#endif
