/* The scheduler and the conflict finder against an exhaustive search, on made-up maps and real
 * ones.
 */
#include <string.h>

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
};

static uint64_t seed;
static struct target target = {.registry = &registry};
static struct event events[MOST_EVENTS];
static const struct event *members[MOST_EVENTS];
static struct event_list list = {.events = members};

/* The oracle. It compares the chosen ways pair by pair, and keeps no state of its own. */

static bool alternatives_agree(const struct map *map, const struct alternative *one,
                               const struct alternative *other)
{
    for (const struct register_setting *a = one->settings; a < one->settings + one->setting_count;
         a++)
        for (const struct register_setting *b = other->settings;
             b < other->settings + other->setting_count; b++)
            if (a->shared_register == b->shared_register &&
                (map->registers[a->shared_register].exclusive || a->value != b->value))
                return false;
    return true;
}

/* Whether event n may stand where it is placed, given those before it. */
static bool placement_legal(const struct event_list *set, const struct placement *placed, size_t n)
{
    const struct event *event = set->events[n];
    if (event->alternative_count == 0 || placed[n].counter == NO_COUNTER)
        return event->alternative_count == 0 && placed[n].counter == NO_COUNTER;
    const struct alternative *alternative = &event->alternatives[placed[n].alternative];
    const uint32_t counter = UINT32_C(1) << placed[n].counter;
    if (placed[n].alternative >= event->alternative_count || !(alternative->counters & counter) ||
        (alternative->per_task_only && set->cpu_wide))
        return false;

    const struct reservation *held = event->map->reserved ? event->map->reserved(&target) : NULL;
    if (held && ((held->alternative.counters & counter) ||
                 !alternatives_agree(event->map, alternative, &held->alternative)))
        return false;
    for (size_t i = 0; i < n; i++)
        if (placed[i].counter != NO_COUNTER &&
            (placed[i].counter == placed[n].counter ||
             !alternatives_agree(event->map, alternative,
                                 &set->events[i]->alternatives[placed[i].alternative])))
            return false;
    return true;
}

static bool oracle_places(const struct event_list *set, struct placement *placed, size_t n)
{
    if (n == set->count)
        return true;
    const struct event *event = set->events[n];
    placed[n] = (struct placement){NO_COUNTER, 0};
    if (event->alternative_count == 0)
        return oracle_places(set, placed, n + 1);
    for (unsigned alternative = 0; alternative < event->alternative_count; alternative++) {
        for (uint32_t left = event->alternatives[alternative].counters; left; left &= left - 1) {
            placed[n] = (struct placement){__builtin_ctz(left), alternative};
            if (placement_legal(set, placed, n) && oracle_places(set, placed, n + 1))
                return true;
        }
    }
    return false;
}

/* Bit n of `chosen` stands for event n of the list. */
static bool oracle_fits(unsigned chosen)
{
    const struct event *subset[MOST_EVENTS];
    struct event_list set = {subset, 0, list.cpu_wide};
    for (size_t i = 0; i < list.count; i++)
        if (chosen >> i & 1)
            subset[set.count++] = members[i];
    struct placement placed[MOST_EVENTS];
    return oracle_places(&set, placed, 0);
}

/* The properties. */

static void expect_smallest_conflict(void)
{
    struct conflict conflict;
    struct refusal why;
    conflict_find(&target, &list, &conflict, &why);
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
            EXPECT(oracle_fits(subset), "%#x is a smaller clash than: %s", subset, why.reason);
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
            EXPECT(placement_legal(&list, placed, i), "%s is misplaced", members[i]->name);
    }
    if (!fits)
        expect_smallest_conflict();
    return fits;
}

static void expect_random_sets(int sets, void (*event_draw)(struct event *event))
{
    int fitting = 0;
    for (int set = 0; set < sets; set++) {
        list.count = 1 + random_below(&seed, MOST_EVENTS);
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

/* A made-up processor, whose watchdog holds counter A and sets the mode to 0. */

enum {
    MODE,
    FILTER,
    PORT,
    REGISTER_COUNT,
    COUNTER_COUNT = 6,
};

static const struct reservation *made_up_reserved(const struct target *host)
{
    static const struct reservation watchdog = {
        "the watchdog",
        "turn it off",
        {.counters = 1, .setting_count = 1, .settings = {{MODE, 0}}}};
    return host->watchdog ? &watchdog : NULL;
}

static const struct map made_up_map = {
    .counter_names = (const char *const[COUNTER_COUNT]){"A", "B", "C", "D", "E", "F"},
    .registers = (const struct shared_register[REGISTER_COUNT]){{"the mode", false},
                                                                {"the filter", false},
                                                                {"the port", true}},
    .reserved = made_up_reserved,
};

static void made_up_begin(struct event *event)
{
    *event = (struct event){.map = &made_up_map};
    text_append(event->name, sizeof event->name, "event%d", (int)(event - events));
}

/* Some get no ways, like a software event. As in the real maps, the first way is for any use. */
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
        for (unsigned shared = 0; shared < REGISTER_COUNT; shared++)
            if (random_below(&seed, 3) == 0)
                alternative_set_register(alternative, shared, random_below(&seed, 3));
    }
}

static void made_up_sets_get_the_oracles_verdict(void)
{
    seed = 1;
    target = (struct target){.watchdog = false};
    expect_random_sets(MADE_UP_SETS, made_up_draw);
}

static void so_they_do_beside_a_reservation(void)
{
    seed = 2;
    target = (struct target){.watchdog = true};
    expect_random_sets(MADE_UP_SETS, made_up_draw);
}

static void real_draw(struct event *event)
{
    const char *name = target.map->events[random_below(&seed, target.map->event_count)].name;
    struct refusal why;
    EXPECT(catalog_resolve(&target, name, event, &why), "%s", why.reason);
}

static void real_sets_get_the_oracles_verdict(void)
{
    seed = 3;
    for (const struct map *const *map = registry.maps; *map; map++) {
        target = (struct target){.registry = &registry, .map = *map, .chosen = true};
        expect_random_sets(REAL_SETS, real_draw);
    }
}

/* The reasons, word for word. */

static void list_begin(bool watchdog)
{
    target = (struct target){.watchdog = watchdog};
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
    if (EXPECT(!conflict_check(&target, &list, &why), "no clash, in place of: %s", reason))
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

static void a_reason_names_a_reservation_only_if_it_matters(void)
{
    list_begin(true);
    alternative_set_register(list_add(0x2), MODE, 1);
    expect_reason("event0 needs the mode, where the watchdog is in the way; turn it off");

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

SUITE(TEST(made_up_sets_get_the_oracles_verdict), TEST(so_they_do_beside_a_reservation),
      TEST(real_sets_get_the_oracles_verdict), TEST(a_reason_names_the_counters),
      TEST(a_reason_names_only_the_register_at_fault),
      TEST(a_reason_names_a_reservation_only_if_it_matters),
      TEST(a_long_list_is_searched_to_its_end))
