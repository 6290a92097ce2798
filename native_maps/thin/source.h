/* The names of thin maps: their own events and masks, and libpfm4's for the rest. */
#ifndef PMUMAP_THIN_SOURCE_H
#define PMUMAP_THIN_SOURCE_H

#include "lib/model/catalog.h"

extern const struct source thin_source;         /* the machine's own map */
extern const struct source thin_foreign_source; /* other processors', by their prefix only */

#endif
