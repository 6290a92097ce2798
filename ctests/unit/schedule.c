/* The scheduler and the conflict finder against an exhaustive search, on made-up and real maps. */
#include <string.h>

#include "ctests/support/presets.h"
#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "native_maps/registry.h"

enum {
    MOST_EVENTS = 8,
    MADE_UP_SETS = 4000,
    REAL_SETS = 1500,
    THIN_SETS = 400,
};

static uint64_t seed;
static struct target target = {.registry = &registry};
static struct event events[MOST_EVENTS];
static const struct event *members[MOST_EVENTS];
static struct event_list list = {.events = members};

/* The oracle tries every alternative on every counter, for one PMU at a time. */

struct choice {
    const struct alternative *alternative;
    uint32_t counters;
};

struct trial {
    const struct map *map;
    size_t pmu;
    bool cpu_wide;
    size_t count;
    struct event members[MOST_EVENTS + 2];
    struct choice choices[MOST_EVENTS + 2];
};

static const struct register_setting *setting_of(const struct choice *choice, unsigned number)
{
    for (unsigned i = 0; i < choice->alternative->setting_count; i++)
        if (choice->alternative->settings[i].shared_register == number)
            return &choice->alternative->settings[i];
    return NULL;
}

static unsigned registers_needed(const struct trial *trial, size_t last, unsigned number)
{
    unsigned needed = 0;
    for (size_t i = 0; i <= last; i++) {
        const struct register_setting *own = setting_of(&trial->choices[i], number);
        bool is_new = own != NULL;
        for (size_t j = 0; is_new && !trial->map->family->registers[number].exclusive && j < i;
             j++) {
            const struct register_setting *other = setting_of(&trial->choices[j], number);
            is_new = !other || other->value != own->value;
        }
        needed += is_new;
    }
    return needed;
}

/* Whether member n may stand where it is placed, given those before it. */
static bool choice_legal(const struct trial *trial, size_t n)
{
    const struct alternative *alternative = trial->choices[n].alternative;
    bool legal = alternative->pmu == trial->pmu && !(alternative->per_task_only && trial->cpu_wide);
    for (size_t i = 0; i < n; i++)
        legal &= !(trial->choices[i].counters & trial->choices[n].counters);
    for (unsigned i = 0; legal && i < alternative->setting_count; i++) {
        const unsigned number = alternative->settings[i].shared_register;
        legal =
            registers_needed(trial, n, number) <= 1 + trial->map->family->registers[number].spares;
    }
    return legal;
}

static bool oracle_places(struct trial *trial, size_t n)
{
    if (n == trial->count)
        return true;
    for (unsigned i = 0; i < trial->members[n].alternative_count; i++) {
        const struct alternative *alternative = &trial->members[n].alternatives[i];
        for (uint32_t left = alternative->counters; left; left &= left - 1) {
            trial->choices[n] =
                (struct choice){alternative, (left & -left) * (alternative->paired ? 3 : 1)};
            if (choice_legal(trial, n) && oracle_places(trial, n + 1))
                return true;
        }
    }
    return false;
}

static void trial_add(struct trial *trial, struct alternative alternative)
{
    alternative.pmu = (uint8_t)trial->pmu;
    trial->members[trial->count].alternative_count = 1;
    trial->members[trial->count++].alternatives[0] = alternative;
}

