/*
 * Definitions in PAPI's CSV format. PAPI's own loader is not used: it trips on CRLF, drops terms
 * of nested definitions, and in 7.2 crashes on any event of the user's.
 */
#ifndef PMUMAP_MODEL_DEFINITION_FILE_H
#define PMUMAP_MODEL_DEFINITION_FILE_H

#include "lib/model/definitions.h"

/* Both add the blocks for the target to its definitions. Only a file's skipped lines are told. */
void definition_table_load(const struct target *target);
bool definition_file_load(const struct target *target, const char *path, struct refusal *why);

#endif
