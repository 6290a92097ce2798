/* The hooks through which the framework turns names into codes, and back. */
#ifndef PMUMAP_PERF_EVENT_NAME_HOOKS_H
#define PMUMAP_PERF_EVENT_NAME_HOOKS_H

int names_to_code(const char *text, unsigned *code);
int uncore_names_to_code(const char *text, unsigned *code);
int names_from_code(unsigned code, char *name, int size);

#endif
