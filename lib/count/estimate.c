#include "lib/count/estimate.h"

#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 wide;
#else
typedef long double wide;
#endif

#define ONE ((wide)(UINT64_C(1) << 32))

/* Half of the shortest time for which the kernel lets a group run. */
#define SHORTEST_FIRST_TURN (500 * MICROSECONDS)
/* So much running tells the rate, however much time is to be filled. */
#define TELLING_TURN (4 * MILLISECONDS)
/* A rate stands for at most this much running, and loses half its weight in this much waiting. */
#define LONGEST_MEMORY (32 * MILLISECONDS)
#define FADING_TIME (2 * MILLISECONDS)

/* Short intervals may live on an old rate for this many times the patience. */
enum {
    PATIENCES_BEFORE_STALE = 5
};

struct stretch {
    uint64_t counted, running, missed;
};

/* Times that were taken in user space may be a moment ahead of the kernel's. */
static uint64_t growth(uint64_t from, uint64_t to)
{
    return (int64_t)(to - from) > 0 ? to - from : 0;
}

/* Each group is read at a moment of its own, so its own times are better wherever they will do. */
static inline struct stretch stretch_between(const struct reading *from, const struct reading *to)
{
    const uint64_t running = growth(from->running, to->running);
    const uint64_t missed = from->away == to->away
                                ? growth(from->enabled - from->running, to->enabled - to->running)
                                : growth(running, growth(from->present, to->present));
    return (struct stretch){growth(from->total, to->total), running, missed};
}

static uint64_t saturated(wide value)
{
    return value < (wide)INT64_MAX ? (uint64_t)value : INT64_MAX;
}

/* How much more running it would take to fill in the stretch's missed time from it alone. */
static inline uint64_t evidence_lacking(struct stretch stretch)
{
    const uint64_t half = stretch.missed / 2;
    const uint64_t wanted = half < SHORTEST_TURN  ? SHORTEST_TURN
                            : half < TELLING_TURN ? half
                                                  : TELLING_TURN;
    return growth(stretch.running, wanted);
}

/* The mean of what the stretch counted and of a rate, which stands for `weight` of running. */
static inline uint64_t events_mean(uint64_t events, uint64_t weight, struct stretch stretch)
{
    const wide sum = (wide)events * weight + stretch.counted * ONE;
    const uint64_t running = weight + stretch.running;
    /* Most sums are small, and a wide division is a call. */
    return sum < (wide)INT64_MAX ? (uint64_t)sum / running : saturated(sum / running);
}

static inline struct rate rate_update(struct rate rate, struct stretch stretch)
{
    if (rate.weight > SHORTEST_TURN && stretch.missed > 0) {
        rate.weight = rate.weight * FADING_TIME / (FADING_TIME + stretch.missed);
        rate.weight = rate.weight > SHORTEST_TURN ? rate.weight : SHORTEST_TURN;
    }
    if (stretch.running == 0)
        return rate;
    const uint64_t lacking = rate.weight >= SHORTEST_TURN ? evidence_lacking(stretch) : 0;
    const uint64_t weight = rate.weight + stretch.running;
    return (struct rate){
        events_mean(rate.events, rate.weight > lacking ? rate.weight : lacking, stretch),
        weight < LONGEST_MEMORY ? weight : LONGEST_MEMORY};
}

static inline void progress_copy(const struct estimate *estimate, struct progress *copy)
{
    unsigned version = 0;
    do {
        version = atomic_load_explicit(&estimate->version, memory_order_acquire);
        *copy = estimate->progress[version % 2];
        atomic_thread_fence(memory_order_acquire);
    } while (version != atomic_load_explicit(&estimate->version, memory_order_relaxed));
}

/* Carries the estimate on to `now`, from `last` or else from the base. The two may be one. */
__attribute__((always_inline)) static inline void
progress_advance(const struct estimate *estimate, const struct progress *last,
                 const struct reading *now, unsigned interval, struct progress *next)
{
    const bool goes_on = last->interval == interval && last->rate.weight > 0;
    const struct stretch stretch = stretch_between(goes_on ? &last->mark : &estimate->base, now);
    struct rate rate = rate_update(goes_on ? last->rate : (struct rate){0}, stretch);
    uint64_t events = rate.events;
    const uint64_t lacking = goes_on ? 0 : evidence_lacking(stretch);
    if (lacking > 0) {
        if (estimate->recent.weight > 0)
            events = events_mean(estimate->recent.events, lacking, stretch);
        rate.weight = 0; /* the interval has no rate of its own yet */
    }
    const wide filled =
        (wide)events * stretch.missed + (goes_on ? last->fraction : estimate->fraction);
    const uint64_t whole = saturated(filled / ONE);
    next->count = saturated((wide)(goes_on ? last->count : 0) + stretch.counted + whole);
    next->fraction = whole < UINT32_MAX ? (uint32_t)(filled - whole * ONE) : 0;
    next->rate = rate;
    next->mark = *now;
    next->interval = interval;
}

