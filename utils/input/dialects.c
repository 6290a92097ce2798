#include <ctype.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "utils/input/lists.h"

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
    if (after("PNE_", word))
        registry_constant_name(target->registry, after("PNE_", word), name, EVENT_NAME_SIZE);
}

/* Whether the event that the name stands for has a mask or qualifier e, or is unknown. */
static bool may_have_own_e(const struct target *target, const char *name)
{
    struct refusal unheard;
    const struct item *item = item_find(target, name, &unheard);
    if (!item || item->is_preset)
        return true;
    struct modifier modifier;
    for (size_t n = 0; catalog_modifier(item->events[0], n, &modifier); n++)
        if (strcasecmp(modifier.name, "e") == 0)
            return true;
    return false;
}

static const char perf_letters[] = "ukhGHDep";

static void letters_append(char *name, const char *letters, size_t length)
{
    static const char *const qualifiers[] = {"u", "k", "h", "mg", "mh", "pinned", "excl"};
    int precision = 0;
    for (size_t i = 0; i < length; i++)
        if (letters[i] == 'p')
            precision++;
        else
            text_append(name, EVENT_NAME_SIZE, ":%s",
                        qualifiers[strchr(perf_letters, letters[i]) - perf_letters]);
    if (precision)
        text_append(name, EVENT_NAME_SIZE, ":precise=%d", precision);
}

/*
 * Makes perf's joined letters, as in cycles:upp or cpu/event=1/kD, a qualifier each. A lone :e is
 * left to an event that has its own, such as the edge of x86.
 */
static void modifiers_translate(const struct target *target, char *name)
{
    char given[EVENT_NAME_SIZE];
    text_copy(given, sizeof given, name);
    const char *slash = strrchr(given, '/');
    const char *part = slash ? slash : strchrnul(given, ':');
    name[part - given + (slash != NULL)] = '\0';
    for (size_t length; *part; part += 1 + length) {
        length = strcspn(part + 1, ":");
        const bool is_lone_e = *part == ':' && length == 1 && part[1] == 'e';
        if (length > 0 && strspn(part + 1, perf_letters) == length &&
            !(is_lone_e && may_have_own_e(target, name)))
            letters_append(name, part + 1, length);
        else
            text_append(name, EVENT_NAME_SIZE, "%s%.*s", part == slash ? "" : ":", (int)length,
                        part + 1);
    }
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
    *item = strchr(word, '=') && strstr(word, "name=") ? NULL : item_find(target, word, why);
    if (*item || is_counterless(word, strlen(word)))
        return true;
    char name[EVENT_NAME_SIZE];
    char label[EVENT_NAME_SIZE] = "";
    prefix_translate(target, word, name);
    if (strstr(name, ":::"))
        return refuse_about(
            why, REFUSAL_UNKNOWN, word,
            "only stat takes another component's event, and only one that papi_native_avail lists");
    const char *ending = recording_take(name);
    label_take(name, label);
    *item = item_find(target, name, why);
    if (!*item) {
        modifiers_translate(target, name);
        *item = item_find(target, name, why);
    }
    if (*item && (*ending || *label) && !(*item = item_alias(*item, ending, label)))
        out_of_memory();
    return *item != NULL;
}

/* Source files */

bool c_source_is(const char *path)
{
    static const char *const endings[] = {".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < LENGTH_OF(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return false;
}

/* The length of the comment, literal, identifier or single character that the text begins with. */
static size_t token_length(const char *text)
{
    if (strncmp(text, "//", 2) == 0)
        return strcspn(text, "\n");
    if (strncmp(text, "/*", 2) == 0)
        return strstr(text + 2, "*/") ? (size_t)(strstr(text + 2, "*/") + 2 - text) : strlen(text);
    size_t length = 0;
    if (*text != '"' && *text != '\'') {
        while (isalnum((unsigned char)text[length]) || text[length] == '_')
            length++;
        return length ? length : 1;
    }
    for (length = 1; text[length] && text[length] != '\n' && text[length] != *text; length++)
        length += text[length] == '\\' && text[length + 1];
    return length + (text[length] == *text);
}

/* One that comes near an event's name stays too, so that the misspelling is reported. */
static bool string_names_event(const struct target *target, const char *text, bool is_argument)
{
    struct item *item = NULL;
    struct refusal why;
    if (!*text || strpbrk(text, " %\\"))
        return false;
    if (dialect_find(target, text, &item, &why))
        return item != NULL;
    return is_argument || (strpbrk(text, "_:") && nearest_suggest(target, text, &why));
}

void c_source_reduce(const struct target *target, char *text)
{
    bool in_call = false; /* of a function that takes an event's name */
    for (size_t length; *text; text += length) {
        length = token_length(text);
        char word[EVENT_NAME_SIZE] = "";
        bool kept = false;
        if (*text == '"' && length > 2) {
            text_append(word, sizeof word, "%.*s", (int)length - 2, text + 1);
            kept = string_names_event(target, word, in_call);
        } else if (strncmp(text, "PAPI_", strlen("PAPI_")) == 0) {
            text_append(word, sizeof word, "%.*s", (int)length, text);
            kept = definitions_find(definitions_of(target), word) != NOT_DEFINED;
            in_call |= strstr(word, "_named_event") || strstr(word, "_name_to_code");
        } else if (strncmp(text, "PNE_", strlen("PNE_")) == 0) {
            text_append(word, sizeof word, "%.*s", (int)length, text);
            kept = !strstr(word, "_NATNAME_GUARD") && string_names_event(target, word, false);
        }
        in_call &= *text != ')';
        for (size_t i = 0; !kept && i < length; i++)
            text[i] = text[i] == '\n' ? '\n' : ' ';
    }
}
