/* The raw config of the linux-ia64 kernel's driver, whose layout has changed between versions. */
#ifndef PMUMAP_ITANIUM_LAYOUT_H
#define PMUMAP_ITANIUM_LAYOUT_H

#include "lib/model/map.h"

extern const struct map itanium_map;

/* What a config chooses of a counter's PMC. */
enum itanium_term {
    TERM_EVENT,
    TERM_UMASK,
    TERM_THRESHOLD,
    TERM_COUNT,
};

/* Reads the host's layout from sysfs. Other machines are given the newer layout. */
void itanium_layout_learn(struct target *target);

/* Whether sysfs gave a layout that holds every term, or there is no driver to ask. */
bool itanium_layout_known(const struct target *target);

uint64_t itanium_config_pack(const struct target *target, const unsigned terms[TERM_COUNT]);
void itanium_config_unpack(const struct target *target, uint64_t config,
                           unsigned terms[TERM_COUNT]);

#endif
