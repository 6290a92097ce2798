#include "utils/item.h"
