#include "utils/input/dialects.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/family.h"

/* TAU's own timers, and what ends an array in C. */
static const char *const counterless[] = {
    "TIME",      "GET_TIME_OF_DAY", "CLOCK_GET_TIME",    "LINUX_TIMERS",   "CPU_TIME", "USER_CLOCK",
    "PAPI_NULL", "LOGICAL_CLOCK",   "P_WALL_CLOCK_TIME", "P_VIRTUAL_TIME", "NULL",
};

static bool is_counterless(const char *word, size_t length)
{
    for (size_t i = 0; i < LENGTH_OF(counterless); i++)
        if (strlen(counterless[i]) == length && strncasecmp(counterless[i], word, length) == 0)
            return true;
    return false;
}

/* The rest of the text after that prefix, or NULL. */
static const char *after(const char *prefix, const char *text)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool tau_separates(const char *word, const char *mark)
{
    if (is_counterless(word, (size_t)(mark - word)))
        return true;
    return after("PAPI_", word) && after("PAPI_NATIVE", word) != mark &&
           (after("PAPI_", mark + 1) || is_counterless(mark + 1, strcspn(mark + 1, ":^, \t\"'")));
}

/* Drops the prefixes of TAU and of our component, and makes PNE_POWER8_X power8::X. */
static void prefix_translate(const struct target *target, const char *word, char *name)
{
    static const char *const prefixes[] = {
        "PAPI_NATIVE_", "PAPI_NATIVE:", "perf_event:::", "perf_event_uncore:::", "perf:::"};
    for (size_t i = 0; i < LENGTH_OF(prefixes); i++)
        word = after(prefixes[i], word) ? after(prefixes[i], word) : word;
    text_copy(name, EVENT_NAME_SIZE, word);
    for (const struct map *const *map = target->registry->maps; after("PNE_", word) && *map;
         map++) {
        const char *rest = after((*map)->name, after("PNE_", word));
        if (rest && *rest == '_')
            snprintf(name, EVENT_NAME_SIZE, "%s::%s", (*map)->name, rest + 1);
    }
    for (const struct family *const *family = target->registry->families;
         after("PNE_", word) && *family; family++)
        family_constant_name(*family, after("PNE_", word), name, EVENT_NAME_SIZE);
}

/* Makes perf's joined letters, as in cycles:upp or cpu/event=1/kD, a qualifier each. */
static void modifiers_translate(char *name)
{
    static const char letters[] = "ukhGHDep";
    static const char *const qualifiers[] = {"u", "k", "h", "mg", "mh", "pinned", "excl"};
    char *given = strchr(name, '\0');
    while (given > name && strchr(letters, given[-1]))
        given--;
    if (given == name || !*given || !strchr(":/", given[-1]))
        return;
    if (strcmp(given - 1, ":e") == 0) /* alone it is libpfm4's edge, which was refused */
        return;
    char parts[EVENT_NAME_SIZE] = "";
    int precision = 0;
    for (const char *letter = given; *letter; letter++)
        if (*letter == 'p')
            precision++;
        else
            text_append(parts, sizeof parts, ":%s", qualifiers[strchr(letters, *letter) - letters]);
    if (precision)
        text_append(parts, sizeof parts, ":precise=%d", precision);
    given[given[-1] == ':' ? -1 : 0] = '\0';
    text_append(name, EVENT_NAME_SIZE, "%s", parts);
}

/* Moves the value of perf's term name=LABEL out of the name. */
static void label_take(char *name, char *label)
{
    char *term = strstr(name, ",name=");
    term = term ? term : strstr(name, "/name=");
    if (!term)
        return;
    const char *value = term + strlen(",name=");
    const char *end = value + strcspn(value, ",/");
    const size_t quote = end > value + 1 && strchr("'\"", *value);
    text_append(label, EVENT_NAME_SIZE, "%.*s", (int)(end - value - 2 * (long)quote),
                value + quote);
    const bool is_first = *term == '/';
    memmove(term + is_first, end + (is_first && *end), strlen(end + (is_first && *end)) + 1);
}

/* Cuts off the ending with which PAPI_EVENTS says how to record an event, and returns it. */
static const char *recording_take(char *name)
{
    char *sign = strrchr(name, '=');
    const bool instant = sign && strcasecmp(sign, "=instant") == 0;
    if (instant || (sign && strcasecmp(sign, "=delta") == 0))
        *sign = '\0';
    return instant ? "=instant" : "";
}

bool dialect_find(const struct target *target, const char *word, struct item **item,
                  struct refusal *why)
{
    /* What PAPI takes as it stands keeps that meaning. */
    *item = strstr(word, "name=") ? NULL : item_find(target, word, why);
    if (*item || is_counterless(word, strlen(word)))
        return true;
    char name[EVENT_NAME_SIZE];
    char label[EVENT_NAME_SIZE] = "";
    prefix_translate(target, word, name);
    if (strstr(name, ":::"))
        return refuse(why, REFUSAL_UNKNOWN,
                      "%s: only stat takes another component's event, and only one that "
                      "papi_native_avail lists",
                      word);
    const char *ending = recording_take(name);
    label_take(name, label);
    *item = item_find(target, name, why);
    if (!*item) {
        modifiers_translate(name);
        *item = item_find(target, name, why);
    }
    if (*item && (*ending || *label))
        *item = item_alias(*item, ending, label);
    return *item != NULL;
}
