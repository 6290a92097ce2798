/* Schemas, and the formulas that complete a sample. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "utils/results/results.h"

/* In its own pass, a quantity adds its value times the weight to a term. */
struct addend {
    size_t quantity, term;
    double weight;
};

const char *place_describe(const struct place *place)
{
    char text[CELL_SIZE];
    text[0] = '\0';
    if (place->rank >= 0)
        text_append(text, sizeof text, " rank %ld", place->rank);
    if (place->process > 0)
        text_append(text, sizeof text, " process %ld", place->process);
    if (place->thread >= 0)
        text_append(text, sizeof text, " thread %ld", place->thread);
    if (place->thread_name)
        text_append(text, sizeof text, " (%s)", place->thread_name);
    if (place->scope)
        text_append(text, sizeof text, " %s", place->scope);
    if (place->host)
        text_append(text, sizeof text, " %s%s", *text ? "on " : "", place->host);
    return *text ? text_keep(text + 1) : NULL;
}

/* Collecting */

struct value value_of_time(double number)
{
    return (struct value){.number = number,
                          .seconds = NAN,
                          .calls = NAN,
                          .share = 1,
                          .stddev = NAN,
                          .present = !isnan(number)};
}

struct value *collected_add(struct collected *collected, struct quantity quantity)
{
    const size_t at = collected->count++;
    if (at == collected->capacity) {
        collected->quantities = array_grow(collected->quantities, at, sizeof quantity);
        collected->values = array_grow(collected->values, at, sizeof(struct value));
        collected->capacity = at ? 2 * at : 1;
    }
    collected->quantities[at] = quantity;
    collected->values[at] = value_of_time(NAN);
    return &collected->values[at];
}

void collected_restart(struct collected *collected)
{
    static const char *const times[TIME_COUNT][2] = {[AT_SECONDS] = {"seconds", "s"},
                                                     [AT_CALLS] = {"calls", "calls"},
                                                     [AT_SELF] = {"self_seconds", "s"}};
    for (size_t i = collected->count; i < TIME_COUNT; i++)
        collected_add(collected, (struct quantity){.kind = KIND_TIME,
                                                   .name = text_keep(times[i][0]),
                                                   .unit = text_keep(times[i][1])});
    collected->count = TIME_COUNT;
}

void collected_free(struct collected *collected)
{
    free(collected->quantities);
    free(collected->values);
}

/* Finding the metrics' terms among the events */

/* Without a target, an event is known only by the name that it has. */
struct lookup {
    const struct schema *schema;
    const struct target *target;
    const char *processor;
};

static const char *key_find(const struct lookup *lookup, const char *name)
{
    return lookup->target ? event_key(lookup->target, lookup->processor, name) : name;
}

/* The schema's count if there is none. An event of that very name comes first. */
static size_t event_find(const struct schema *schema, size_t pass, const char *name,
                         const char *key)
{
    size_t found = schema->count;
    for (size_t i = schema->count; i-- > 0;) {
        const struct quantity *event = &schema->quantities[i];
        if (event->kind != KIND_EVENT || event->pass != pass || event->has_no_sum ||
            event->is_timer)
            continue;
        if (name && strcasecmp(event->name, name) == 0)
            return i;
        if (event->key == key)
            found = i;
    }
    return found;
}

/* Gives the events of a pass that make up a term, and returns how many: 0 if the pass lacks it. */
static size_t term_find(const struct lookup *lookup, size_t pass, const char *name,
                        struct addend *addends)
{
    const struct schema *schema = lookup->schema;
    *addends = (struct addend){event_find(schema, pass, name, key_find(lookup, name)), 0, 1};
    if (addends->quantity < schema->count)
        return 1;
    const char *keys[DEFINITION_MAX_TERMS];
    double weights[DEFINITION_MAX_TERMS];
    const size_t count =
        lookup->target ? preset_addends(lookup->target, lookup->processor, name, keys, weights) : 0;
    for (size_t i = 0; i < count; i++) {
        addends[i] = (struct addend){event_find(schema, pass, NULL, keys[i]), 0, weights[i]};
        if (addends[i].quantity == schema->count)
            return 0;
    }
    return count;
}

/* How many of the names, from the first, one pass has at best; and the first such pass. */
static size_t terms_share_pass(const struct lookup *lookup, const char *const *names, size_t count,
                               unsigned *best)
{
    size_t most = 0;
    *best = 0;
    for (unsigned pass = 0; pass < lookup->schema->pass_count && most < count; pass++) {
        struct addend addends[DEFINITION_MAX_TERMS];
        size_t found = 0;
        while (found < count && term_find(lookup, pass, names[found], addends))
            found++;
        if (found > most) {
            most = found;
            *best = pass;
        }
    }
    return most;
}

