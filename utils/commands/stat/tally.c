/* Turns the counts of passes and repeats into samples. */
#include <stdlib.h>
#include <string.h>

#include "utils/commands/stat/stat.h"

void pass_items_find(const struct session *session, size_t pass, struct pass_items *items)
{
    size_t places[PLAN_MAX_ITEMS];
    items->number = pass;
    items->count = plan_run_items(&session->runs.plan, session->runs.selection.count, pass, places);
    memset(items->columns, 0, session->runs.selection.count * sizeof *items->columns);
    for (size_t i = 0; i < items->count; i++) {
        items->items[i] = session->runs.selection.items[places[i]];
        items->columns[places[i]] = (uint16_t)(i + 1);
    }
}

/* The schema */

/* The definition of an event that is no sum, such as a ratio; or NULL. */
static const struct definition *event_ratio(const struct session *session,
                                            const struct stat_event *event)
{
    const struct definition *definition =
        event->count == 1 ? session->runs.selection.items[event->places[0]]->definition : NULL;
    return definition && !definition->is_sum ? definition : NULL;
}

static const char *event_unit(const struct session *session, const struct stat_event *event)
{
    if (*event->unit || event_ratio(session, event))
        return event->unit;
    if (event->count == 0)
        return strstr(event->name, "_time") ? "s" : "events";
    const struct item *item = session->runs.selection.items[event->places[0]];
    if (item->papi_code)
        return component_item_unit(item);
    const struct event *first = item->events[0];
    return first->unit == UNIT_SOFTWARE && software_is_clock(first->config) ? "ns" : "events";
}

static void quantity_add(struct session *session, struct collected *collected, size_t event,
                         struct quantity quantity)
{
    session->event_of =
        array_grow(session->event_of, collected->count - TIME_COUNT, sizeof(size_t));
    session->event_of[collected->count - TIME_COUNT] = event;
    collected_add(collected, quantity);
}

static void event_add(struct session *session, struct collected *collected, size_t at, size_t pass,
                      bool again)
{
    static const char *const names[DEFINITION_MAX_TERMS] = {"N0", "N1", "N2", "N3", "N4",  "N5",
                                                            "N6", "N7", "N8", "N9", "N10", "N11"};
    const struct stat_event *event = &session->events[at];
    const struct definition *ratio = event_ratio(session, event);
    const struct quantity operand = {
        .kind = KIND_OPERAND,
        .name = event->name,
        .unit = text_keep(event_unit(session, event)),
        .pass = (unsigned)pass,
        .again = again,
        .machine_wide = event->count > 0 &&
                        item_is_machine_wide(session->runs.selection.items[event->places[0]])};
    struct quantity quantity = operand;
    quantity.kind = KIND_EVENT;
    quantity.asked = event->asked && !again;
    if (ratio) {
        char formula[FORMULA_TEXT_SIZE];
        formula_print(ratio->formula, names, formula);
        quantity.formula = text_keep(formula);
        quantity.operand_count = (unsigned)ratio->term_count;
    }
    quantity_add(session, collected, at, quantity);
    for (size_t i = 0; ratio && i <= ratio->term_count; i++) {
        quantity = operand;
        quantity.kind = i < ratio->term_count ? KIND_OPERAND : KIND_CLOCK_RATE;
        quantity_add(session, collected, at, quantity);
    }
}

/* An item that is in a second pass as another's companion keeps the count of its own. */
void tallies_prepare(struct session *session)
{
    static struct pass_items items;
    const size_t passes = session->runs.plan.run_count;
    bool *has = allocate(session->event_count * passes * sizeof *has); /* by event and pass */
    for (size_t pass = 0; pass < passes; pass++) {
        pass_items_find(session, pass, &items);
        for (size_t i = 0; i < session->event_count; i++) {
            has[i * passes + pass] = true;
            for (size_t n = 0; n < session->events[i].count; n++)
                has[i * passes + pass] &= items.columns[session->events[i].places[n]] > 0;
        }
    }
    struct collected collected = {0};
    collected_restart(&collected);
    for (size_t i = 0; i < session->event_count; i++) {
        const struct stat_event *event = &session->events[i];
        size_t own =
            event->asked && event->count == 1 ? session->runs.plan.run_of[event->places[0]] : 0;
        own = own < passes ? own : 0;
        while (own + 1 < passes && !has[i * passes + own])
            own++;
        event_add(session, &collected, i, own, false);
        for (size_t pass = 0; event->is_term && pass < passes; pass++)
            if (pass != own && has[i * passes + pass])
                event_add(session, &collected, i, pass, true);
    }
    session->schema = schema_make(&collected, session->runs.metrics);
    session->runs.metrics = NULL;
    collected_free(&collected);
    free(has);
}

