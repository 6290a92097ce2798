#include "utils/commands/report/recipe.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "utils/output/stored.h"
#include "utils/results/output.h"

static bool is_count(const struct entry *entry)
{
    return (entry->kind == ENTRY_EVENT || entry->kind == ENTRY_AGAIN) && !entry->has_no_sum;
}

/* PAPI's files have names as the user typed them, and so perhaps without their prefix. */
static bool entry_is(const struct entry *entry, const char *name)
{
    const size_t prefix = strlen("perf::");
    return is_count(entry) &&
           (strcasecmp(entry->name, name) == 0 ||
            (strncmp(name, "perf::", prefix) == 0 && strcasecmp(entry->name, name + prefix) == 0 &&
             strcmp(entry->name, "cycles") != 0)); /* which is PAPI's timer */
}

static bool pass_has(const struct sample *sample, size_t pass, const char *name)
{
    for (size_t i = 0; i < sample->count; i++)
        if (sample->entries[i].pass == pass && entry_is(&sample->entries[i], name))
            return true;
    return false;
}

static bool sample_judge(const char *const *names, size_t count, void *context, struct refusal *why)
{
    const struct sample *sample = *(const struct sample **)context;
    size_t most = 0;
    for (size_t i = 0; i < sample->count && most < count; i++) {
        size_t found = entry_is(&sample->entries[i], names[0]);
        while (found > 0 && found < count &&
               pass_has(sample, sample->entries[i].pass, names[found]))
            found++;
        most = found > most ? found : most;
    }
    return most == count || refuse(why, REFUSAL_UNSUPPORTED, "the files lack %s%s", names[most],
                                   most ? " in the pass of its other events" : "");
}

static void terms_match(struct recipe *recipe, const struct sample *sample)
{
    const struct metric_set *set = recipe->set;
    recipe->terms = allocate(sample->count * sizeof *recipe->terms);
    recipe->machine_wide = allocate(set->term_count * sizeof *recipe->machine_wide);
    recipe->uses = allocate(set->count * set->term_count * sizeof *recipe->uses);
    for (size_t i = 0; i < sample->count; i++) {
        const struct entry *entry = &sample->entries[i];
        recipe->terms[i] = SIZE_MAX;
        for (size_t term = 0; term < set->term_count; term++) {
            if (!entry_is(entry, set->terms[term].name))
                continue;
            recipe->terms[i] = term;
            recipe->machine_wide[term] = entry->machine_wide;
        }
        if (entry->pass >= recipe->pass_count)
            recipe->pass_count = entry->pass + 1;
    }
    for (size_t i = 0; !recipe->is_stored && i < set->count * set->term_count; i++)
        recipe->uses[i] = metric_uses(set, i / set->term_count, i % set->term_count);
}

static struct recipe *recipe_make(const struct recipes *recipes, const struct sample *sample)
{
    const struct stored_metrics *stored = &sample->metrics;
    const char *chosen = recipes->target->chosen ? recipes->target->map->name : "";
    struct recipe *recipe = allocate(sizeof *recipe);
    recipe->is_stored = stored->names && !recipes->names;
    const bool has_site = stored->names && (recipe->is_stored || *stored->site_text);
    const struct metric_request request = {.target = recipes->target,
                                           .names = recipes->names ? recipes->names : stored->names,
                                           .lenient = true,
                                           .recorded_on =
                                               stored->processor ? stored->processor : chosen,
                                           .site_text = has_site ? stored->site_text : NULL,
                                           .judge = sample_judge,
                                           .context = &sample};
    struct refusal why;
    recipe->set = metrics_resolve(&request, &why);
    if (recipe->set)
        terms_match(recipe, sample);
    else if (recipes->names)
        exit(complain(STATUS_BAD_INPUT, "%s", why.reason));
    else
        complain(STATUS_YES, "metrics cannot be computed from the sums: %s", why.reason);
    return recipe;
}

const struct recipe *recipe_find(struct recipes *recipes, const struct sample *sample)
{
    char *key = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&key, &size);
    if (!out)
        out_of_memory();
    const struct stored_metrics *stored = &sample->metrics;
    fprintf(out, "%p %p %p", (const void *)stored->names, (const void *)stored->processor,
            (const void *)stored->site_text);
    for (const struct entry *entry = sample->entries; entry < sample->entries + sample->count;
         entry++)
        fprintf(out, "\n%zu %s %s", entry->pass, is_count(entry) ? entry->name : "",
                entry->formula ? entry->formula : "");
    if (fclose(out) != 0)
        out_of_memory();
    if (!recipes->index)
        recipes->index = json_object();
    if (!json_object_get(recipes->index, key)) {
        struct recipe *recipe = recipe_make(recipes, sample);
        json_object_set_new_nocheck(recipes->index, key, json_integer((json_int_t)recipes->count));
        recipes->all = array_grow((void *)recipes->all, recipes->count, sizeof(struct recipe *));
        recipes->all[recipes->count++] = recipe;
    }
    const struct recipe *recipe =
        recipes->all[json_integer_value(json_object_get(recipes->index, key))];
    free(key);
    return recipe;
}

void recipes_free(struct recipes *recipes)
{
    for (size_t i = 0; i < recipes->count; i++) {
        metrics_free(recipes->all[i]->set);
        free(recipes->all[i]->terms);
        free(recipes->all[i]->machine_wide);
        free(recipes->all[i]->uses);
        free(recipes->all[i]);
    }
    free((void *)recipes->all);
    json_decref(recipes->index);
}