static bool terms_judge(const char *const *names, size_t count, void *lookup, struct refusal *why)
{
    unsigned pass = 0;
    const size_t found = terms_share_pass(lookup, names, count, &pass);
    return found == count || refuse(why, REFUSAL_UNSUPPORTED, "the files lack %s%s", names[found],
                                    found ? " in the pass of its other events" : "");
}

static void terms_bind(struct schema *schema, const struct lookup *lookup)
{
    const struct metric_set *set = schema->metrics;
    for (size_t term = 0; term < set->term_count; term++) {
        for (size_t pass = 0; pass < schema->pass_count; pass++) {
            struct addend found[DEFINITION_MAX_TERMS];
            const size_t count = term_find(lookup, pass, set->terms[term].name, found);
            for (size_t i = 0; i < count; i++) {
                found[i].term = term;
                *ARRAY_ADD(schema->addends, schema->addend_count) = found[i];
            }
        }
    }
    schema->uses = allocate(set->count * set->term_count * sizeof *schema->uses);
    for (size_t i = 0; i < set->count * set->term_count; i++)
        schema->uses[i] = metric_uses(set, i / set->term_count, i % set->term_count);
}

/* Making a schema */

static bool operand_push(size_t number, void *stack, struct refusal *why)
{
    return number < DEFINITION_MAX_TERMS && formula_push_term(stack, number, why);
}

static bool name_refuse(const char *name, void *stack, struct refusal *why)
{
    (void)stack;
    return refuse(why, REFUSAL_UNKNOWN, "%s is no operand", name);
}

/* NULL if it is malformed. */
static struct formula_stack *formula_read(const char *text)
{
    struct formula_stack *stack = allocate(sizeof *stack);
    const struct formula_scope scope = {operand_push, name_refuse, stack};
    struct refusal ignored;
    if (formula_parse(stack, text, FORMULA_INFIX, &scope, &ignored))
        return stack;
    free(stack);
    return NULL;
}

static void quantity_append(struct schema *schema, const struct lookup *lookup,
                            struct quantity quantity)
{
    const bool is_count = quantity.kind == KIND_EVENT && !quantity.formula &&
                          !quantity.has_no_sum && !quantity.is_timer;
    quantity.key = is_count ? key_find(lookup, quantity.name) : quantity.name;
    quantity.metric = -1;
    quantity.parsed = quantity.formula ? formula_read(quantity.formula) : NULL;
    for (size_t i = 0; i < schema->count; i++) {
        const struct quantity *other = &schema->quantities[i];
        if (other->kind != quantity.kind || other->again)
            continue;
        quantity.twin += other->key == quantity.key;
        if (other->parent && other->name == quantity.parent)
            quantity.depth = other->depth + 1;
    }
    if (quantity.pass >= schema->pass_count)
        schema->pass_count = quantity.pass + 1;
    *ARRAY_ADD(schema->quantities, schema->count) = quantity;
}

static struct quantity metric_quantity(const struct lookup *lookup, const struct metric *metric)
{
    const struct metric_set *set = lookup->schema->metrics;
    const char *parent = metric->parent != METRIC_NO_PARENT ? set->metrics[metric->parent].name
                         : metric->is_part                  ? metric->group
                                                            : NULL;
    struct quantity quantity = {.kind = KIND_METRIC,
                                .name = text_keep(metric->name),
                                .unit = text_keep(metric->unit),
                                .group = text_keep(*metric->group ? metric->group : NULL),
                                .parent = text_keep(parent),
                                .asked = true};
    const char *terms[SET_MAX_EVENTS];
    for (size_t i = 0; i < metric->event_count; i++)
        terms[i] = set->terms[set->events[metric->events[i]].term].name;
    terms_share_pass(lookup, terms, metric->event_count, &quantity.pass);
    return quantity;
}

/* Adds the metrics that were not collected. */
static void metrics_bind(struct schema *schema, const struct lookup *lookup)
{
    const struct metric_set *set = schema->metrics;
    terms_bind(schema, lookup);
    for (size_t i = 0; i < set->count; i++) {
        size_t at = 0;
        while (at < schema->count &&
               (schema->quantities[at].kind != KIND_METRIC ||
                schema->quantities[at].name != text_keep(set->metrics[i].name)))
            at++;
        if (at == schema->count)
            quantity_append(schema, lookup, metric_quantity(lookup, &set->metrics[i]));
        schema->quantities[at].metric = (int)i;
    }
}

