/*
 * All the library's metrics, as one string, so that loading the library relocates none of them.
 * A record is a letter of enum metric_row_kind and its fields, each of which ends in a null.
 *
 * A name's formulas are tried in turn, a processor's before those for any, until one can be
 * counted. The events that a formula names share a run. Metrics that it names need not.
 */
#include "native_maps/registry.h"

#define ROW(kind, name, parent, unit, formula, help)                                               \
    kind name "\0" parent "\0" unit "\0" formula "\0" help "\0"

/* Maps by name, divided by spaces. A name may ask for a trait, as in "skx+smt". */
#define PROCESSORS(names) "P" names "\0"
#define GROUP(name) "G" name "\0"

#define METRIC(name, unit, formula, help) ROW("M", #name, "", unit, formula, help)
#define PART(name, parent, unit, formula, help) ROW("M", #name, parent, unit, formula, help)
/* Another formula for a metric that has been described. */
#define FORMULA(name, formula) ROW("M", #name, "", "", formula, "")
#define LET(name, formula) ROW("A", #name, "", "", formula, "")
/* Ends the formulas of a metric, or says why a group has no metrics. */
#define REFUSE(name, reason) ROW("R", name, "", "", "", reason)

/* A share of the slots or cycles, and a node of a CPI stack. */
#define TOPDOWN(name, formula, help) PART(name, "topdown", "%", formula, help)
#define CPI(name, parent, formula, help) PART(name, #parent, "cycles/instruction", formula, help)

/* Outside any group: one class of operations, where the classes do not fit in one run. */
#define FLOP_CLASS(name, operations)                                                               \
    METRIC(name, "GFLOP/s", operations " / 1e9 / seconds",                                         \
           "The part of flop_rate that one class of instructions gives.")

#pragma GCC diagnostic ignored "-Woverlength-strings"

const char registry_metrics[] =
#include "native_maps/linux/metrics.def"

#include "native_maps/amd/metrics.def"
#include "native_maps/arm/metrics.def"
#include "native_maps/intel/metrics.def"
#include "native_maps/itanium/metrics.def"
#include "native_maps/p4/metrics.def"
#include "native_maps/power8/metrics.def"
#include "native_maps/power9/metrics.def"
    ;