/* For the one reader that settles, which so needs no copy. */
static inline uint64_t progress_settle(struct estimate *estimate, const struct reading *now,
                                       unsigned interval)
{
    const unsigned version = atomic_load_explicit(&estimate->version, memory_order_relaxed);
    struct progress *next = &estimate->progress[(version + 1) % 2];
    progress_advance(estimate, &estimate->progress[version % 2], now, interval, next);
    if (next->rate.weight > 0)
        atomic_store_explicit(&estimate->version, version + 1, memory_order_release);
    return next->count;
}

__attribute__((noinline)) static struct progress
progress_foresee(const struct estimate *estimate, const struct reading *now, unsigned interval)
{
    struct progress progress;
    progress_copy(estimate, &progress);
    progress_advance(estimate, &progress, now, interval, &progress);
    return progress;
}

/* A tick may end the first turn while the start is still under way, or begin it just before a read.
 * Such a sliver would give the only rate that there is, and a wild one. */
static bool is_sliver(const struct estimate *estimate, struct stretch whole)
{
    return estimate->recent.weight == 0 && whole.running < SHORTEST_FIRST_TURN &&
           whole.running < whole.missed;
}

/* What the regions before its first turn counted, once there is a rate. A long interval owes
 * nothing. */
__attribute__((cold)) static uint64_t debt_pay(struct estimate *estimate, struct stretch whole,
                                               uint64_t patience)
{
    const struct rate rate = rate_update(estimate->recent, whole);
    const bool is_long = whole.running + whole.missed > patience / 2;
    estimate->left_owing = rate.weight < SHORTEST_TURN && !is_long;
    return estimate->left_owing || is_long ? 0
                                           : saturated((wide)rate.events * estimate->owed / ONE);
}

enum estimate_outcome estimate_fill(struct estimate *estimate, const struct reading *now,
                                    const struct estimate_terms *terms, uint64_t *count)
{
    const struct stretch whole = stretch_between(&estimate->base, now);
    *count = whole.counted;
    if ((whole.missed > 0 && whole.running == 0) || is_sliver(estimate, whole)) {
        const bool has_rate = estimate->recent.weight > 0;
        const uint64_t longest_wait = terms->patience * (has_rate ? PATIENCES_BEFORE_STALE : 1);
        if (whole.missed > terms->patience || estimate->waited + whole.missed > longest_wait)
            return ESTIMATE_STARVED;
        if (!has_rate) {
            estimate->left_owing = true;
            return ESTIMATE_TOO_EARLY;
        }
    }
    if (whole.missed > 0)
        *count = terms->settles ? progress_settle(estimate, now, terms->interval)
                                : progress_foresee(estimate, now, terms->interval).count;
    if (estimate_may_owe(estimate))
        *count += debt_pay(estimate, whole, terms->patience);
    return ESTIMATED;
}

void estimate_learn(struct estimate *estimate, const struct reading *now, unsigned interval,
                    bool by_reset)
{
    struct stretch whole = stretch_between(&estimate->base, now);
    if (is_sliver(estimate, whole))
        whole.counted = whole.running = 0;
    const bool read_as_zero = estimate->recent.weight == 0;
    estimate->owed =
        by_reset && estimate->left_owing ? estimate->owed + (read_as_zero ? whole.missed : 0) : 0;
    atomic_store_explicit(&estimate->left_owing, false, memory_order_relaxed);
    if (whole.missed > 0)
        estimate->fraction = progress_foresee(estimate, now, interval).fraction;
    estimate->recent = rate_update(estimate->recent, whole);
    estimate->unbroken = whole.running > 0 && whole.missed == 0;
    estimate->waited = whole.running > 0 ? 0 : estimate->waited + whole.missed;
}
