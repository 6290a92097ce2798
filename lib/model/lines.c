#include "lib/model/lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

enum {
    LONGEST_LINE = 65536,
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
    lines->rest += strspn(lines->rest, (const char[]){lines->separator, ' ', '\t', '\0'});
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

/* Several CPU lines in a row head one block. */
static bool processors_take(struct lines *lines, bool continues, struct refusal *why)
{
    char list[256] = "";
    const char *first = field_take(lines, FIELD_TEXT);
    for (const char *name = first; *name; name = field_take(lines, FIELD_TEXT))
        text_join(list, sizeof list, ",", name);
    text_to_lower(list);
    lines->applies =
        (continues && lines->applies) || (*list && names_are_listed(lines->names, list));
    bool known = !lines->known;
    for (char *rest = list; !lines->applies && rest && *rest;) {
        const char *name = strsep(&rest, ",");
        lines->applies = lines->has_other_name && lines->has_other_name(lines, name);
        known = known || is_known(lines->known, name);
    }
    lines->any_applies |= lines->applies;
    return known || lines->applies ||
           refuse(why, REFUSAL_MALFORMED, "no map is called '%.80s', so its block is skipped too",
                  first) ||
           advise(why, "CPU,perf heads a block for any processor");
}

static bool line_load(struct lines *lines, char *line, bool *heads_block, struct refusal *why)
{
    const char *keyword = keyword_take(lines, line);
    if (*keyword == '#' || (!*keyword && !*field_take(lines, FIELD_TEXT)))
        return true;
    lines->statements++;
    const bool continues = *heads_block;
    *heads_block = strcasecmp(keyword, "CPU") == 0;
    lines->in_block |= *heads_block;
    return *heads_block ? processors_take(lines, continues, why)
                        : lines->statement(lines, keyword, why);
}

/* Init reads our presets, and most lines are other processors'. We spell those without blanks. */
static bool line_glance(struct lines *lines, char *line, bool *heads_block, struct refusal *why)
{
    if (strncmp(line, "CPU,", strlen("CPU,")) != 0)
        return line_load(lines, line, heads_block, why);
    char *list = line + strlen("CPU,");
    if (isupper((unsigned char)*list)) /* as in PAPI's table */
        text_to_lower(list);
    lines->applies = (*heads_block && lines->applies) || names_are_listed(lines->names, list);
    return lines->in_block = *heads_block = true;
}

static void skip_report(struct lines *lines, const struct refusal *cause)
{
    struct refusal later, *warning = lines->skipped++ ? &later : &lines->first_skipped;
    refuse(warning, REFUSAL_MALFORMED, "line %zu of %s is skipped: %s", lines->number, lines->path,
           cause->reason);
    if (lines->warn && lines->skipped <= MOST_WARNINGS)
        lines->warn(warning);
}

bool lines_load(struct lines *lines, const char *text, struct refusal *why)
{
    char *line = malloc(LONGEST_LINE + 1);
    if (!line)
        return refuse_no_memory(why);
    bool heads_block = false;
    lines->number = 0;
    for (size_t length; *text && !lines->ended; text += length + (text[length] != '\0')) {
        length = (size_t)(strchrnul(text, '\n') - text);
        lines->number++;
        if (!lines->path && (*text == '#' || length == 0))
            continue;
        if (!lines->path && !lines->applies && *text != 'C') {
            heads_block = false;
            continue;
        }
        if (length > LONGEST_LINE)
            refuse(why, REFUSAL_TOO_MANY, "it is longer than %d bytes", LONGEST_LINE);
        else
            *(char *)mempcpy(line, text, length) = '\0';
        if ((length > LONGEST_LINE ||
             !(lines->path ? line_load : line_glance)(lines, line, &heads_block, why)) &&
            lines->path && !lines->ended)
            skip_report(lines, why);
    }
    free(line);
    struct refusal warning;
    if (lines->warn && lines->skipped > MOST_WARNINGS) {
        refuse_about(&warning, REFUSAL_MALFORMED, lines->path, "%zu more lines are skipped",
                     lines->skipped - MOST_WARNINGS);
        lines->warn(&warning);
    }
    return !lines->ended;
}
