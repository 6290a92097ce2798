/*
 * The high-level API under `pmumap stat --regions`. PAPI's own drops the events that it cannot add
 * and the threads that have unregistered, and keeps a record of every call. This one sums each
 * region as it goes, and tells stat of any failure.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdatomic.h>

#include "components/pmumap/entry/entry.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/launcher.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/count/clock.h"
#include "lib/count/kernel.h"
#include "lib/count/region_records.h"
#include "lib/model/event.h"

int PAPI_hl_stop(void); /* NOLINT(readability-redundant-declaration): papi.h gives no prototype */
REGION_ENTRY_POINTS(DECLARE)

/* One thread's sums for one name. */
struct region {
    const char *name;
    struct region *next;
    unsigned long thread;
    _Atomic unsigned depth; /* only the outermost call of a recursion is measured */
    uint64_t calls, nanoseconds;
    long long counts[];
};

static _Thread_local struct {
    void *regions; /* a tree, by name */
    int set;
    bool has_set, inherited;
    size_t open_count;
} own;

static struct {
    char *folder; /* NULL unless stat is measuring */
    size_t event_count;
    const char *events[SET_MAX_EVENTS];
    pthread_key_t thread_end;

    pthread_mutex_t lock; /* for the rest */
    char path[PATH_MAX];  /* of the records; empty until they are begun */
    struct region *first, **last;
    bool forked;
    _Atomic bool failed;
    char failure[1024];
} process = {.lock = PTHREAD_MUTEX_INITIALIZER, .last = &process.first};

static _Atomic enum {
    MODE_UNKNOWN,
    MODE_FRAMEWORK,
    MODE_STAT
} mode;

/* The first reason stands. */
__attribute__((format(printf, 1, 2), cold)) static int fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!atomic_exchange(&process.failed, true))
        vsnprintf(process.failure, sizeof process.failure, format, arguments);
    va_end(arguments);
    return PAPI_EMISC;
}

static void records_write(void)
{
    pthread_mutex_lock(&process.lock);
    FILE *out = *process.path ? fopen(process.path, "ae") : NULL;
    for (const struct region *region = process.first; out && region; region = region->next) {
        if (region->depth > 0)
            fail("the region '%s' was begun and never ended", region->name);
        fprintf(out, "%c %lu %llu %llu", RECORD_REGION, region->thread,
                (unsigned long long)region->calls, (unsigned long long)region->nanoseconds);
        for (size_t i = 0; i < process.event_count; i++)
            fprintf(out, " %lld", region->counts[i]);
        fprintf(out, " %s%c", region->name, '\0');
    }
    if (out) {
        if (process.failed)
            fprintf(out, "%c %s%c", RECORD_FAILURE, process.failure, '\0');
        if (!ferror(out))
            fprintf(out, "%c %c", RECORD_END, '\0');
        fclose(out);
    }
    pthread_mutex_unlock(&process.lock);
}

/* The file is there from the first region on, so that stat misses no process that dies. */
static void records_begin(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const struct launcher launcher = launcher_read();
    pthread_mutex_lock(&process.lock);
    if (!*process.path) {
        text_append(process.path, sizeof process.path, "%s/" REGIONS_RECORDS_PREFIX "XXXXXX",
                    process.folder);
        const int file = mkostemp(process.path, O_CLOEXEC);
        if (file < 0 || dprintf(file, "%c %ld %ld %ld %s%c", RECORD_PROCESS, launcher.rank,
                                launcher.size, (long)getpid(), host, '\0') < 0)
            fprintf(stderr, "pmumap: the regions of process %ld on %s are lost: %s: %s\n",
                    (long)getpid(), host, process.folder, strerror(errno));
        if (file >= 0)
            close(file);
    }
    pthread_mutex_unlock(&process.lock);
}

static void set_release(void)
{
    if (own.has_set) {
        PAPI_stop(own.set, NULL);
        PAPI_cleanup_eventset(own.set);
        PAPI_destroy_eventset(&own.set);
    }
    own.has_set = own.inherited = false;
    _papi_hl_events_running = 0;
}

static void region_keep(void *region)
{
    (void)region;
}

static void thread_end(void *unused)
{
    (void)unused;
    if (own.has_set) {
        set_release();
        PAPI_unregister_thread();
    }
    tdestroy(own.regions, region_keep);
    own.regions = NULL;
}

/* A child has regions of its own, and leaves those of its parent to the parent. */
static void fork_follow(void)
{
    pthread_mutex_init(&process.lock, NULL);
    process.path[0] = '\0';
    process.first = NULL;
    process.last = &process.first;
    process.forked = own.inherited = true;
    own.regions = NULL;
    own.open_count = 0;
}

static void events_read(void)
{
    char path[PATH_MAX] = "";
    struct refusal why;
    text_append(path, sizeof path, "%s/" REGIONS_EVENTS_FILE, process.folder);
    static char *text;
    if (!(text = text_file_read(path, &why))) {
        fail("%s", why.reason);
        return;
    }
    char *rest = NULL;
    for (const char *name = strtok_r(text, "\n", &rest);
         name && process.event_count < SET_MAX_EVENTS; name = strtok_r(NULL, "\n", &rest))
        process.events[process.event_count++] = name;
}

static void mode_choose(void)
{
    const char *folder = secure_getenv(REGIONS_VARIABLE);
    process.folder = folder && *folder ? strdup(folder) : NULL;
    if (process.folder) {
        events_read();
        if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
            PAPI_thread_init(_papi_gettid) != PAPI_OK ||
            pthread_key_create(&process.thread_end, thread_end) != 0 ||
            pthread_atfork(NULL, NULL, fork_follow) != 0)
            fail("PAPI cannot be initialised");
        atexit(records_write);
    }
    mode = process.folder ? MODE_STAT : MODE_FRAMEWORK;
}

