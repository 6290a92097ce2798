#include "papi.h"
#include "papi_internal.h"
#include "papi_vector.h"

papi_vector_t _perf_event_vector = {.cmp_info = {.name = "perf_event"}};
