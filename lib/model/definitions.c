#include "lib/model/definitions.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"

void definitions_free(struct definitions *definitions)
{
    if (definitions->count > 0)
        memset(&definitions->index, 0, sizeof definitions->index);
    arena_free(&definitions->texts);
    while (definitions->count > 0) {
        free(definitions->entries[--definitions->count]);
        definitions->entries[definitions->count] = NULL;
    }
}

const struct definitions *definitions_of(const struct target *target)
{
    const struct definition_sources sources = target->definitions->sources;
    struct refusal why;
    if (target->definitions->count == 0 && !definitions_load(target, &sources, &why)) {
        why.kind = REFUSAL_INVALID;
        sources.warn(&why);
    }
    return target->definitions;
}

void definitions_append(struct definitions *definitions, const char *name)
{
    struct dictionary_key *key = &definitions->keys[definitions->count];
    definitions->names[definitions->count++] = key->name = name;
    if (name)
        dictionary_add(&definitions->index, key);
}

int definitions_find(const struct definitions *definitions, const char *name)
{
    const struct dictionary_key *key = dictionary_find(&definitions->index, name, strcasecmp);
    return key ? (int)(key - definitions->keys) : NOT_DEFINED;
}

static bool absence_explain(const struct target *target, const char *name, struct refusal *why)
{
    const struct map *map = target_listed_map(target);
    if (target->definitions->sources.presets_file)
        return refuse_about(why, REFUSAL_UNSUPPORTED, name,
                            "PAPI_CSV_EVENT_FILE does not define it");
    if (!map && !target_has_pmu(target))
        return refuse_about(why, REFUSAL_UNSUPPORTED, name,
                            "this host has no PMU, and so no presets") ||
               advise(why, "pmumap doctor gives the remedy");
    return refuse_about(why, REFUSAL_UNSUPPORTED, name, "no events of the %s measure it",
                        map ? map->title : "host's processor") ||
           advise(why, "pmumap list --presets shows those there are");
}

static bool cpus_are_within(const struct target *target, unsigned pmus, pid_t task, int cpu)
{
    cpu_set_t used, both;
    CPU_ZERO(&used);
    if (cpu >= 0)
        CPU_SET((size_t)cpu, &used);
    else if (sched_getaffinity(task, sizeof used, &used) != 0)
        return false;
    for (size_t i = 0; i < target->pmu_count; i++) {
        CPU_AND(&both, &used, &target->pmus[i].cpus);
        if (!(pmus >> i & 1) && CPU_COUNT(&both) > 0)
            return false;
    }
    return true;
}

bool definition_holds(const struct target *target, const struct definition *definition, pid_t task,
                      int cpu, struct refusal *why)
{
    const bool is_host = target_is_host(target);
    if (definition->vector_granules && is_host &&
        definition->vector_granules != thread_vector_granules())
        return why &&
               refuse_clause(
                   why, REFUSAL_UNSUPPORTED, definition->name,
                   "the thread has another vector length than its FLOPs were weighted for; set "
                   "the length before PAPI_library_init");
    if (!definition->pmus || (is_host && cpus_are_within(target, definition->pmus, task, cpu)))
        return true;
    if (!why)
        return false;
    const struct model *kind = target->map->kinds[__builtin_ctz(definition->pmus)];
    if (!is_host)
        return refuse_about(why, REFUSAL_UNSUPPORTED, definition->name,
                            "not every kind of core counts it, so it needs a thread that is bound "
                            "to those of %s",
                            kind->pmu) ||
               advise(why, "for such a thread, ask about --cpu %s", kind->name);
    char cpus[256] = "";
    host_file_text(cpus, sizeof cpus, PMU_DIRECTORY "/%s/cpus", kind->pmu);
    return refuse_about(why, REFUSAL_UNSUPPORTED, definition->name,
                        "not every kind of core counts it") ||
           advise(why, "bind the thread to those of %s, as with taskset -c %s", kind->pmu, cpus);
}