static struct schema *schema_begin(const struct collected *collected, struct lookup *lookup)
{
    struct schema *schema = allocate(sizeof *schema);
    lookup->schema = schema;
    for (size_t i = 0; i < collected->count; i++)
        quantity_append(schema, lookup, collected->quantities[i]);
    schema->collected_count = schema->count;
    return schema;
}

struct schema *schema_make(const struct collected *collected, struct metric_set *metrics)
{
    struct lookup lookup = {0};
    struct schema *schema = schema_begin(collected, &lookup);
    schema->metrics = metrics;
    if (metrics)
        metrics_bind(schema, &lookup);
    return schema;
}

static struct schema *schema_of_file(const struct schemas *schemas,
                                     const struct collected *collected,
                                     struct stored_metrics stored)
{
    char chosen[96] = "";
    if (schemas->target->chosen)
        text_append(chosen, sizeof chosen, "%s%s", schemas->target->map->name,
                    schemas->target->traits);
    const char *own_names = schemas->metric_names;
    struct lookup lookup = {.target = schemas->target,
                            .processor = stored.processor ? stored.processor : chosen};
    struct schema *schema = schema_begin(collected, &lookup);
    schema->stored = stored;
    /* A file's metrics are read by its own definitions, even if it has none and this site has. */
    const char *site_text = stored.site_text ? stored.site_text : own_names ? NULL : "";
    const struct metric_request request = {.target = schemas->target,
                                           .names = own_names ? own_names : stored.names,
                                           .lenient = true,
                                           .recorded_on = lookup.processor,
                                           .site_text = stored.names ? site_text : NULL,
                                           .judge = terms_judge,
                                           .context = &lookup};
    struct refusal why;
    if ((schema->metrics = metrics_resolve(&request, &why)))
        metrics_bind(schema, &lookup);
    else if (own_names)
        exit(complain(STATUS_BAD_INPUT, "%s", why.reason));
    else
        complain(STATUS_YES, "metrics cannot be computed from the sums: %s", why.reason);

    /* A file does not say which events the user named. Those that no metric needs must have been.
     */
    for (struct quantity *each = schema->quantities; each < schema->quantities + schema->count;
         each++)
        each->asked |= each->kind == KIND_METRIC ||
                       (each->kind == KIND_EVENT && !own_names && !each->is_timer);
    for (size_t i = 0; request.names && i < schema->addend_count; i++)
        schema->quantities[schema->addends[i].quantity].asked = false;
    return schema;
}

static bool schema_fits(const struct schema *schema, const struct collected *collected,
                        struct stored_metrics stored, const struct target *target)
{
    bool fits = schema->collected_count == collected->count &&
                schema->stored.names == stored.names &&
                schema->stored.processor == stored.processor &&
                schema->stored.site_text == stored.site_text;
    for (size_t i = 0; fits && i < collected->count; i++) {
        const struct quantity *one = &schema->quantities[i], *other = &collected->quantities[i];
        fits = one->kind == other->kind && one->pass == other->pass && one->again == other->again &&
               one->formula == other->formula && one->machine_wide == other->machine_wide &&
               one->has_no_sum == other->has_no_sum && one->is_timer == other->is_timer &&
               one->operand_count == other->operand_count && one->unit == other->unit &&
               (one->name == other->name ||
                (one->kind == KIND_EVENT && schema->metrics &&
                 one->key == event_key(target, schema->metrics->processor, other->name)));
    }
    return fits;
}

const struct schema *schema_find(struct schemas *schemas, const struct collected *collected,
                                 struct stored_metrics stored)
{
    for (size_t i = schemas->count; i-- > 0;)
        if (schema_fits(schemas->all[i], collected, stored, schemas->target))
            return schemas->all[i];
    return *ARRAY_ADD(schemas->all, schemas->count) = schema_of_file(schemas, collected, stored);
}

void schema_free(struct schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        free(schema->quantities[i].parsed);
    metrics_free(schema->metrics);
    free(schema->quantities);
    free(schema->addends);
    free(schema->uses);
    free(schema);
}

void schemas_free(struct schemas *schemas)
{
    for (size_t i = 0; i < schemas->count; i++)
        schema_free(schemas->all[i]);
    free((void *)schemas->all);
}

bool quantities_match(const struct quantity *one, const struct quantity *other)
{
    return one->kind == other->kind && one->twin == other->twin && !one->again && !other->again &&
           (one->name == other->name || one->key == other->key) &&
           (one->unit == other->unit || !one->unit || !other->unit);
}

/* Computing */

