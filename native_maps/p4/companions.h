/* The Pentium 4 events that count only beside another, such as one that marks uops for them. */
#ifndef PMUMAP_P4_COMPANIONS_H
#define PMUMAP_P4_COMPANIONS_H

#include "lib/model/event.h"

/* Sets the roles and the companion of a raw code whose event is known. */
void p4_companions_set(struct event *event);

#endif
