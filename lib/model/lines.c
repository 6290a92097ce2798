#include "lib/model/lines.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/text.h"

enum {
    LONGEST_LINE = 65536,
    LONGEST_LIST = 256, /* of processors, in a CPU line */
    MOST_WARNINGS = 20,
};

/* Takes the quotes off the field at `rest`, within which a doubled quote stands for one. */
static char *quoted_take(struct lines *lines)
{
    char *field = lines->rest;
    const char quote = *field;
    if ((quote != '"' && quote != '\'') || !strchr(field + 1, quote))
        return NULL;
    char *from = field + 1, *to = field;
    for (;; *to++ = *from++) {
        const size_t length = (size_t)(strchrnul(from, quote) - from);
        to = (char *)memmove(to, from, length) + length;
        from += length;
        if (!*from || *++from != quote)
            break;
    }
    *to = '\0';
    lines->rest = from;
    return text_trim(field);
}

static char *formula_end(char *text, char separator)
{
    for (int brackets = 0; *text && (*text != separator || brackets > 0); text++) {
        brackets += (*text == '(') - (*text == ')');
        const size_t terms = *text == '/' ? strcspn(text + 1, "/ ") : 0;
        if (terms && text[1 + terms] == '/' && text[1 + strcspn(text + 1, "=,/")] == '=')
            text += 1 + terms;
    }
    return text;
}

char *field_take(struct lines *lines, enum field_kind kind)
{
    while (*lines->rest == lines->separator || *lines->rest == ' ' || *lines->rest == '\t')
        lines->rest++;
    char *field = quoted_take(lines);
    if (field)
        return field;
    field = lines->rest;
    char *end = kind == FIELD_FORMULA ? formula_end(field, lines->separator)
                                      : strchrnul(field, lines->separator);
    char *slash = kind == FIELD_EVENT ? memchr(field, '/', (size_t)(end - field)) : NULL;
    if (slash && strchr(slash + 1, '/')) /* pmu/event=1,umask=2/ is one name */
        end = strchrnul(strchr(slash + 1, '/'), lines->separator);
    lines->rest = end + (*end != '\0');
    *end = '\0';
    return text_trim(field);
}

/* Returns the first field. What follows it shows what divides them: commas, semicolons or tabs. */
static const char *keyword_take(struct lines *lines, char *line)
{
    lines->rest = line + strspn(line, ",; \t");
    char *keyword = quoted_take(lines);
    if (keyword && strpbrk(keyword, ",;\t")) /* a spreadsheet has kept the line in one cell */
        return keyword_take(lines, keyword);
    char *end = keyword ? lines->rest : lines->rest + strcspn(lines->rest, ",; \t");
    const size_t blanks = strspn(end, " \t");
    lines->separator = end[blanks] == ';' ? ';' : ',';
    if (end[blanks] != lines->separator && memchr(end, '\t', blanks))
        lines->separator = '\t';
    keyword = keyword ? keyword : lines->rest;
    lines->rest = end + (*end != '\0');
    *end = '\0';
    return keyword;
}

void lines_name_processor(struct lines *lines, const struct map *map, const char *traits)
{
    *lines->names = '\0';
    text_append(lines->names, sizeof lines->names, "perf,%s%s", map ? map->model->names : "",
                traits);
}

static bool is_known(const struct registry *registry, const char *item)
{
    char name[MODELS_SIZE];
    text_copy(name, sizeof name, item + (*item == '-'));
    *strchrnul(name, '+') = '\0';
    for (const struct family *const *family = registry->families; *family; family++)
        for (size_t i = 0; i < (*family)->model_count; i++)
            if (model_has_prefix(&(*family)->models[i], name) ||
                model_is(&(*family)->models[i], name))
                return true;
    return strcmp(name, "perf") == 0;
}

static bool processors_take(struct lines *lines, struct refusal *why)
{
    char list[LONGEST_LIST] = "";
    const char *first = field_take(lines, FIELD_TEXT);
    for (const char *name = first; *name; name = field_take(lines, FIELD_TEXT))
        text_join(list, sizeof list, ",", name);
    text_to_lower(list);
    lines->applies = (lines->after_cpu_line && lines->applies) ||
                     (*list && names_are_listed(lines->names, list));
    bool known = !lines->known;
    for (char *rest = list; !lines->applies && rest && *rest;) {
        const char *name = strsep(&rest, ",");
        lines->applies = lines->has_other_name && lines->has_other_name(lines, name);
        known = known || is_known(lines->known, name);
    }
    lines->any_applies |= lines->applies;
    lines->in_block = lines->after_cpu_line = true;
    return known || lines->applies ||
           refuse(why, REFUSAL_MALFORMED, "no map is called '%.80s', so its block is skipped too",
                  first) ||
           advise(why, "CPU,perf heads a block for any processor");
}

static bool line_load(struct lines *lines, const char *text, size_t length, struct refusal *why)
{
    if (length > LONGEST_LINE)
        return refuse(why, REFUSAL_TOO_MANY, "it is longer than %d bytes", LONGEST_LINE);
    char *line = arena_copy(lines->arena, text, length + 1);
    if (!line) {
        lines->ended = true;
        return refuse_no_memory(why);
    }
    line[length] = '\0';
    const char *keyword = keyword_take(lines, line);
    if (*keyword == '#' || (!*keyword && !*field_take(lines, FIELD_TEXT)))
        return true;
    lines->statements++;
    if (text_equals(keyword, "CPU"))
        return processors_take(lines, why);
    lines->after_cpu_line = false;
    return lines->statement(lines, keyword, why);
}

/* Init reads our presets, and most lines are other processors'. We spell those without blanks. */
static void own_line_load(struct lines *lines, const char *text, size_t length, struct refusal *why)
{
    if (*text == '#' || length == 0)
        return;
    if (*text != 'C' || strncmp(text, "CPU,", strlen("CPU,")) != 0) {
        lines->after_cpu_line = false;
        if (lines->applies)
            line_load(lines, text, length, why);
        return;
    }
    char list[LONGEST_LIST];
    text_copy(list, MIN(sizeof list, length + 1 - strlen("CPU,")), text + strlen("CPU,"));
    if (isupper((unsigned char)*list)) /* as in PAPI's table */
        text_to_lower(list);
    lines->applies =
        (lines->after_cpu_line && lines->applies) || names_are_listed(lines->names, list);
    lines->in_block = lines->after_cpu_line = true;
}

static void skip_report(struct lines *lines, struct refusal *why)
{
    refusal_prefix(why, "line %zu of %s is skipped", lines->number, lines->path);
    why->kind = REFUSAL_MALFORMED;
    if (lines->skipped++ == 0)
        lines->first_skipped = *why;
    if (lines->warn && lines->skipped <= MOST_WARNINGS)
        lines->warn(why);
}

bool lines_load(struct lines *lines, const char *text, struct refusal *why)
{
    lines->after_cpu_line = false;
    lines->number = 0;
    for (size_t length; *text && !lines->ended; text += length + (text[length] != '\0')) {
        length = (size_t)(strchrnul(text, '\n') - text);
        lines->number++;
        if (!lines->path)
            own_line_load(lines, text, length, why);
        else if (!line_load(lines, text, length, why) && !lines->ended)
            skip_report(lines, why);
    }
    struct refusal warning;
    if (lines->warn && lines->skipped > MOST_WARNINGS) {
        refuse_about(&warning, REFUSAL_MALFORMED, lines->path, "%zu more lines are skipped",
                     lines->skipped - MOST_WARNINGS);
        lines->warn(&warning);
    }
    return !lines->ended;
}
