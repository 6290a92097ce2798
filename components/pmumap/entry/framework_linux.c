/* PAPI's own build compiles this in the place of its linux-common.c, which so needs no patch. */
/* See repairs.h. */
#define _linux_update_shlib_info pmumap_update_address_maps

#include "linux-common.c" /* NOLINT(bugprone-suspicious-include) */
