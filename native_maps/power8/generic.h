/* The events that Linux's POWER8 driver counts for its generic ones, such as perf::CYCLES. */
#ifndef PMUMAP_POWER8_GENERIC_H
#define PMUMAP_POWER8_GENERIC_H

#include "lib/model/event.h"

/* The name of the POWER8 event, or NULL if the driver has none. */
const char *power8_generic_event(const struct event *generic);

#endif
