#include "utils/commands/stat/tally.h"

#include <stdlib.h>

struct place *tally_place(struct tally *tally, json_t *labels)
{
    if (!tally->index)
        tally->index = json_object();
    char *key = json_dumps(labels, JSON_COMPACT);
    const json_t *known = json_object_get(tally->index, key);
    const size_t at = known ? (size_t)json_integer_value(known) : tally->count;
    if (known) {
        json_decref(labels);
    } else {
        json_object_set_new(tally->index, key, json_integer((json_int_t)at));
        tally->places = array_grow(tally->places, tally->count, sizeof *tally->places);
        tally->places[tally->count++] = (struct place){
            .labels = labels, .runs = allocate(tally->job->plan.run_count * sizeof(struct run))};
    }
    free(key);
    return &tally->places[at];
}

struct run *tally_run(struct tally *tally, json_t *labels, size_t pass, double seconds,
                      uint64_t calls)
{
    struct run *run = &tally_place(tally, labels)->runs[pass];
    run->repeats += run->repeats == 0;
    run->seconds += seconds;
    run->calls += calls;
    return run;
}

void run_add(struct run *run, const struct pass_items *items, const struct item_counts *counts)
{
    if (!run->counts)
        run->counts = allocate(items->count * sizeof *run->counts);
    for (size_t i = 0; i < items->count; i++)
        item_counts_add(items->items[i], &run->counts[i], &counts[i], 1);
}

void tally_merge(struct tally *sums, const struct tally *repeat)
{
    static struct pass_items items;
    for (size_t pass = 0; pass < sums->job->plan.run_count; pass++) {
        job_pass_items(sums->job, pass, &items);
        for (size_t i = 0; i < repeat->count; i++) {
            const struct run *run = &repeat->places[i].runs[pass];
            if (!run->counts)
                continue;
            struct run *sum = tally_run(sums, json_incref(repeat->places[i].labels), pass,
                                        run->seconds, run->calls);
            sum->repeats += sum->counts != NULL;
            run_add(sum, &items, run->counts);
        }
    }
}

void tally_drop_pass(struct tally *tally, size_t pass)
{
    for (size_t i = 0; i < tally->count; i++) {
        free(tally->places[i].runs[pass].counts);
        tally->places[i].runs[pass] = (struct run){0};
    }
}

void tally_clear(struct tally *tally)
{
    for (struct place *place = tally->places; tally->count > 0; tally->count--, place++) {
        for (size_t pass = 0; pass < tally->job->plan.run_count; pass++)
            free(place->runs[pass].counts);
        json_decref(place->labels);
        free(place->runs);
        free(place->spreads);
    }
    free(tally->places);
    json_decref(tally->index);
    *tally = (struct tally){.job = tally->job};
}
