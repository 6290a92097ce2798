/* The planner: its plans are valid and complete, and as short as an exhaustive search finds. */
#include <string.h>

#include "ctests/support/presets.h"
#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "lib/schedule/planner.h"
#include "native_maps/registry.h"

enum {
    MOST_EVENTS = 1200,
    BRUTE_FORCE_ITEMS = 11,
};

static uint64_t seed;
static struct target target = {.registry = &registry};
static struct event events[MOST_EVENTS];
static size_t event_count;
static const struct event *terms[MOST_EVENTS][DEFINITION_MAX_TERMS];
static struct plan_item items[MOST_EVENTS];
static struct plan_request request;
static struct plan plan;
static struct refusal why;

static void request_begin(const char *processor)
{
    target = (struct target){.registry = &registry, .chosen = true, .offline = true};
    target.map = processor ? registry_choose(&registry, processor, &(struct refusal){0}) : NULL;
    event_count = 0;
    request = (struct plan_request){.target = &target, .items = items};
}

/* Whether those of the first `placed` items that are in this run fit together. */
static bool run_fits(const size_t *run_of, size_t placed, size_t run)
{
    const struct event *members[MOST_EVENTS];
    struct event_list list = {.events = members, .cpu_wide = request.cpu_wide};
    bool taken[MOST_EVENTS] = {false};
    for (size_t i = 0; i < placed; i++) {
        for (size_t n = 0; run_of[i] == run && n < items[i].count; n++) {
            if (!taken[items[i].events[n] - events])
                members[list.count++] = items[i].events[n];
            taken[items[i].events[n] - events] = true;
        }
    }
    return list.count <= SET_MAX_EVENTS && schedule_fit(&target, &list, NULL);
}

static bool lacks_companion(const struct event *const *own, size_t count)
{
    return !companions_check(&(struct event_list){own, count, false}, &why);
}

/* Keeps the item only if it fits by itself, as the planner requires. */
static void item_add(const struct event *const *own, size_t count)
{
    const size_t place = request.item_count;
    memcpy(terms[place], own, count * sizeof(const struct event *));
    items[place] = (struct plan_item){terms[place], count};
    static size_t run_of[MOST_EVENTS];
    run_of[place] = 1;
    request.item_count += run_fits(run_of, place + 1, 1);
    run_of[place] = 0;
}

static const struct event *event_named(const char *name)
{
    struct event *event = &events[event_count];
    if (!catalog_resolve(&target, name, event, &why) || event->unavailable)
        return NULL;
    for (size_t i = 0; i < event_count; i++)
        if (strcmp(events[i].name, event->name) == 0)
            return &events[i];
    return &events[event_count++];
}

static void native_add(const char *name)
{
    const struct event *event = event_named(name);
    if (event)
        item_add(&event, 1);
}

static void lone_native_add(const char *name)
{
    const struct event *event = event_named(name);
    if (event && !lacks_companion(&event, 1))
        item_add(&event, 1);
}

static void preset_add(const struct definition *preset)
{
    const struct event *own[DEFINITION_MAX_TERMS];
    for (size_t i = 0; i < preset->term_count; i++) {
        own[i] = event_named(preset->terms[i]);
        if (!own[i])
            return;
    }
    item_add(own, preset->term_count);
}

static void real_items_draw(const struct map *map, size_t count)
{
    request_begin(map->name);
    request.cpu_wide = random_below(&seed, 4) == 0;
    const size_t presets_in_four = random_below(&seed, 5);
    while (request.item_count < count) {
        if (random_below(&seed, 4) < presets_in_four)
            preset_add(
                presets_of(&target)->entries[random_below(&seed, presets_of(&target)->count)]);
        else
            lone_native_add(map->events[random_below(&seed, map->event_count)].key.name);
    }
}