/* With `placed`, an event that was placed on this PMU may stand only there. */
static bool oracle_fits_on(const struct event_list *set, const struct placement *placed, size_t pmu)
{
    static struct trial trial;
    trial.pmu = pmu;
    trial.cpu_wide = set->cpu_wide;
    trial.count = 0;
    uint32_t leader_counters = 0, roles = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct event *event = set->events[i];
        bool is_here = false;
        for (unsigned n = 0; n < event->alternative_count; n++)
            is_here |= event->alternatives[n].pmu == pmu;
        roles |= event->roles;
        if (!is_here)
            continue;
        trial.map = event->map;
        leader_counters |= event->leader_counters;
        if (placed && event->alternatives[placed[i].alternative].pmu == pmu) {
            struct alternative only = event->alternatives[placed[i].alternative];
            only.counters &= placed[i].counter < 0 ? 0 : UINT32_C(1) << placed[i].counter;
            trial_add(&trial, only);
        } else {
            trial.members[trial.count++] = *event;
        }
    }
    if (leader_counters && !roles)
        trial_add(&trial, (struct alternative){.counters = leader_counters});
    struct alternative watchdog;
    if (trial.count && map_watchdog(&target, trial.map, pmu, &watchdog))
        trial_add(&trial, watchdog);
    return oracle_places(&trial, 0);
}

static bool oracle_allows(const struct event_list *set, const struct placement *placed)
{
    return oracle_fits_on(set, placed, 0) && oracle_fits_on(set, placed, 1);
}

/* Bit n of `chosen` stands for event n of the list. */
static bool oracle_fits(unsigned chosen)
{
    const struct event *subset[MOST_EVENTS];
    struct event_list set = {subset, 0, list.cpu_wide};
    for (size_t i = 0; i < list.count; i++)
        if (chosen >> i & 1)
            subset[set.count++] = members[i];
    return oracle_allows(&set, NULL);
}

/* The properties. */

static void expect_smallest_conflict(void)
{
    struct conflict conflict;
    struct refusal why;
    conflict_find(&target, &list, CONFLICT_REMEDY, &conflict, &why);
    EXPECT_EQUAL(why.kind, REFUSAL_CONFLICT);
    EXPECT(conflict.resource[0], "no resource in: %s", why.reason);
    EXPECT_TEXT(why.reason, conflict.resource);

    unsigned chosen = 0;
    for (size_t i = 0; i < conflict.count; i++) {
        EXPECT(i == 0 || conflict.members[i - 1] < conflict.members[i],
               "the members do not ascend");
        EXPECT_TEXT(why.reason, members[conflict.members[i]]->name);
        chosen |= 1U << conflict.members[i];
    }
    EXPECT(!oracle_fits(chosen), "these fit: %s", why.reason);
    for (unsigned subset = 1; subset < 1U << list.count; subset++)
        if ((size_t)__builtin_popcount(subset) + 1 == conflict.count)
            EXPECT(oracle_fits(subset), "%#x is a smaller conflict than: %s", subset, why.reason);
}

static void list_shuffle(void)
{
    for (size_t i = list.count; i > 1; i--) {
        const size_t other = random_below(&seed, i);
        const struct event *event = members[other];
        members[other] = members[i - 1];
        members[i - 1] = event;
    }
}

/* Returns whether the list fits. */
static bool expect_oracle_verdict(void)
{
    const bool fits = oracle_fits(~0U);
    for (int order = 0; order < 3; order++) {
        list_shuffle();
        struct placement placed[MOST_EVENTS];
        if (!EXPECT_EQUAL(schedule_fit(&target, &list, placed), fits))
            return fits;
        for (size_t i = 0; fits && i < list.count; i++)
            EXPECT_EQUAL(placed[i].counter == NO_COUNTER, members[i]->alternative_count == 0);
        EXPECT(!fits || oracle_allows(&list, placed), "the placement breaks a rule");
    }
    if (!fits)
        expect_smallest_conflict();
    return fits;
}

static void expect_random_sets(int sets, size_t fewest_events,
                               void (*event_draw)(struct event *event))
{
    int fitting = 0;
    for (int set = 0; set < sets; set++) {
        list.count = fewest_events + random_below(&seed, MOST_EVENTS + 1 - fewest_events);
        list.cpu_wide = random_below(&seed, 2);
        for (size_t i = 0; i < list.count; i++) {
            event_draw(&events[i]);
            members[i] = &events[i];
        }
        fitting += expect_oracle_verdict();
    }
    EXPECT(fitting > sets / 10 && fitting < sets - sets / 10,
           "%d of %d sets fit, so one verdict is hardly tested", fitting, sets);
}

