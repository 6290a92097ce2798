#include "lib/model/name.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"

static const struct modifier qualifiers[QUALIFIER_COUNT] = {
    [QUALIFIER_USER] = {"u", "Count in user mode, whatever the set's domain", 1, NULL},
    [QUALIFIER_KERNEL] = {"k", "Count in the kernel (needs perf_event_paranoid 1 or less)", 1,
                          NULL},
    [QUALIFIER_HYPERVISOR] = {"h", "Count in the hypervisor", 1, NULL},
    [QUALIFIER_GUEST] = {"mg", "Count while a guest runs", 1, NULL},
    [QUALIFIER_HOST] = {"mh", "Count while the host runs", 1, NULL},
    [QUALIFIER_CPU] = {"cpu", "Count on this CPU only", INT32_MAX, NULL},
    [QUALIFIER_PINNED] = {"pinned", "Never share the counter, even in a multiplexed set", 1, NULL},
    [QUALIFIER_EXCLUSIVE] = {"excl", "Allow no other group on the PMU meanwhile", 1, NULL},
    [QUALIFIER_PRECISE] = {"precise", "Precision of overflow addresses", 3, NULL},
    [QUALIFIER_PERIOD] = {"period", "Accepted; PAPI_overflow sets the period", INT64_MAX, NULL},
    [QUALIFIER_FREQUENCY] = {"freq", "Accepted; PAPI_overflow sets the period", INT64_MAX, NULL},
    [QUALIFIER_HARDWARE_SAMPLING] = {"hw_smpl", "Accepted; :precise asks for that", 1, NULL},
};

const struct modifier *name_qualifier(enum qualifier qualifier)
{
    return &qualifiers[qualifier];
}

bool name_parse_number(const char *text, uint64_t *value)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return errno == 0 && *end == '\0';
}

/* libpfm4 takes these letters for 0 and 1, where those are the only values. */
static const char false_letters[] = "nNfF", true_letters[] = "yYtT";

static bool letter_parse(struct name_part *part)
{
    const char *text = part->value_text;
    part->value = strchr(true_letters, *text) != NULL;
    return strlen(text) == 1 && (part->value || strchr(false_letters, *text));
}

static bool part_add(struct name *name, const char *key, const char *value, struct refusal *why)
{
    if (!*key)
        return refuse_about(why, REFUSAL_MALFORMED, name->event, "a mask or qualifier is empty");
    if (name->part_count == NAME_MAX_PARTS)
        return refuse_about(why, REFUSAL_MALFORMED, name->event,
                            "more than %d masks and qualifiers", NAME_MAX_PARTS);
    struct name_part *part = &name->parts[name->part_count++];
    *part = (struct name_part){.key = key, .value_text = value, .value = 1};
    return !value || name_parse_number(value, &part->value) || letter_parse(part) ||
           refuse_about(why, REFUSAL_MALFORMED, name->event, "'%s' needs a number, not '%s'", key,
                        value);
}

/* libpfm4 also takes a dot before a mask, as vendors' manuals write it. */
static const char part_separators[] = ":.";

static bool parts_parse(struct name *name, char *rest, struct refusal *why)
{
    while (rest) {
        char *value = strsep(&rest, part_separators);
        char *key = strsep(&value, "=");
        if (!part_add(name, text_trim(key), value ? text_trim(value) : NULL, why))
            return false;
    }
    return true;
}

/* perf's letters after the last slash. */
static bool levels_parse(struct name *name, const char *letters, struct refusal *why)
{
    if (letters[strspn(letters, "ukhUKH")])
        return refuse(why, REFUSAL_MALFORMED, "%s/%s/: only u, k and h may follow the last slash",
                      name->pmu, name->event);
    for (enum qualifier level = QUALIFIER_USER; level <= QUALIFIER_HYPERVISOR; level++)
        if (strcasestr(letters, qualifiers[level].name) &&
            !part_add(name, qualifiers[level].name, NULL, why))
            return false;
    return true;
}

static bool perf_style_parse(struct name *name, char *rest, struct refusal *why)
{
    name->perf_style = true;
    name->pmu = text_trim(strsep(&rest, "/"));
    name->event = text_trim(strsep(&rest, "/"));
    if (!rest || !*name->pmu || !*name->event)
        return refuse(why, REFUSAL_MALFORMED, "%s/%s: write it as pmu/event/", name->pmu,
                      name->event);
    const char *letters = text_trim(strsep(&rest, ":"));
    return levels_parse(name, letters, why) && parts_parse(name, rest, why);
}

bool name_parse(const char *text, struct name *name, struct refusal *why)
{
    name->pmu = NULL;
    name->perf_style = false;
    name->part_count = 0;
    if (!text_copy(name->text, sizeof name->text, text))
        return refuse(why, REFUSAL_MALFORMED, "%.40s...: an event name has at most %d characters",
                      text, EVENT_NAME_SIZE - 1);
    char *rest = name->text;
    if (strchr(rest, '/'))
        return perf_style_parse(name, rest, why);

    char *colon = strchr(rest, ':');
    if (colon && colon[1] == ':') {
        *colon = '\0';
        name->pmu = text_trim(rest);
        rest = colon + 2;
    }
    name->event = text_trim(strsep(&rest, part_separators));
    if (!*name->event)
        return refuse(why, REFUSAL_MALFORMED, "'%s' names no event", text);
    return parts_parse(name, rest, why);
}