static inline bool stat_is_measuring(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (unlikely(mode == MODE_UNKNOWN))
        pthread_once(&once, mode_choose);
    return mode == MODE_STAT;
}

static int set_create(void)
{
    own.set = PAPI_NULL;
    int outcome = PAPI_create_eventset(&own.set);
    if (outcome == PAPI_OK)
        outcome = PAPI_assign_eventset_component(own.set, OUR_COMPONENT);
    if (outcome == PAPI_OK) /* whatever default the program has chosen */
        outcome = PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {.eventset = own.set,
                                                                        .domain = PAPI_DOM_USER}});
    if (outcome != PAPI_OK)
        return fail("no event set can be made: %s", PAPI_strerror(outcome));
    own.has_set = true;
    pthread_setspecific(process.thread_end, &own);
    for (size_t i = 0; i < process.event_count; i++) {
        /* With its component, the name cannot be taken for a user's definition. */
        char name[2 * EVENT_NAME_SIZE] = "";
        text_append(name, sizeof name, "%s:::%s", _perf_event_vector.cmp_info.name,
                    process.events[i]);
        if ((outcome = PAPI_add_named_event(own.set, name)) != PAPI_OK)
            return *report_last() ? fail("%s", report_last())
                                  : fail("%s: %s", process.events[i], PAPI_strerror(outcome));
    }
    return PAPI_OK;
}

__attribute__((cold)) static int set_start(void)
{
    records_begin();
    if (own.inherited)
        set_release();
    if (_papi_rate_events_running)
        PAPI_rate_stop();
    if (process.failed || (!own.has_set && set_create() != PAPI_OK))
        return PAPI_EMISC;
    long long counts[SET_MAX_EVENTS];
    int outcome = PAPI_start(own.set);
    if (outcome == PAPI_OK)
        outcome = PAPI_read(own.set, counts); /* so that the first region does not warm it up */
    if (outcome != PAPI_OK)
        return fail("the events cannot be started: %s", PAPI_strerror(outcome));
    _papi_hl_events_running = 1;
    return PAPI_OK;
}

static int regions_compare(const void *one, const void *other)
{
    return strcmp(((const struct region *)one)->name, ((const struct region *)other)->name);
}

static struct region *region_find(const char *name)
{
    struct region **found = tfind(&(struct region){.name = name}, &own.regions, regions_compare);
    return found ? *found : NULL;
}

static struct region *region_add(const char *name)
{
    const size_t head = sizeof(struct region) + process.event_count * sizeof(long long);
    const size_t name_size = strlen(name) + 1;
    struct region *region = calloc(1, head + name_size);
    if (!region)
        return NULL;
    region->name = memcpy((char *)region + head, name, name_size);
    region->thread = _papi_gettid();
    pthread_mutex_lock(&process.lock);
    *process.last = region;
    process.last = &region->next;
    pthread_mutex_unlock(&process.lock);
    return tsearch(region, &own.regions, regions_compare) ? region : NULL;
}

/* Takes the counts from the sums at a begin, and adds them at an end. */
static int region_count(struct region *region, int sign)
{
    long long counts[SET_MAX_EVENTS];
    const int outcome = PAPI_read(own.set, counts);
    if (outcome != PAPI_OK)
        return fail("the region '%s' cannot be counted: %s", region->name, PAPI_strerror(outcome));
    for (size_t i = 0; i < process.event_count; i++)
        region->counts[i] += sign * counts[i];
    return PAPI_OK;
}

PUBLIC int PAPI_hl_region_begin(const char *region)
{
    if (likely(!stat_is_measuring()))
        return FRAMEWORK(PAPI_hl_region_begin)(region);
    if (!region)
        return PAPI_EINVAL;
    if ((!_papi_hl_events_running || own.inherited) && set_start() != PAPI_OK)
        return PAPI_EMISC;
    struct region *sums = region_find(region);
    if (!sums && !(sums = region_add(region)))
        return fail("out of memory");
    sums->calls++;
    own.open_count++;
    if (sums->depth++ > 0)
        return PAPI_OK;
    sums->nanoseconds -= clock_now();
    return region_count(sums, -1);
}

PUBLIC int PAPI_hl_region_end(const char *region)
{
    if (likely(!stat_is_measuring()))
        return FRAMEWORK(PAPI_hl_region_end)(region);
    if (!region)
        return PAPI_EINVAL;
    struct region *sums = region_find(region);
    if (!sums || sums->depth == 0) {
        if (process.forked) /* the parent has begun it */
            return PAPI_OK;
        records_begin();
        return fail("the region '%s' was ended by a thread that had not begun it", region);
    }
    int outcome = PAPI_OK;
    if (sums->depth == 1) {
        outcome = region_count(sums, 1);
        sums->nanoseconds += clock_now();
    }
    sums->depth--;
    own.open_count--;
    return outcome;
}

/* stat has no place for the counts of part of a region. */
PUBLIC int PAPI_hl_read(const char *region)
{
    return stat_is_measuring() ? PAPI_OK : FRAMEWORK(PAPI_hl_read)(region);
}

PUBLIC int PAPI_hl_stop(void)
{
    if (mode != MODE_STAT)
        return FRAMEWORK(PAPI_hl_stop)();
    if (!_papi_hl_events_running)
        return PAPI_ENOEVNT;
    if (own.open_count > 0)
        fail("counting was stopped inside a region, by PAPI_hl_stop or a rate function");
    _papi_hl_events_running = 0;
    return PAPI_stop(own.set, NULL);
}
