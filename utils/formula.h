/* A preset's formula, as people write one. */
#ifndef PMUMAP_UTILS_FORMULA_H
#define PMUMAP_UTILS_FORMULA_H

#include <papi.h>

#include "lib/model/map.h"

enum {
    FORMULA_SIZE = 2048
};

void formula_of_map(const struct preset *preset, char *formula);
void formula_of_papi(const PAPI_event_info_t *info, char *formula);

#endif