const struct definition *definitions_get(const struct target *target, size_t place,
                                         struct refusal *why)
{
    const struct definition *definition = target->definitions->entries[place];
    if (!definition)
        absence_explain(target, target->definitions->names[place], why);
    else if (definition->missing)
        refuse_clause(why, REFUSAL_UNSUPPORTED, definition->name, definition->missing);
    else if (definition_holds(target, definition, 0, -1, why))
        return definition;
    return NULL;
}

bool definitions_store(struct definitions *definitions, const struct definition *definition,
                       const struct formula_stack *stack, struct refusal *why)
{
    const struct definition_sources *sources = &definitions->sources;
    const int found = definitions_find(definitions, definition->name);
    const size_t place = found == NOT_DEFINED ? definitions->count : (size_t)found;
    if (place == sources->preset_count + sources->max_user_events)
        return refuse(why, REFUSAL_TOO_MANY, "PAPI holds at most %zu events of the user's",
                      sources->max_user_events);

    struct {
        struct definition definition;
        struct formula nodes[];
    } *copy = malloc(sizeof *copy + stack->length * sizeof *stack->nodes);
    if (!copy || definitions->texts.out_of_memory) {
        free(copy);
        return refuse_about(why, REFUSAL_NO_MEMORY, definition->name, "out of memory");
    }
    if (found == NOT_DEFINED)
        definitions_append(definitions, definition->name);
    struct definition *own = &copy->definition;
    *own = *definition;
    own->name = definitions->names[place];
    if (own->term_count > 0) {
        memcpy(copy->nodes, stack->nodes, stack->length * sizeof *stack->nodes);
        own->formula = &copy->nodes[stack->length - 1];
        own->is_sum = formula_weights(own->formula, own->term_count, own->weights);
    }
    free(definitions->entries[place]);
    definitions->entries[place] = own;
    return true;
}

/* Porting */

enum likeness {
    UNLIKE,
    OTHER_MASKS,
    ONE_TERM,
    WHOLE_PRESET,
};

static enum likeness likeness_of(const struct target *old, const struct definition *preset,
                                 const struct event *event)
{
    enum likeness best = UNLIKE;
    size_t counting = 0;
    for (size_t i = 0; i < preset->term_count; i++) {
        struct event term;
        struct refusal unheard;
        if ((preset->is_sum && preset->weights[i] == 0) ||
            !catalog_resolve(old, preset->terms[i], &term, &unheard))
            continue;
        counting++;
        best = best == UNLIKE && term.index == event->index ? OTHER_MASKS : best;
        for (unsigned n = 0; n < term.alternative_count; n++)
            best = term.alternatives[n].code == event->config ? ONE_TERM : best;
    }
    return best == ONE_TERM && counting == 1 ? WHOLE_PRESET : best;
}

void successor_advise(const struct target *target, const struct event *event, struct refusal *why)
{
    static const char *const relations[] = {
        [OTHER_MASKS] = ", with other masks,", [ONE_TERM] = " a term of", [WHOLE_PRESET] = ""};
    struct target old = {.registry = target->registry, .map = event->map, .chosen = true};
    if (!target->definitions || !(old.definitions = calloc(1, sizeof *old.definitions)))
        return;
    const struct definitions *ours = definitions_of(target);
    struct definition_sources sources = ours->sources;
    sources.presets_file = sources.events_file = NULL;
    definitions_load(&old, &sources, &(struct refusal){0});
    enum likeness best = UNLIKE;
    char names[64] = "";
    for (size_t i = 0; i < sources.preset_count; i++) {
        const struct definition *preset = old.definitions->entries[i];
        const bool is_on_both = preset && ours->entries[i] && !ours->entries[i]->missing;
        const enum likeness own = is_on_both ? likeness_of(&old, preset, event) : UNLIKE;
        if (own > best)
            *names = '\0';
        if (own >= best && own != UNLIKE && strlen(names) < sizeof names / 2)
            text_join(names, sizeof names, " or ", preset->name);
        best = own > best ? own : best;
    }
    if (best != UNLIKE)
        text_append(why->reason, sizeof why->reason, ". There it is%s %s, which you can count here",
                    relations[best], names);
    definitions_free(old.definitions);
    free(old.definitions);
}
