#include "lib/count/estimate.h"

#include "lib/count/clock.h"

#ifdef __SIZEOF_INT128__
__extension__ typedef unsigned __int128 wide;
#else
typedef long double wide;
#endif

#define ONE ((wide)(UINT64_C(1) << 32))

/* A shorter turn says more about the calls around a region than about the region. */
#define SHORTEST_TURN (200 * MICROSECONDS)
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
static inline struct stretch stretch_between(struct reading from, struct reading to)
{
    const uint64_t running = growth(from.running, to.running);
    const uint64_t missed = from.away == to.away
                                ? growth(from.enabled - from.running, to.enabled - to.running)
                                : growth(running, growth(from.present, to.present));
    return (struct stretch){growth(from.total, to.total), running, missed};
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

static inline struct progress progress_load(const struct estimate *estimate, unsigned interval)
{
    struct progress progress;
    unsigned version = 0;
    do {
        version = atomic_load_explicit(&estimate->version, memory_order_acquire);
        progress = estimate->progress[version % 2];
        atomic_thread_fence(memory_order_acquire);
    } while (version != atomic_load_explicit(&estimate->version, memory_order_relaxed));
    if (progress.interval == interval && progress.rate.weight > 0)
        return progress;
    return (struct progress){
        .interval = interval, .mark = estimate->base, .fraction = estimate->fraction};
}

static void progress_store(struct estimate *estimate, const struct progress *progress)
{
    const unsigned version = atomic_load_explicit(&estimate->version, memory_order_relaxed) + 1;
    estimate->progress[version % 2] = *progress;
    atomic_store_explicit(&estimate->version, version, memory_order_release);
}

__attribute__((always_inline)) static inline struct progress
progress_at(const struct estimate *estimate, struct reading now, unsigned interval)
{
    struct progress progress = progress_load(estimate, interval);
    const struct stretch stretch = stretch_between(progress.mark, now);
    progress.mark = now;
    const uint64_t lacking = progress.rate.weight > 0 ? 0 : evidence_lacking(stretch);
    progress.rate = rate_update(progress.rate, stretch);
    uint64_t events = progress.rate.events;
    if (lacking > 0) {
        if (estimate->recent.weight > 0)
            events = events_mean(estimate->recent.events, lacking, stretch);
        progress.rate.weight = 0; /* the interval has no rate of its own yet */
    }
    const wide filled = (wide)events * stretch.missed + progress.fraction;
    const uint64_t whole = saturated(filled / ONE);
    progress.fraction = whole < UINT32_MAX ? (uint32_t)(filled - whole * ONE) : 0;
    progress.count = saturated((wide)progress.count + stretch.counted + whole);
    return progress;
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

enum estimate_outcome estimate_count(struct estimate *estimate, struct reading now,
                                     const struct estimate_terms *terms, uint64_t *count)
{
    const struct stretch whole = stretch_between(estimate->base, now);
    *count = whole.counted;
    if (whole.missed > 0 && whole.running == 0) {
        const bool has_rate = estimate->recent.weight > 0;
        const uint64_t longest_wait = terms->patience * (has_rate ? PATIENCES_BEFORE_STALE : 1);
        if (whole.missed > terms->patience || estimate->waited + whole.missed > longest_wait)
            return ESTIMATE_STARVED;
        if (!has_rate) {
            estimate->left_owing = true;
            return ESTIMATE_TOO_EARLY;
        }
    }
    if (whole.missed > 0) {
        const struct progress progress = progress_at(estimate, now, terms->interval);
        if (terms->settles && progress.rate.weight > 0)
            progress_store(estimate, &progress);
        *count = progress.count;
    }
    if (estimate->owed > 0 || estimate->left_owing)
        *count += debt_pay(estimate, whole, terms->patience);
    return ESTIMATED;
}

void estimate_learn(struct estimate *estimate, struct reading now, unsigned interval, bool by_reset)
{
    const struct stretch whole = stretch_between(estimate->base, now);
    const bool read_as_zero = estimate->recent.weight == 0;
    estimate->owed =
        by_reset && estimate->left_owing ? estimate->owed + (read_as_zero ? whole.missed : 0) : 0;
    estimate->left_owing = false;
    if (whole.missed > 0)
        estimate->fraction = progress_at(estimate, now, interval).fraction;
    estimate->recent = rate_update(estimate->recent, whole);
    estimate->unbroken = whole.running > 0 && whole.missed == 0;
    estimate->waited = whole.running > 0 ? 0 : estimate->waited + whole.missed;
}

bool estimate_is_overdue(const struct estimate *estimate, uint64_t patience)
{
    return estimate->waited > (estimate->recent.weight >= SHORTEST_TURN ? patience / 2 : 0);
}

bool estimate_is_served(const struct estimate *estimate)
{
    return estimate->unbroken && estimate->recent.weight >= SHORTEST_TURN;
}
