/* The events that a program in C or C++ names. */
#ifndef PMUMAP_UTILS_INPUT_C_SOURCE_H
#define PMUMAP_UTILS_INPUT_C_SOURCE_H

#include "lib/model/target.h"

/* Goes by the ending of the file's name. */
bool c_source_is(const char *path);

/* Blanks all but its line ends, presets, PNE_ constants and the strings that name an event. */
void c_source_reduce(const struct target *target, char *text);

#endif