/* Few counters and much sharing, which leads a greedy packing astray. */
static void made_up_items_draw(size_t count)
{
    static const struct shared_register registers[] = {
        {"A", false, 0}, {"B", false, 0}, {"C", true, 0}};
    static const char counter_names[][COUNTER_NAME_SIZE] = {"0", "1", "2", "3"};
    static const struct family family = {.counter_names = counter_names, .registers = registers};
    static const struct map map = {.family = &family};
    request_begin(NULL);
    for (; event_count < count + 3; event_count++) {
        events[event_count] = (struct event){.map = &map};
        struct alternative *alternative =
            event_add_alternative(&events[event_count], 0, 1 + random_below(&seed, 15));
        alternative->paired = alternative->counters < 8 && random_below(&seed, 3) == 0;
        if (random_below(&seed, 2))
            alternative_set_register(alternative, random_below(&seed, LENGTH_OF(registers)),
                                     random_below(&seed, 2));
    }
    while (request.item_count < count) {
        const struct event *own[3];
        for (size_t i = 0; i < LENGTH_OF(own); i++)
            own[i] = &events[random_below(&seed, event_count)];
        item_add(own, 1 + random_below(&seed, LENGTH_OF(own)));
    }
}

static void expect_valid_plan(void)
{
    CU_ASSERT_FATAL(plan_make(&request, &plan, &why));
    size_t runs_seen = 0;
    for (size_t i = 0; i < request.item_count; i++) {
        EXPECT(plan.run_of[i] <= runs_seen, "item %zu skips to run %zu", i, plan.run_of[i]);
        runs_seen += plan.run_of[i] == runs_seen;
    }
    EXPECT_EQUAL(plan.run_count, runs_seen);
    for (size_t run = 0; run < plan.run_count; run++)
        EXPECT(run_fits(plan.run_of, request.item_count, run), "run %zu does not fit", run);
    EXPECT(plan.lower_bound <= plan.run_count, "the bound %zu is too high", plan.lower_bound);
}

/* Bit n of `chosen` stands for item n. */
static bool items_fit(unsigned chosen)
{
    size_t run_of[BRUTE_FORCE_ITEMS];
    for (size_t i = 0; i < request.item_count; i++)
        run_of[i] = chosen >> i & 1;
    return run_fits(run_of, request.item_count, 1);
}

/* Tries every way to deal the parts into runs. Parts and runs are sets of items, as bits. */
static size_t fewest_runs(const unsigned *parts, size_t left, unsigned *runs, size_t used,
                          size_t best)
{
    if (left == 0)
        return used;
    for (size_t run = 0; run <= used && used + (run == used) < best; run++) {
        const unsigned before = runs[run];
        runs[run] |= *parts;
        if (items_fit(runs[run]))
            best = fewest_runs(parts + 1, left - 1, runs, used + (run == used), best);
        runs[run] = before;
    }
    return best;
}

static void expect_optimal_plan(void)
{
    expect_valid_plan();
    unsigned parts[BRUTE_FORCE_ITEMS], runs[BRUTE_FORCE_ITEMS + 1] = {0};
    for (size_t i = 0; i < request.item_count; i++)
        parts[i] = 1U << i;
    EXPECT_EQUAL(plan.run_count, fewest_runs(parts, request.item_count, runs, 0, SIZE_MAX));
    EXPECT_EQUAL(plan.lower_bound, plan.run_count);
}

static void small_plans_equal_brute_force(void)
{
    seed = 1;
    for (size_t turn = 0; turn < 300; turn++) {
        made_up_items_draw(1 + turn % BRUTE_FORCE_ITEMS);
        expect_optimal_plan();
    }
    for (size_t n = 0; map_is_whole(registry_map(&registry, n)); n++) {
        for (size_t turn = 0; turn < 66; turn++) {
            real_items_draw(registry_map(&registry, n), 1 + turn % BRUTE_FORCE_ITEMS);
            expect_optimal_plan();
        }
    }
}

static void small_plans_of_thin_maps_equal_brute_force(void)
{
    seed = 5;
    const struct map *map;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++) {
        for (size_t count = 4; !map_is_whole(map) && count <= 9; count++) {
            real_items_draw(map, count);
            expect_optimal_plan();
        }
    }
}

