#include "utils/input/lists.h"
