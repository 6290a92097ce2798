#include "utils/results/output.h"