static void plans_are_valid_at_any_size_and_proven_up_to_twenty(void)
{
    seed = 2;
    static const size_t sizes[] = {0, 14, 17, 20, 21, 60};
    for (size_t n = 0; map_is_whole(registry_map(&registry, n)); n++) {
        for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
            real_items_draw(registry_map(&registry, n), sizes[i]);
            expect_valid_plan();
            if (sizes[i] <= 20)
                EXPECT_EQUAL(plan.lower_bound, plan.run_count);
        }
    }
}

static void expect_whole_map_in(const char *processor, size_t runs)
{
    request_begin(processor);
    for (size_t i = 0; i < target.map->event_count; i++)
        native_add(target.map->events[i].key.name);
    expect_valid_plan();
    EXPECT_EQUAL(plan.run_count, runs);
    EXPECT_EQUAL(plan.lower_bound, runs);
}

static void whole_maps_take_the_fewest_runs(void)
{
    expect_whole_map_in("itanium", 58); /* 230 events on four counters */
    expect_whole_map_in("power8", 239); /* 955 on four, and four more on PMC5 and PMC6 */
}

static void presets_stay_whole_and_share_their_events(void)
{
    request_begin("itanium");
    preset_add(preset_find(&target, "PAPI_FP_OPS"));
    native_add("FP_OPS_RETIRED_HI");
    native_add("FP_OPS_RETIRED_LO");
    native_add("CPU_CYCLES");
    native_add("L2_MISSES");
    expect_valid_plan();
    EXPECT_EQUAL(request.item_count, 5);
    EXPECT_EQUAL(plan.run_count, 1);

    /* Four presets of three events would fill three runs, if they could be split. */
    request_begin("itanium");
    for (size_t i = 0; request.item_count < 4; i += 3) {
        const struct event *own[3];
        for (size_t n = 0; n < LENGTH_OF(own); n++)
            own[n] = event_named(target.map->events[i + n].key.name);
        item_add(own, LENGTH_OF(own));
    }
    expect_valid_plan();
    EXPECT_EQUAL(plan.run_count, 4);
}

static bool kernel_takes_three(const size_t *run, size_t count, void *calls, struct refusal *reason)
{
    (void)run;
    ++*(size_t *)calls;
    return count <= 3 || refuse(reason, REFUSAL_CONFLICT, "the kernel takes three");
}

static void events_without_rules_are_left_to_the_kernel(void)
{
    request_begin(NULL);
    for (; event_count <= SET_MAX_EVENTS; event_count++) {
        events[event_count] = (struct event){0};
        item_add(&(const struct event *){&events[event_count]}, 1);
    }
    expect_valid_plan();
    EXPECT_EQUAL(plan.run_count, 2);

    size_t calls = 0;
    request.confirm = kernel_takes_three;
    request.context = &calls;
    request.item_count = 20;
    expect_valid_plan();
    EXPECT_EQUAL(plan.run_count, 7);
    EXPECT(calls < 11000, "the kernel was asked %zu times", calls);
}

/* Two rings, of 5 and 15 items. An item conflicts with its neighbours and with the other ring. */
static bool rings_allow(const size_t *run, size_t count, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++) {
            const size_t ring = run[i] < 5 ? 5 : 15;
            if ((run[i] < 5) != (run[j] < 5) || (run[i] + 1) % ring == run[j] % ring)
                return false;
        }
    }
    return true;
}

