#include "utils/input/c_source.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/input/dialects.h"
#include "utils/input/nearest.h"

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
            kept = definitions_find(items_definitions(target), word) != NOT_DEFINED;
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
