/* Raw codes for the core PMU: rNNNN, with or without stock's perf_raw:: prefix. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "native_maps/linux/generic.h"

static bool raw_resolve(const struct target *target, const struct name *name, struct event *event,
                        struct refusal *why)
{
    (void)target;
    if (name->perf_style || (name->pmu && strcasecmp(name->pmu, "perf_raw") != 0) ||
        strncasecmp(name->event, "r", 1) != 0)
        return source_pass(why);
    const char *digits = name->event + (strncasecmp(name->event, "r0x", 3) == 0 ? 3 : 1);
    const size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || length > 2 * sizeof event->config || digits[length])
        return source_pass(why);

    event->config = strtoull(digits, NULL, 16);
    event->description = "A raw code for the processor's counters";
    text_append(event->name, sizeof event->name, "perf_raw::r%04" PRIx64, event->config);
    struct choices none;
    return name_apply_parts(name, event, &none, why);
}

const struct source raw_source = {.resolve = raw_resolve, .modifier = source_no_modifier};