/* The search seldom leaves the exact step anything to mend, so it gets the worst plan here. */
static void the_exact_step_mends_any_plan(void)
{
    static struct packing packing = {.run_count = 20};
    struct partition partition = {20, rings_allow, NULL, 8 << 20, &packing};
    CU_ASSERT_FATAL(partition_solve(&partition));
    EXPECT_EQUAL(packing.run_count, 6); /* an odd ring takes three */
    EXPECT_EQUAL(packing.lower_bound, 6);
    for (size_t i = 0; i < 20; i++) {
        EXPECT(packing.run_of[i] < 6, "item %zu is in no run", i);
        for (size_t j = 0; j < i; j++)
            if (packing.run_of[i] == packing.run_of[j])
                CU_ASSERT(rings_allow((size_t[]){i, j}, 2, NULL));
    }

    packing = (struct packing){.run_count = 20};
    partition.questions_left = 10;
    CU_ASSERT_FATAL(partition_solve(&partition));
    EXPECT_EQUAL(packing.lower_bound, 0);
}

/* Groups, the events of every run, and companions. */

static bool run_holds(size_t run, const size_t *wanted, size_t count)
{
    size_t present[SET_MAX_EVENTS], found = 0;
    for (size_t i = plan_run_items(&plan, request.item_count, run, present); i-- > 0;)
        for (size_t n = 0; n < count; n++)
            found += present[i] == wanted[n];
    return found == count;
}

static bool some_run_holds(const size_t *wanted, size_t count)
{
    bool held = false;
    for (size_t run = 0; run < plan.run_count; run++)
        held |= run_holds(run, wanted, count);
    return held;
}

static unsigned group_draw(struct plan_group *group, size_t *places, size_t count)
{
    unsigned chosen = 0;
    for (size_t i = 0; i < count; i++) {
        places[i] = random_below(&seed, request.item_count);
        chosen |= 1U << places[i];
    }
    *group = (struct plan_group){places, count};
    return chosen;
}

static void expect_groups_and_every_run_complete(void)
{
    for (size_t run = 0; run < plan.run_count; run++) {
        size_t present[SET_MAX_EVENTS];
        unsigned chosen = 0;
        for (size_t i = plan_run_items(&plan, request.item_count, run, present); i-- > 0;)
            chosen |= 1U << present[i];
        CU_ASSERT(items_fit(chosen) && run_holds(run, request.every.items, request.every.count));
    }
    for (size_t i = 0; i < request.group_count; i++)
        CU_ASSERT(some_run_holds(request.groups[i].items, request.groups[i].count));
    for (size_t i = 0; i < request.item_count; i++)
        CU_ASSERT(run_holds(plan.run_of[i], &i, 1));
}

static void plans_with_groups_equal_brute_force(void)
{
    enum {
        GROUPS = 3,
        TURNS = 400
    };
    seed = 3;
    int made = 0;
    for (size_t turn = 0; turn < TURNS; turn++) {
        if (turn % 4 == 0)
            made_up_items_draw(1 + turn / 4 % 8);
        else
            real_items_draw(registry_map(&registry, turn % 4 - 1), 1 + turn / 4 % 8);
        static size_t places[GROUPS + 1][2];
        static struct plan_group groups[GROUPS];
        unsigned parts[GROUPS + BRUTE_FORCE_ITEMS], runs[GROUPS + BRUTE_FORCE_ITEMS + 1];
        unsigned covered = group_draw(&request.every, places[GROUPS], random_below(&seed, 2));
        for (size_t i = 0; i < LENGTH_OF(runs); i++)
            runs[i] = covered;
        request.groups = groups;
        size_t count = 0;
        for (request.group_count = random_below(&seed, GROUPS + 1); count < request.group_count;
             count++)
            covered |= parts[count] = group_draw(&groups[count], places[count], 2);
        for (size_t i = 0; i < request.item_count; i++)
            if (!(covered >> i & 1))
                parts[count++] = 1U << i;

        const size_t fewest = fewest_runs(parts, count, runs, 0, SIZE_MAX);
        if (!EXPECT_EQUAL(plan_make(&request, &plan, &why), fewest != SIZE_MAX) ||
            fewest == SIZE_MAX)
            continue;
        made++;
        EXPECT_EQUAL(plan.run_count, fewest ? fewest : 1);
        EXPECT_EQUAL(plan.lower_bound, plan.run_count);
        expect_groups_and_every_run_complete();
    }
    EXPECT(made > TURNS / 4 && made < TURNS - TURNS / 10, "%d plans were made", made);
}

