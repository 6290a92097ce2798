/* libpfm4, linked statically, with the tables of every architecture. */
#include <err.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/tables/tables.h"

static const char *prefix;

void libpfm_table_open(const char *pmu)
{
    setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    if (pfm_initialize() != PFM_SUCCESS)
        errx(EXIT_FAILURE, "libpfm4 does not start");
    prefix = pmu;
    int outcome = PFM_SUCCESS;
    for (int id = 0; outcome != PFM_ERR_INVAL; id++) {
        pfm_pmu_info_t info = {.size = sizeof info};
        outcome = pfm_get_pmu_info((pfm_pmu_t)id, &info);
        if (outcome == PFM_SUCCESS && strcmp(info.name, pmu) == 0)
            return;
    }
    errx(EXIT_FAILURE, "libpfm4 has no PMU %s", pmu);
}

struct opinion libpfm_table_ask(enum architecture architecture, const char *name, struct code ours)
{
    /* It gives a register's value, with the bits for levels, interrupts and enabling. */
    static const uint64_t event_bits[] = {
        [AMD] = 0xfff84ffff, [INTEL] = 0xffa4ffff, [ARM] = 0xffff, [POWER] = UINT64_MAX};
    char full_name[1024];
    snprintf(full_name, sizeof full_name, "%s::%s", prefix, name);
    uint64_t codes[8] = {0};
    pfm_pmu_encode_arg_t argument = {.codes = codes, .count = 8, .size = sizeof argument};
    if (pfm_get_os_event_encoding(full_name, PFM_PLM3, PFM_OS_NONE, &argument) != PFM_SUCCESS)
        return (struct opinion){.verdict = SILENT};
    const struct code theirs = {codes[0] & event_bits[architecture],
                                architecture == INTEL ? codes[1] : 0};
    return codes_compare(architecture, ours, theirs);
}
