/* PAPI's hooks between a native event's name and its code. */
#ifndef PMUMAP_PERF_EVENT_NAMES_H
#define PMUMAP_PERF_EVENT_NAMES_H

int names_to_code(const char *text, unsigned *code);
int names_from_code(unsigned code, char *name, int size);

#endif