/* A made-up processor, whose watchdog takes counter A and sets the mode to 0. */

enum {
    MODE,
    FILTER,
    PORT,
    OFFCORE,
    QUEUE,
    REGISTER_COUNT,
    COUNTER_COUNT = 6,
};

static char counter_names[MAP_MAX_COUNTERS][COUNTER_NAME_SIZE] = {"A", "B", "C", "D", "E", "F"};

static const struct family made_up_family = {
    .counter_names = (const void *)counter_names,
    .registers = (const struct shared_register[REGISTER_COUNT]){{"the mode", false, 0},
                                                                {"the filter", false, 0},
                                                                {"the port", true, 0},
                                                                {"the off-core masks", false, 1},
                                                                {"the queues", true, 1}},
    .watchdog = {.counters = 1, .setting_count = 1, .settings = {{MODE, 0}}},
};
static const struct model made_up_model;
static const struct map made_up_map = {.family = &made_up_family,
                                       .kinds = {&made_up_model, &made_up_model}};

static void made_up_begin(struct event *event)
{
    *event = (struct event){.map = &made_up_map};
    text_append(event->name, sizeof event->name, "event%d", (int)(event - events));
}

/* Some get no alternatives, like a software event. As in the real maps, the first is for any use.
 */
static void made_up_draw(struct event *event)
{
    made_up_begin(event);
    for (size_t alternatives = random_below(&seed, EVENT_MAX_ALTERNATIVES + 1);
         event->alternative_count < alternatives;) {
        uint32_t counters = 0;
        for (size_t draws = 1 + random_below(&seed, 2); draws > 0; draws--)
            counters |= 1U << random_below(&seed, COUNTER_COUNT);
        struct alternative *alternative = event_add_alternative(event, 0, counters);
        alternative->per_task_only = event->alternative_count > 1 && random_below(&seed, 3) == 0;
        for (unsigned shared = 0; shared <= PORT; shared++)
            if (random_below(&seed, 3) == 0)
                alternative_set_register(alternative, shared, random_below(&seed, 3));
    }
}

/* Adds what today's processors have: pairs, spare registers, a second PMU and a leader. */
static void modern_draw(struct event *event)
{
    static const struct companion leader = {1, "it needs its leader"};
    enum {
        LEADER_COUNTERS = 0x30
    };
    made_up_begin(event);
    if (random_below(&seed, 12) == 0) {
        event->roles = leader.roles;
        event_add_alternative(event, 0, LEADER_COUNTERS);
        return;
    }
    const bool follows = random_below(&seed, 6) == 0;
    if (follows) {
        event->companion = &leader;
        event->leader = "the leader";
        event->leader_counters = LEADER_COUNTERS;
    }
    for (size_t left = 1 + random_below(&seed, 3); left > 0; left--) {
        const bool paired = random_below(&seed, 4) == 0;
        const size_t places = random_below(&seed, 2) ? 0x15 : 1 + random_below(&seed, 31);
        struct alternative *alternative = event_add_alternative(
            event, 0, (uint32_t)(paired ? places : 1 + random_below(&seed, 63)));
        alternative->paired = paired;
        alternative->pmu = !follows && random_below(&seed, 3) == 0;
        for (unsigned shared = FILTER; shared < REGISTER_COUNT; shared++)
            if (random_below(&seed, shared < OFFCORE ? 8 : 2) == 0)
                alternative_set_register(alternative, shared, random_below(&seed, 4));
    }
}

static void pairs_spares_hybrids_and_leaders_get_the_oracles_verdict(void)
{
    seed = 4;
    for (int watchdog = false; watchdog <= true; watchdog++) {
        target = (struct target){.map = &made_up_map, .machine.watchdog = watchdog};
        expect_random_sets(MADE_UP_SETS / 2, 1, modern_draw);
    }
}

static void made_up_sets_get_the_oracles_verdict(void)
{
    seed = 1;
    target = (struct target){.map = &made_up_map, .machine.watchdog = false};
    expect_random_sets(MADE_UP_SETS, 1, made_up_draw);
}