/* Values */

static long double usage_number(const struct rusage *usage, const char *name)
{
    if (!usage)
        return NAN;
    if (strcmp(name, RUSAGE_PREFIX "switches") == 0)
        return (long double)usage->ru_nvcsw + (long double)usage->ru_nivcsw;
    const struct timeval time =
        strcmp(name, RUSAGE_PREFIX "user_time") == 0 ? usage->ru_utime : usage->ru_stime;
    return (long double)time.tv_sec + (long double)time.tv_usec / 1e6L;
}

static long double item_number(const struct item *item, const struct item_counts *counts)
{
    double real = 0;
    memcpy(&real, counts->terms, sizeof real);
    if (!item->definition)
        return item->is_real ? real : (long double)counts->terms[0];
    long double sum = 0;
    for (size_t i = 0; i < item->definition->term_count; i++)
        sum += (long double)item->definition->weights[i] * (long double)counts->terms[i];
    return sum;
}

/* Fills the event's value, and those of its operands after it. */
static void event_fill(const struct session *session, const struct stat_event *event,
                       const struct pass_counts *pass, struct value *value)
{
    *value = value_of_time(0);
    value->number = event->count ? 0 : usage_number(pass->usage, event->name);
    value->seconds = pass->seconds;
    value->calls = pass->calls;
    const struct item_counts *counts = NULL;
    for (size_t i = 0; i < event->count; i++) {
        const struct item *item = session->runs.selection.items[event->places[i]];
        counts = &pass->counts[pass->items->columns[event->places[i]] - 1];
        value->number += event->scales[i] * item_number(item, counts);
        value->share = fmin(value->share, item_share(item, counts));
    }
    value->estimate = counts && (session->multiplex_asked || value->share < 1);
    if (value->share == 0) {
        value->number = NAN;
        value->reason = "the run was too short for each event to have a turn on the counters";
    }
    const struct definition *ratio = event_ratio(session, event);
    for (size_t i = 0; ratio && counts && i <= ratio->term_count; i++) {
        value[1 + i] = *value;
        if (i < ratio->term_count)
            value[1 + i].number = value->share > 0 ? (long double)counts->terms[i] : NAN;
        else
            value[1 + i].number =
                formula_mentions(ratio->formula, FORMULA_CLOCK_RATE, 0) ? papi_clock_rate() : NAN;
    }
}

/* A place has the times of the first pass that reaches it. */
static void values_fill(const struct session *session, const struct pass_counts *pass,
                        struct value *values)
{
    const struct schema *schema = session->schema;
    if (!values[AT_SECONDS].present) {
        values[AT_SECONDS] = value_of_time(pass->seconds);
        values[AT_CALLS] = value_of_time(pass->calls);
        values[AT_SELF] = value_of_time(pass->self_seconds);
    }
    for (size_t i = TIME_COUNT; i < schema->collected_count; i++)
        if (schema->quantities[i].kind == KIND_EVENT &&
            schema->quantities[i].pass == pass->items->number)
            event_fill(session, &session->events[session->event_of[i - TIME_COUNT]], pass,
                       &values[i]);
}

static void values_clear(const struct schema *schema, struct value *values)
{
    for (size_t i = 0; i < schema->count; i++)
        values[i] = value_of_time(NAN);
}

static struct result_sample sample_make(const struct schema *schema, const struct place *place)
{
    const struct result_sample sample = {schema, *place,
                                         allocate(schema->count * sizeof(struct value))};
    values_clear(schema, sample.values);
    return sample;
}

static const char *place_key(const struct place *place)
{
    return formatted("%p %p %p %ld %ld %ld %d", (const void *)place->region,
                     (const void *)place->host, (const void *)place->scope, place->rank,
                     place->process, place->thread, place->is_team);
}

void tally_add(struct session *session, const struct place *place, const struct pass_counts *counts)
{
    if (isnan(place->time)) {
        const size_t number = key_number(&session->index, place_key(place));
        if (number == session->tally_count)
            *ARRAY_ADD(session->tallies, session->tally_count) =
                (struct tally){.sample = sample_make(session->schema, place),
                               .repeats = {.schema = session->schema}};
        values_fill(session, counts, session->tallies[number].sample.values);
        return;
    }
    const struct result_sample sample = sample_make(session->schema, place);
    values_fill(session, counts, sample.values);
    schema_compute(sample.schema, sample.values, true);
    interval_print(session, &sample);
    free(sample.values);
}

/* Repeats */

