/* PAPI's own build compiles this in the place of its papi.c, which so needs no patch. */
#include "framework.h"

ENTRY_POINTS(WEAKEN)

/* Two of its helpers go wrong, and it calls ours instead. See entry.h. */
#define _papi_hwi_lookup_EventSet pmumap_find_event_set
#define _papi_hwi_remove_event pmumap_remove_event

#include "papi.c" /* NOLINT(bugprone-suspicious-include) */

ENTRY_POINTS(KEEP)
