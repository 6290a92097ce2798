/* From a Pentium 4 event's masks and modifiers to its raw code, and back to named fields. */
#ifndef PMUMAP_P4_ENCODE_H
#define PMUMAP_P4_ENCODE_H

#include "lib/model/map.h"

bool p4_modifier(size_t row, size_t n, struct modifier *modifier);
bool p4_encode(const struct target *target, const struct choices *choices, struct event *event,
               struct refusal *why);
size_t p4_fields(const struct target *target, const struct event *event, struct field *fields);

#endif
