/* PAPI's hooks for looking up, listing and describing native events. */
#ifndef PMUMAP_NAMES_H
#define PMUMAP_NAMES_H

#include "components/pmumap/perf_event/papi_core.h"

int names_to_code(const char *text, unsigned *code);
int names_from_code(unsigned code, char *name, int size);
int names_enumerate(unsigned *code, int step);
int names_describe(unsigned code, PAPI_event_info_t *info);

void names_forget_listing(void);

#endif
