/* PAPI's hooks for going through the native events and their masks, and for describing them. */
#ifndef PMUMAP_PERF_EVENT_LISTING_H
#define PMUMAP_PERF_EVENT_LISTING_H

#include "components/pmumap/compat/papi_internals.h"

int listing_step(unsigned *code, int step);
int uncore_listing_step(unsigned *code, int step);

void listing_forget(void);

int description_write(unsigned code, PAPI_event_info_t *info);

#endif