/* Warns once if a region's calls differ between passes, whose counts are then not comparable. */
static void calls_compare(const struct result_sample *sample, size_t passes)
{
    static bool warned;
    const double first = (double)sample->values[AT_CALLS].number;
    for (size_t i = TIME_COUNT; !warned && i < sample->schema->collected_count; i++) {
        const unsigned pass = sample->schema->quantities[i].pass;
        const double calls = sample->values[i].present ? sample->values[i].calls : 0;
        warned = pass < passes && calls != first;
        if (warned)
            complain(STATUS_YES,
                     "a thread entered the region '%s' %.0f times in one pass and %.0f in pass %u, "
                     "so the passes did different work",
                     sample->place.region, first, calls, pass + 1);
    }
}

/* A thread of a team has no record of a pass in which it did no work in the region. */
static void idle_fill(const struct result_sample *sample, size_t passes, struct value zero)
{
    for (size_t i = TIME_COUNT; i < sample->schema->collected_count; i++)
        if (!sample->values[i].present && sample->schema->quantities[i].pass < passes)
            sample->values[i] = zero;
}

static void tally_end_repeat(const struct session *session, struct tally *tally, size_t passes,
                             size_t earlier)
{
    const struct result_sample *sample = &tally->sample;
    const struct schema *schema = sample->schema;
    bool has_counts = sample->values[AT_SECONDS].present && passes > 0;
    for (size_t i = TIME_COUNT; i < schema->collected_count; i++)
        if (schema->quantities[i].pass >= passes)
            sample->values[i] = value_of_time(NAN);
    if (has_counts && sample->place.is_team)
        tally->idle = (struct value){.seconds = (double)sample->values[AT_SECONDS].number,
                                     .calls = (double)sample->values[AT_CALLS].number,
                                     .share = 1,
                                     .stddev = NAN,
                                     .present = true};
    else if (has_counts && sample->place.region)
        calls_compare(sample, passes);
    has_counts |= tally->idle.present && passes > 0;
    /* The second round makes up for the repeats before a team's thread first worked here. */
    for (bool again = has_counts; again;
         again = tally->idle.present && tally->repeats.count <= earlier) {
        if (tally->idle.present)
            idle_fill(sample, passes, tally->idle);
        schema_compute(schema, sample->values, true);
        if (!session->repeats)
            return;
        sum_add(&tally->repeats, sample);
        values_clear(schema, sample->values);
    }
    values_clear(schema, sample->values);
}

void tallies_end_repeat(struct session *session, size_t passes, size_t earlier_repeats)
{
    for (size_t i = 0; i < session->tally_count; i++)
        tally_end_repeat(session, &session->tallies[i], passes, earlier_repeats);
}

/* A team's thread has the times of the thread that marked the region, also where it was idle. */
static void team_times_copy(struct session *session, const struct result_sample *sample)
{
    struct place marker = sample->place;
    marker.thread = 0;
    marker.is_team = false;
    const json_t *number = json_object_get(session->index, place_key(&marker));
    const struct tally *own = number ? &session->tallies[json_integer_value(number)] : NULL;
    if (!own || !own->sample.values[AT_SECONDS].present)
        return;
    memcpy(sample->values, own->sample.values, TIME_COUNT * sizeof *sample->values);
    for (size_t i = TIME_COUNT; i < sample->schema->count; i++) {
        sample->values[i].seconds = own->sample.values[i].seconds;
        sample->values[i].calls = own->sample.values[i].calls;
    }
    schema_compute(sample->schema, sample->values, true);
}

/* The tally of the thread that marks a region comes before those of its team. */
void tallies_finish(struct session *session)
{
    for (const struct tally *tally = session->tallies;
         tally < session->tallies + session->tally_count; tally++) {
        const struct sum *repeats = &tally->repeats;
        struct value *values = tally->sample.values;
        if (repeats->count > 0)
            sum_evaluate(repeats, true, values);
        if (tally->idle.present)
            team_times_copy(session, &tally->sample);
        for (size_t i = 0; repeats->count > 0 && i < session->schema->count; i++) {
            const struct range range = sum_range(repeats, i);
            if (i >= TIME_COUNT || !tally->idle.present)
                values[i].stddev =
                    range.defined < 2 ? NAN : sqrt(range.squares / (range.defined - 1));
        }
    }
}

void tallies_free(struct session *session)
{
    for (size_t i = 0; i < session->tally_count; i++) {
        free(session->tallies[i].sample.values);
        sum_free(&session->tallies[i].repeats);
    }
    free(session->tallies);
    free(session->event_of);
    json_decref(session->index);
    if (session->schema)
        schema_free(session->schema);
}