static void names_add(const char *processor, const char *names)
{
    request_begin(processor);
    char copy[512];
    text_copy(copy, sizeof copy, names);
    for (const char *name = strtok(copy, " "); name; name = strtok(NULL, " "))
        native_add(name);
}

static void a_marker_stays_with_its_counter(void)
{
    names_add("p4", "X87_FP_UOP:TAG0 BRANCH_RETIRED SCALAR_DP_UOP:TAG1 EXECUTION_EVENT:NBOGUS0 "
                    "EXECUTION_EVENT:NBOGUS1 UOP_TYPE:TAGLOADS FRONT_END_EVENT UOP_TYPE:TAGSTORES");
    CU_ASSERT_FATAL(plan_make(&request, &plan, &why));
    EXPECT_EQUAL(plan.run_count, 5);
    static const size_t pairs[][2] = {{0, 3}, {2, 4}, {5, 6}, {6, 7}};
    for (size_t i = 0; i < LENGTH_OF(pairs); i++)
        EXPECT(some_run_holds(pairs[i], 2), "pair %zu is split", i);

    names_add("p4", "BRANCH_RETIRED FRONT_END_EVENT");
    CU_ASSERT(!plan_make(&request, &plan, &why));
    EXPECT_TEXT(why.reason, "FRONT_END_EVENT: it counts only the uops that UOP_TYPE marks");
}

static void left_out_count(size_t item, const struct refusal *reason, void *count)
{
    EXPECT_TEXT(reason->reason, items[item].events[0]->name);
    ++*(size_t *)count;
}

static void every_run_of_a_pentium_4_may_start(void)
{
    static const char *const special[] = {
        "FRONT_END_EVENT",         "UOP_TYPE",           "UOP_TYPE:TAGLOADS",
        "EXECUTION_EVENT:NBOGUS1", "X87_FP_UOP:TAG1",    "REPLAY_EVENT:SP_LD_RET",
        "LOAD_PORT_REPLAY",        "IOQ_ACTIVE_ENTRIES", "IOQ_ALLOCATION"};
    seed = 4;
    for (size_t turn = 0; turn < 100; turn++) {
        real_items_draw(registry_find(&registry, "p4"), turn % 20);
        for (size_t i = 0; i < 6; i++)
            native_add(special[random_below(&seed, LENGTH_OF(special))]);
        size_t left_out = 0;
        request.leave_out = left_out_count;
        request.context = &left_out;
        CU_ASSERT_FATAL(plan_make(&request, &plan, &why));
        for (size_t run = 0; run < plan.run_count; run++) {
            size_t present[SET_MAX_EVENTS];
            const struct event *members[SET_MAX_EVENTS];
            struct event_list list = {members, 0, request.cpu_wide};
            for (size_t i = plan_run_items(&plan, request.item_count, run, present); i-- > 0;)
                plan_gather(&items[present[i]], members, &list.count);
            EXPECT(conflict_check(&target, &list, CONFLICT_REMEDY, &why) &&
                       companions_check(&list, &why),
                   "%s", why.reason);
        }
        for (size_t i = 0; i < request.item_count; i++)
            left_out -= plan.run_of[i] == PLAN_NO_RUN;
        EXPECT_EQUAL(left_out, 0);
    }
}

SUITE(TEST(plans_with_groups_equal_brute_force), TEST(a_marker_stays_with_its_counter),
      TEST(every_run_of_a_pentium_4_may_start), TEST(small_plans_equal_brute_force),
      TEST(small_plans_of_thin_maps_equal_brute_force),
      TEST(plans_are_valid_at_any_size_and_proven_up_to_twenty),
      TEST(whole_maps_take_the_fewest_runs), TEST(presets_stay_whole_and_share_their_events),
      TEST(events_without_rules_are_left_to_the_kernel), TEST(the_exact_step_mends_any_plan))
