/* Where Linux puts a Pentium 4 code, and which codes it rejects or would count wrongly. */
#ifndef PMUMAP_P4_RULES_H
#define PMUMAP_P4_RULES_H

#include "lib/model/map.h"

void p4_constrain(const struct target *target, struct event *event);
bool p4_translate_generic(const struct target *target, struct event *event);
const struct reservation *p4_reserved(const struct target *target, size_t pmu);

#endif
