/* PAPI's own build compiles this in the place of its papi_hl.c, which so needs no patch. */
#include "framework.h"

REGION_ENTRY_POINTS(WEAKEN)

#include "high-level/papi_hl.c" /* NOLINT(bugprone-suspicious-include) */

REGION_ENTRY_POINTS(KEEP)