void hosts_add(json_t **hosts, const struct sample *sample)
{
    if (!*hosts)
        *hosts = json_object();
    json_object_set_new_nocheck(*hosts, sample->origin.host ? sample->origin.host : "",
                                json_null());
}

static size_t pool_size(const struct pool *pool)
{
    return pool->recipe->pass_count * pool->recipe->set->term_count;
}

/* A term that is a ratio is computed anew from the sums of its operands. */
static void ratio_add(struct pool *pool, size_t place, const struct entry *entry)
{
    if (!pool->ratios)
        pool->ratios = allocate(pool_size(pool) * sizeof *pool->ratios);
    struct entry *sums = &pool->ratios[place];
    if (!sums->formula)
        *sums = (struct entry){.formula = entry->formula,
                               .operand_count = entry->operand_count,
                               .clock_rate = entry->clock_rate};
    entry_sum(sums, entry);
}

void pool_add(struct pool *pool, const struct sample *sample)
{
    const struct recipe *recipe = pool->recipe;
    const size_t width = recipe->set->term_count, size = pool_size(pool);
    double *own = allocate((size + recipe->pass_count) * sizeof *own), *seconds = own + size;
    for (size_t i = 0; i < size + recipe->pass_count; i++)
        own[i] = NAN;
    for (size_t i = 0; i < sample->count; i++) {
        const struct entry *entry = &sample->entries[i];
        seconds[entry->pass] = entry->seconds;
        if (recipe->terms[i] != SIZE_MAX)
            own[entry->pass * width + recipe->terms[i]] = (double)entry->value;
        if (recipe->terms[i] != SIZE_MAX && entry->formula)
            ratio_add(pool, entry->pass * width + recipe->terms[i], entry);
        if (entry->machine_wide)
            hosts_add(&pool->hosts, sample);
    }
    if (pool->sample_count++ == 0) {
        pool->terms = allocate(size * sizeof *pool->terms);
        pool->seconds = allocate(2 * recipe->pass_count * sizeof *pool->seconds);
    }
    for (size_t i = 0; i < size; i++)
        pool->terms[i] += own[i];
    for (size_t pass = 0; pass < recipe->pass_count; pass++) {
        pool->seconds[2 * pass] += seconds[pass];
        if (!(seconds[pass] <= pool->seconds[2 * pass + 1]))
            pool->seconds[2 * pass + 1] = seconds[pass];
    }
    free(own);
}

void pool_evaluate(const struct pool *pool, bool mean, double *values)
{
    const struct recipe *recipe = pool->recipe;
    const size_t width = recipe->set->term_count;
    const double samples = (double)pool->sample_count,
                 hosts = (double)json_object_size(pool->hosts);
    double *terms = allocate(pool_size(pool) * sizeof *terms);
    struct metric_run *runs = allocate(recipe->pass_count * sizeof *runs);
    for (size_t i = 0; i < pool_size(pool); i++) {
        const double divisor = mean                              ? samples
                               : recipe->machine_wide[i % width] ? samples / hosts
                                                                 : 1;
        terms[i] = pool->ratios && pool->ratios[i].formula
                       ? entry_evaluate(&pool->ratios[i], divisor)
                       : pool->terms[i] / divisor;
    }
    for (size_t pass = 0; pass < recipe->pass_count; pass++)
        runs[pass] =
            (struct metric_run){terms + pass * width, mean ? pool->seconds[2 * pass] / samples
                                                           : pool->seconds[2 * pass + 1]};
    metrics_evaluate(recipe->set, runs, recipe->pass_count, values);
    free(terms);
    free(runs);
}

void pool_free(struct pool *pool)
{
    free(pool->ratios);
    free(pool->terms);
    free(pool->seconds);
    json_decref(pool->hosts);
}

/* A metric is as much of an estimate as its least certain term. */
static void certainty_inherit(const struct recipe *recipe, const struct sample *sample,
                              size_t metric, struct entry *entry)
{
    for (size_t i = 0; i < sample->count; i++) {
        const struct entry *term = &sample->entries[i];
        if (recipe->terms[i] == SIZE_MAX ||
            !recipe->uses[metric * recipe->set->term_count + recipe->terms[i]])
            continue;
        entry->estimate |= term->estimate;
        entry->pass = term->pass;
        if (!(term->share >= entry->share))
            entry->share = term->share;
    }
}

size_t recipe_apply(const struct recipe *recipe, const struct sample *sample, struct entry *entries)
{
    const struct metric_set *set = recipe->set;
    double values[METRICS_MAX];
    struct pool alone = {.recipe = recipe};
    pool_add(&alone, sample);
    pool_evaluate(&alone, true, values);
    pool_free(&alone);
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++) {
        /* Release 0.1 did not keep each pass's time. */
        if (isnan(values[i]) && (sample->count == 0 || isnan(sample->entries->seconds)))
            continue;
        entries[count] =
            (struct entry){.kind = ENTRY_METRIC,
                           .name = set->metrics[i].name,
                           .unit = set->metrics[i].unit,
                           .group = *set->metrics[i].group ? set->metrics[i].group : NULL,
                           .parent = metric_parent_name(set, &set->metrics[i]),
                           .value = values[i],
                           .share = 1};
        certainty_inherit(recipe, sample, i, &entries[count++]);
    }
    return count;
}
