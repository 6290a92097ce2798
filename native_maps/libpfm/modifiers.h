/* The masks and settings of libpfm4's events. Safe from several threads. */
#ifndef PMUMAP_LIBPFM_MODIFIERS_H
#define PMUMAP_LIBPFM_MODIFIERS_H

#include "lib/model/map.h"

/* Those of the event at that index, less the qualifiers that every event takes. Returns how many.
 */
size_t libpfm_modifiers(int index, const struct modifier **modifiers);

#endif
