#include "utils/item.h"

#include <stdlib.h>

#include "native_maps/libpfm/library.h"
#include "native_maps/registry.h"
#include "utils/measurement.h"
#include "utils/results/output.h"

static void warning_print(const struct refusal *why)
{
    const enum status status = complain(STATUS_BAD_INPUT, "%s", why->reason);
    if (why->kind == REFUSAL_INVALID)
        exit((int)status);
}

static bool kernel_ask(const struct scope *scope, const struct item *const *items, size_t count,
                       struct refusal *why)
{
    if (scope->inherited)
        return measurement_try_inherited(&scope->target, items, count, why);
    return measurement_try(&scope->target, items, count, scope->cpu_wide, NULL, NULL, why);
}

void scope_prepare(struct scope *scope)
{
    static struct definitions definitions;
    definitions.sources = presets_sources();
    definitions.sources.warn = warning_print;
    scope->target.definitions = &definitions;
    scope->kernel_accepts = kernel_ask;
}

const char *item_formula(const struct item *item, char *text)
{
    if (!item->definition || !item->definition->formula)
        return NULL;
    formula_print(item->definition->formula, item->definition->terms, text);
    return text;
}

struct listing {
    const struct target *target;
    item_callback *visit;
    void *context;
};

static bool name_visit(const char *name, void *context)
{
    const struct listing *listing = context;
    struct refusal why;
    struct item *item = item_of_event(listing->target, name, &why);
    if (item)
        listing->visit(item, listing->context);
    return true;
}

void items_visit_events(const struct target *target, item_callback *visit, void *context)
{
    struct listing listing = {target, visit, context};
    if (!target->chosen) {
        catalog_list(target, name_visit, &listing);
        return;
    }
    map_source.list(target, name_visit, &listing);
    libpfm_source.list(target, name_visit, &listing);
}

void items_visit_presets(const struct target *target, item_callback *visit, void *context)
{
    const struct definitions *definitions = definitions_of(target);
    for (size_t i = 0; i < definitions->count; i++) {
        struct refusal why;
        struct item *item =
            definitions->entries[i] ? item_find(target, definitions->names[i], &why) : NULL;
        if (item)
            visit(item, context);
    }
}