static void sets_beside_the_watchdog_get_the_oracles_verdict(void)
{
    seed = 2;
    target = (struct target){.map = &made_up_map, .machine.watchdog = true};
    expect_random_sets(MADE_UP_SETS, 1, made_up_draw);
}

static void expect_resolved(const char *name, struct event *event)
{
    struct refusal why;
    EXPECT(catalog_resolve(&target, name, event, &why), "%s", why.reason);
}

static void native_draw(struct event *event)
{
    expect_resolved(target.map->events[random_below(&seed, target.map->event_count)].key.name,
                    event);
}

/* Many events of a thin map need a mask, which its presets give. */
static void preset_term_draw(struct event *event)
{
    const struct definition *preset;
    do
        preset = presets_of(&target)->entries[random_below(&seed, presets_of(&target)->count)];
    while (preset->term_count == 0);
    expect_resolved(preset->terms[random_below(&seed, preset->term_count)], event);
}

static void real_sets_get_the_oracles_verdict(void)
{
    seed = 3;
    for (const struct family *const *family = registry.families; (*family)->whole; family++) {
        target =
            (struct target){.registry = &registry, .map = family_map(*family, 0), .chosen = true};
        expect_random_sets(REAL_SETS, 1, native_draw);
    }
}

/* One map for each set of rules. Arm has none but the number of its counters. */
static void thin_maps_sets_get_the_oracles_verdict(void)
{
    static const struct {
        const char *name;
        size_t fewest_events; /* more where there are eight counters, so that some sets fail */
    } processors[] = {{"skx", 1},  {"icx", 5},    {"spr", 5},    {"adl", 5},
                      {"zen5", 1}, {"power9", 1}, {"power10", 1}};
    seed = 5;
    for (size_t i = 0; i < LENGTH_OF(processors); i++) {
        target = (struct target){.registry = &registry,
                                 .map = registry_find(&registry, processors[i].name),
                                 .chosen = true,
                                 .offline = true,
                                 .machine.watchdog = true};
        expect_random_sets(THIN_SETS, processors[i].fewest_events, preset_term_draw);
    }
}

/* The reasons, word for word. */

static void list_begin(bool watchdog)
{
    target = (struct target){.map = &made_up_map, .machine.watchdog = watchdog};
    list = (struct event_list){.events = members};
}

static struct alternative *list_add(uint32_t counters)
{
    struct event *event = &events[list.count];
    members[list.count++] = event;
    made_up_begin(event);
    return event_add_alternative(event, 0, counters);
}

static void expect_reason(const char *reason)
{
    struct refusal why;
    if (EXPECT(!conflict_check(&target, &list, CONFLICT_REMEDY, &why),
               "no conflict, in place of: %s", reason))
        EXPECT_TEXT(why.reason, reason);
}

static void a_reason_names_the_counters(void)
{
    list_begin(false);
    list_add(0x6);
    list_add(0x30);
    list_add(0x2);
    list_add(0x4);
    expect_reason("event0, event2 and event3 compete for B, C; ");
}

static void a_reason_names_only_the_register_at_fault(void)
{
    list_begin(false);
    for (uint64_t filter = 0; filter < 2; filter++) {
        struct alternative *alternative = list_add(0x3);
        alternative_set_register(alternative, MODE, 1);
        alternative_set_register(alternative, FILTER, filter);
    }
    expect_reason("event0 and event1 need different values in the filter; ");

    list_begin(false);
    alternative_set_register(list_add(0x1), PORT, 1);
    alternative_set_register(list_add(0x2), PORT, 1);
    expect_reason("event0 and event1 compete for the port; ");
}

static void a_reason_names_the_watchdog_only_if_it_matters(void)
{
    list_begin(true);
    alternative_set_register(list_add(0x2), MODE, 1);
    expect_reason("event0 needs the mode, where the NMI watchdog is in the way; turn it off");

    list_begin(true);
    list_add(0x2);
    list_add(0x2);
    expect_reason("event0 and event1 compete for B; count them in separate runs");
}