/* The event's operands and the clock rate follow its value. */
static void formula_compute(const struct quantity *event, struct value *value)
{
    double operands[DEFINITION_MAX_TERMS];
    for (size_t i = 0; i < DEFINITION_MAX_TERMS; i++)
        operands[i] = i < event->operand_count ? (double)value[1 + i].number : NAN;
    const double clock_rate = (double)value[1 + event->operand_count].number;
    value->number =
        event->parsed ? formula_evaluate(formula_top(event->parsed), operands, clock_rate) : NAN;
}

/* `terms` has room for those of each pass. */
static void runs_fill(const struct schema *schema, const struct value *values, double *terms,
                      struct metric_run *runs)
{
    const size_t width = schema->metrics->term_count;
    for (size_t i = 0; i < schema->pass_count * width; i++)
        terms[i] = NAN;
    for (size_t pass = 0; pass < schema->pass_count; pass++)
        runs[pass] = (struct metric_run){.terms = terms + pass * width, .seconds = NAN};
    runs[0].seconds = (double)values[AT_SECONDS].number;
    for (size_t i = 0; i < schema->addend_count; i++) {
        const struct addend *addend = &schema->addends[i];
        terms[schema->quantities[addend->quantity].pass * width + addend->term] = 0;
    }
    for (size_t i = 0; i < schema->addend_count; i++) {
        const struct addend *addend = &schema->addends[i];
        const struct value *value = &values[addend->quantity];
        const size_t pass = schema->quantities[addend->quantity].pass;
        terms[pass * width + addend->term] += addend->weight * (double)value->number;
        runs[pass].seconds = value->seconds;
    }
}

/* A metric is as much of an estimate as its least certain term, and is absent if one is. */
static struct value metric_value(const struct schema *schema, const struct value *values,
                                 const struct quantity *metric, double number, const char *doubt)
{
    const size_t width = schema->metrics->term_count;
    const bool *uses = &schema->uses[(size_t)metric->metric * width];
    struct value value = value_of_time(number);
    value.present = true;
    value.reason = isnan(number) ? "it divides by 0" : NULL;
    value.seconds = (double)values[AT_SECONDS].number;
    value.calls = (double)values[AT_CALLS].number;
    for (size_t i = 0; i < schema->addend_count; i++) {
        const struct addend *addend = &schema->addends[i];
        const struct quantity *event = &schema->quantities[addend->quantity];
        const struct value *term = &values[addend->quantity];
        if (!uses[addend->term] || (event->again && event->pass != metric->pass))
            continue;
        value.present &= term->present || !isnan(number);
        value.estimate |= term->estimate;
        if (!(term->share >= value.share))
            value.share = term->share;
        if (isnan(number) && isnan(term->number))
            value.reason = term->reason ? term->reason : "one of its counts is undefined";
        if (event->pass == metric->pass) {
            value.seconds = term->seconds;
            value.calls = term->calls;
        }
    }
    value.impossible = isnan(number) && doubt;
    if (value.impossible)
        value.reason = text_keep(doubt);
    /* Release 0.1 did not store the time of each pass, and PAPI 6 stores none. */
    value.present &= !isnan(number) || !isnan(value.seconds);
    return value;
}

void schema_compute(const struct schema *schema, struct value *values, bool anew)
{
    static double numbers[METRICS_MAX];
    static const char *doubts[METRICS_MAX];
    for (size_t i = 0; i < schema->count; i++)
        if (schema->quantities[i].formula && values[i].present)
            formula_compute(&schema->quantities[i], &values[i]);
    if (schema->metrics) {
        double *terms = allocate(schema->pass_count * schema->metrics->term_count * sizeof *terms);
        struct metric_run *runs = allocate(schema->pass_count * sizeof *runs);
        runs_fill(schema, values, terms, runs);
        metrics_evaluate(schema->metrics, runs, schema->pass_count, numbers, doubts);
        free(terms);
        free(runs);
    }
    for (size_t i = 0; i < schema->count; i++) {
        const struct quantity *quantity = &schema->quantities[i];
        if (schema->metrics && quantity->metric >= 0) {
            const struct value value = metric_value(
                schema, values, quantity, numbers[quantity->metric], doubts[quantity->metric]);
            if (anew || i >= schema->collected_count || value.impossible)
                values[i] = value;
            else if (isnan(values[i].number) && !values[i].reason)
                values[i].reason = value.reason;
        } else if (anew && quantity->kind == KIND_METRIC) {
            values[i].number = NAN;
            values[i].reason = "this release does not compute it from the stored events";
        }
    }
}
