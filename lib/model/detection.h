/* Finding a processor's map: the host's, or the one that a name chooses. */
#ifndef PMUMAP_MODEL_DETECTION_H
#define PMUMAP_MODEL_DETECTION_H

#include "lib/model/target.h"

#endif
