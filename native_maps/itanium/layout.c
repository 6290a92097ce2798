#include "native_maps/itanium/layout.h"

#include "native_maps/linux/sysfs.h"

static const struct {
    const char *file;    /* in the PMU's format/ */
    unsigned largest;    /* that the Itanium's PMC holds */
    uint64_t newer_bits; /* of the config */
} formats[TERM_COUNT] = {
    [TERM_EVENT] = {"event", 0x7f, 0x007f},
    [TERM_UMASK] = {"umask", 0xf, 0x0f00},
    [TERM_THRESHOLD] = {"thres", 0x7, 0x7000},
};

/* A fact is the bits of the config that hold a term, or 0 if sysfs does not tell. */
void itanium_layout_learn(struct target *target)
{
    for (size_t term = 0; term < TERM_COUNT; term++) {
        struct event probe = {0};
        struct refusal why;
        if (sysfs_set_term("cpu", formats[term].file, formats[term].largest, &probe, &why) &&
            !probe.config1 && !probe.config2)
            target->facts[term] = probe.config;
    }
}

static uint64_t term_bits(const struct target *target, size_t term)
{
    return target->host_map == &itanium_map && target->facts[term] ? target->facts[term]
                                                                   : formats[term].newer_bits;
}

bool itanium_layout_known(const struct target *target)
{
    return target->host_map != &itanium_map || !target_has_pmu(target) ||
           (target->facts[TERM_EVENT] && target->facts[TERM_UMASK] &&
            target->facts[TERM_THRESHOLD]);
}

uint64_t itanium_config_pack(const struct target *target, const unsigned terms[TERM_COUNT])
{
    uint64_t config = 0;
    for (size_t term = 0; term < TERM_COUNT; term++) {
        uint64_t bits = term_bits(target, term);
        for (unsigned value = terms[term]; value; value >>= 1, bits &= bits - 1)
            config |= value & 1 ? bits & -bits : 0;
    }
    return config;
}

void itanium_config_unpack(const struct target *target, uint64_t config, unsigned terms[TERM_COUNT])
{
    for (size_t term = 0; term < TERM_COUNT; term++) {
        terms[term] = 0;
        unsigned place = 1;
        for (uint64_t bits = term_bits(target, term); bits; bits &= bits - 1, place <<= 1)
            terms[term] |= config & bits & -bits ? place : 0;
    }
}
