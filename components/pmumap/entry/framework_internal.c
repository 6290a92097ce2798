/* PAPI's own build compiles this in the place of its papi_internal.c, which so needs no patch. */
// clang-format off
#include <stdlib.h>
#include "papi.h"
#include "papi_internal.h"
#include "threads.h"
// clang-format on

/* While it looks an event up, it keeps the code in the thread's record, and never asks whether
 * there is one. There is none in a thread that has made no set, nor after shutdown. */
static _Thread_local ThreadInfo_t spare_record;
#define _papi_hwi_my_thread (_papi_hwi_my_thread ? _papi_hwi_my_thread : &spare_record)

/* It moves its tables of sets and of events as they grow, under threads that are reading them. */
void *pmumap_grow_table(void *table, size_t size);
#define realloc pmumap_grow_table

#include "papi_internal.c" /* NOLINT(bugprone-suspicious-include) */