/* The smallest conflict lies at the end, behind a larger one and past the most counters there are.
 */
static void a_long_list_is_searched_to_its_end(void)
{
    list_begin(false);
    list_add(0x1f);
    list_add(0x20);
    const struct event *many[4 * MAP_MAX_COUNTERS];
    for (size_t i = 0; i < LENGTH_OF(many); i++)
        many[i] = &events[i + 2 >= LENGTH_OF(many)];
    list = (struct event_list){many, LENGTH_OF(many), false};
    expect_reason("event1 and event1 compete for F; ");
    list_begin(false);
}

/* No search through permutations would come to an end on these. */

static struct event wide_events[MAP_MAX_COUNTERS + 1];
static const struct event *wide_members[MAP_MAX_COUNTERS + 1];

static struct alternative *wide_add(uint32_t counters)
{
    struct event *event = &wide_events[list.count];
    *event = (struct event){.map = &made_up_map, .name = "an_event_with_a_name_of_some_length"};
    list.events = wide_members;
    wide_members[list.count++] = event;
    return event_add_alternative(event, 0, counters);
}

static void expect_conflict_of(size_t size)
{
    struct conflict conflict;
    struct refusal why;
    CU_ASSERT_FATAL(!schedule_fit(&target, &list, NULL));
    conflict_find(&target, &list, CONFLICT_REMEDY, &conflict, &why);
    EXPECT_EQUAL(conflict.count, size);
    EXPECT_TEXT(why.reason, " more compete for A to X; ");
    EXPECT_TEXT(why.reason, "separate runs");
    list.count--;
    CU_ASSERT(schedule_fit(&target, &list, NULL));
}

static void thirty_two_counters_are_judged_and_explained(void)
{
    for (size_t i = COUNTER_COUNT; i < MAP_MAX_COUNTERS; i++)
        strcpy(counter_names[i], "X");
    /* 31 different events on 30 counters, beside one that has the other two. */
    list_begin(false);
    wide_add(0xc0000000);
    for (unsigned i = 0; i < 31; i++)
        wide_add(0x3fffffff & ~(UINT32_C(1) << i));
    expect_conflict_of(31);

    /* Eight events spoil a pair of counters each, so eight pairs fit and nine do not. */
    list_begin(false);
    for (unsigned i = 0; i < 8; i++)
        wide_add(UINT32_C(1) << (16 + 2 * i + i % 2));
    for (unsigned i = 0; i < 9; i++)
        wide_add(0x55555555)->paired = true;
    CU_ASSERT(!schedule_fit(&target, &list, NULL));
    list.count--;
    CU_ASSERT(schedule_fit(&target, &list, NULL));
    list_begin(false);
}

static void a_reason_names_the_crowded_kind_of_core(void)
{
    list_begin(false);
    target = (struct target){.pmu_count = 2, .pmus = {{.name = "big"}, {.name = "little"}}};
    for (size_t i = 0; i < 2; i++) {
        list_add(0x3);
        event_add_alternative(&events[i], 0, 0x4)->pmu = 1;
    }
    expect_reason("event0 and event1 compete for C of little; ");
}

SUITE(TEST(pairs_spares_hybrids_and_leaders_get_the_oracles_verdict),
      TEST(thirty_two_counters_are_judged_and_explained),
      TEST(a_reason_names_the_crowded_kind_of_core), TEST(made_up_sets_get_the_oracles_verdict),
      TEST(sets_beside_the_watchdog_get_the_oracles_verdict),
      TEST(real_sets_get_the_oracles_verdict), TEST(thin_maps_sets_get_the_oracles_verdict),
      TEST(a_reason_names_the_counters), TEST(a_reason_names_only_the_register_at_fault),
      TEST(a_reason_names_the_watchdog_only_if_it_matters),
      TEST(a_long_list_is_searched_to_its_end))
