/* From the code that a source gives an event to what the kernel is asked for on each PMU. */
#ifndef PMUMAP_LINUX_ENCODINGS_H
#define PMUMAP_LINUX_ENCODINGS_H

#include "lib/model/catalog.h"

/* Applies the processor's rules to the code, and fills event->encodings. */
void encodings_complete(const struct target *target, struct event *event);

#endif