static bool modifier_matches(const struct modifier *modifier, const char *key)
{
    return text_equals(modifier->name, key) ||
           (modifier->alias && text_equals(modifier->alias, key));
}

/* QUALIFIER_COUNT if there is none. */
static enum qualifier qualifier_find(const char *key)
{
    enum qualifier qualifier = 0;
    while (qualifier < QUALIFIER_COUNT && !modifier_matches(&qualifiers[qualifier], key))
        qualifier++;
    return qualifier;
}

bool name_is_qualifier(const char *key)
{
    return qualifier_find(key) < QUALIFIER_COUNT;
}

/* Checks one part's value against its range, and against an earlier mention. */
static bool part_accept(const struct name_part *part, const struct modifier *modifier,
                        const uint64_t *earlier, struct event *event, struct refusal *why)
{
    if (modifier->max == 0 && part->value_text)
        return refuse_about(why, REFUSAL_MALFORMED, event->name, "the mask %s takes no value",
                            modifier->name);
    if (modifier->max > 1 && !part->value_text)
        return refuse_about(why, REFUSAL_MALFORMED, event->name, "%s needs a value, as in :%s=1",
                            modifier->name, modifier->name);
    if (modifier->max > 1 && !isdigit((unsigned char)*part->value_text))
        return refuse_about(why, REFUSAL_MALFORMED, event->name, "'%s' needs a number, not '%s'",
                            modifier->name, part->value_text);
    if (modifier->max > 0 && part->value > modifier->max)
        return refuse_about(why, REFUSAL_MALFORMED, event->name, "%s is at most %" PRIu64,
                            modifier->name, modifier->max);
    if (earlier)
        return *earlier == part->value ||
               refuse_about(why, REFUSAL_MALFORMED, event->name,
                            "%s is given as both %" PRIu64 " and %" PRIu64, modifier->name,
                            *earlier, part->value);

    /* Init writes every mask of every preset, and printf would be a fifth of our share of it. */
    const size_t used = strlen(event->name);
    const size_t value_size = part->value_text ? strlen("=") + strlen(part->value_text) : 0;
    if (used + strlen(":") + strlen(modifier->name) + value_size >= EVENT_NAME_SIZE)
        return refuse(why, REFUSAL_MALFORMED, "%.40s...: the name is too long", event->name);
    char *end = stpcpy(stpcpy(event->name + used, ":"), modifier->name);
    if (part->value_text)
        stpcpy(stpcpy(end, "="), part->value_text);
    return true;
}

static bool part_apply(const struct name_part *part, modifier_getter *get, struct event *event,
                       struct choices *choices, bool *has_bare_level, struct refusal *why)
{
    struct modifier modifier;
    for (size_t n = 0; get && n < MAP_MAX_MODIFIERS && get(event, n, &modifier); n++) {
        if (!modifier_matches(&modifier, part->key))
            continue;
        const uint64_t bit = UINT64_C(1) << n;
        if (!part_accept(part, &modifier, choices->given & bit ? &choices->values[n] : NULL, event,
                         why))
            return false;
        choices->given |= bit;
        choices->values[n] = part->value;
        return true;
    }
    const enum qualifier n = qualifier_find(part->key);
    event->lacks_part = n == QUALIFIER_COUNT;
    if (event->lacks_part)
        return refuse(why, REFUSAL_MALFORMED, "%s has no mask or qualifier '%s'", event->name,
                      part->key) ||
               advise(why, "papi_native_avail -e lists those it has");
    const uint64_t earlier = (uint64_t)event->qualifiers[n];
    const bool repeated = event->qualifiers[n] != QUALIFIER_UNSET;
    if (!part_accept(part, &qualifiers[n], repeated ? &earlier : NULL, event, why))
        return false;
    event->qualifiers[n] = (int64_t)part->value;
    *has_bare_level |= n <= QUALIFIER_HYPERVISOR && !part->value_text && !repeated;
    return true;
}

bool name_apply_parts(const struct name *name, modifier_getter *modifier, struct event *event,
                      struct choices *choices, struct refusal *why)
{
    *choices = (struct choices){0};
    bool has_bare_level = false;
    for (size_t i = 0; i < name->part_count; i++)
        if (!part_apply(&name->parts[i], modifier, event, choices, &has_bare_level, why))
            return false;
    /* As in perf, :k means the kernel alone. As in stock PAPI, :k=1 adds it to the domain. */
    for (size_t level = QUALIFIER_USER; has_bare_level && level <= QUALIFIER_HYPERVISOR; level++)
        if (event->qualifiers[level] == QUALIFIER_UNSET)
            event->qualifiers[level] = 0;
    return true;
}

const char *name_after_prefix(const char *text)
{
    const char *separator = strstr(text, "::");
    return separator ? separator + strlen("::") : text;
}

const char *name_parts_start(const char *text)
{
    return strchrnul(name_after_prefix(text), ':');
}
