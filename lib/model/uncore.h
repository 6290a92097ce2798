/* An uncore event on every unit and package that counts it. */
#ifndef PMUMAP_MODEL_UNCORE_H
#define PMUMAP_MODEL_UNCORE_H

#include <stdbool.h>

/* One count of `name` is worth `scale` of the unit, which is "" if sysfs gives none. */
typedef void uncore_callback(const char *name, double scale, const char *unit, void *context);

/*
 * For a name such as uncore_imc/cas_count_read/, visits that event of the PMUs uncore_imc and
 * uncore_imc_N, on each CPU that stands for a package. Returns false if there is none.
 */
bool uncore_visit(const char *name, uncore_callback *visit, void *context);

#endif
