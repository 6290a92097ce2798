/* One definition in PAPI's CSV format: NAME,DERIVATION[,FORMULA],TERM...[,NOTE|SDESC|LDESC,TEXT]...
 */
#ifndef PMUMAP_PERF_EVENT_DEFINITION_LINE_H
#define PMUMAP_PERF_EVENT_DEFINITION_LINE_H

#include "lib/base/refusal.h"

/* Cuts the next field that is not empty off the line, without its quotes. "" past the last. */
char *definition_field(char **rest);

/* A term may be a native, a preset or an earlier event of the user's. */
bool definition_line_load(char *fields, struct refusal *why);

#endif
