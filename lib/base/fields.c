#include "lib/base/fields.h"

#include <string.h>

#include "lib/base/text.h"

/* Takes the quotes off the field at `rest`, within which a doubled quote stands for one. */
static char *quoted_take(struct fields *fields)
{
    char *field = fields->rest;
    const char quote = *field;
    if ((quote != '"' && quote != '\'') || !strchr(field + 1, quote))
        return NULL;
    char *from = field + 1;
    char *to = field;
    for (; *from && (*from != quote || *++from == quote); from++)
        *to++ = *from;
    *to = '\0';
    fields->rest = from;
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

char *fields_take(struct fields *fields, enum field_kind kind)
{
    fields->rest += strspn(fields->rest, (const char[]){fields->separator, ' ', '\t', '\0'});
    char *field = quoted_take(fields);
    if (field)
        return field;
    field = fields->rest;
    char *end = kind == FIELD_FORMULA ? formula_end(field, fields->separator)
                                      : strchrnul(field, fields->separator);
    char *slash = kind == FIELD_EVENT ? memchr(field, '/', (size_t)(end - field)) : NULL;
    if (slash && strchr(slash + 1, '/')) /* pmu/event=1,umask=2/ is one name */
        end = strchrnul(strchr(slash + 1, '/'), fields->separator);
    fields->rest = end + (*end != '\0');
    *end = '\0';
    return text_trim(field);
}

const char *fields_begin(struct fields *fields, char *line)
{
    fields->rest = line + strspn(line, ",; \t");
    char *keyword = quoted_take(fields);
    if (keyword && strpbrk(keyword, ",;\t")) /* a spreadsheet has kept the line in one cell */
        return fields_begin(fields, keyword);
    char *end = keyword ? fields->rest : fields->rest + strcspn(fields->rest, ",; \t");
    const size_t blanks = strspn(end, " \t");
    fields->separator = end[blanks] == ';' ? ';' : ',';
    if (end[blanks] != fields->separator && memchr(end, '\t', blanks))
        fields->separator = '\t';
    keyword = keyword ? keyword : fields->rest;
    fields->rest = end + (*end != '\0');
    *end = '\0';
    return keyword;
}
