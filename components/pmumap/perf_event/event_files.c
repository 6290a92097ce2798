#include "components/pmumap/perf_event/event_files.h"

#include <stdio.h>

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/definition_line.h"
#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/text.h"
#include "native_maps/linux/generic.h"

/* PAPI's build makes it from papi_events.csv. */
#include <papi_events_table.h>

enum {
    LONGEST_LINE = 8192,
    LARGEST_FILE = 16 << 20,
};

/* A block is one or more CPU lines, and the definitions that follow them. */
struct block {
    bool applies;
    bool has_definitions;
};

static bool names_this_host(const char *processor)
{
    const struct map *map = host.machine.map;
    if (map_has_prefix(&generic_map, processor) || (map && map_has_prefix(map, processor)))
        return true;
    const struct libpfm *libpfm = map ? NULL : libpfm_load();
    return libpfm && libpfm->core && strcasecmp(libpfm->core->name, processor) == 0;
}

static bool line_load(char *line, struct block *block, struct refusal *why)
{
    const char *keyword = definition_field(&line);
    if (!*keyword || *keyword == '#')
        return true;
    if (strcasecmp(keyword, "PRESET") == 0 || strcasecmp(keyword, "EVENT") == 0) {
        block->has_definitions = true;
        return !block->applies || definition_line_load(line, why);
    }
    const char *subject = definition_field(&line);
    const bool is_processor = strcasecmp(keyword, "CPU") == 0;
    /* A line such as "cuda,GH100" heads another component's block. */
    if (!is_processor && (!*subject || *definition_field(&line)))
        return refuse(why, REFUSAL_MALFORMED, "it begins with '%s', not CPU, PRESET or EVENT",
                      keyword);
    if (block->has_definitions)
        *block = (struct block){0};
    block->applies |= is_processor && names_this_host(subject);
    return true;
}

/* `path` is for the messages about skipped lines. NULL keeps them back. */
static void text_load(const char *text, const char *path)
{
    struct block block = {0};
    bool any_applies = false;
    size_t length = 0;
    for (size_t number = 1; *text; number++, text += length + (text[length] != '\0')) {
        length = (size_t)(strchrnul(text, '\n') - text);
        any_applies |= block.applies;
        /* Nearly all of PAPI's table is other processors' presets. */
        if (!block.applies && *text == 'P')
            continue;
        char line[LONGEST_LINE + 1];
        struct refusal why;
        if (length <= LONGEST_LINE) {
            *(char *)mempcpy(line, text, length) = '\0';
            if (line_load(text_trim(line), &block, &why))
                continue;
        } else {
            refuse(&why, REFUSAL_TOO_MANY, "it is longer than %d bytes", LONGEST_LINE);
        }
        struct refusal skipped;
        refuse(&skipped, why.kind, "line %zu of %s is skipped: %s", number, path ? path : "",
               why.reason);
        if (path)
            report(&skipped);
    }
    if (path && !any_applies) {
        struct refusal why;
        refuse(&why, REFUSAL_UNKNOWN,
               "%s defines nothing for this processor; a line CPU,perf heads a block for any",
               path);
        report(&why);
    }
}

void event_files_load_papi_table(void)
{
    text_load(papi_events_table, NULL);
}

bool event_files_load(const char *path, struct refusal *why)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return refuse_errno(why, "cannot open %s", path);
    char *text = malloc(LARGEST_FILE + 1);
    const size_t size = text ? fread(text, 1, LARGEST_FILE, file) : 0;
    bool loaded = (text && !ferror(file)) || refuse_errno(why, "cannot read %s", path);
    fclose(file);
    if (text && loaded) {
        const char byte_order_mark[] = "\xef\xbb\xbf";
        text[size] = '\0';
        const size_t mark = strlen(byte_order_mark);
        if (size < LARGEST_FILE && strlen(text) == size)
            text_load(text + (strncmp(text, byte_order_mark, mark) == 0 ? mark : 0), path);
        else
            loaded = refuse(why, REFUSAL_INVALID, "%s is not UTF-8 text of less than %d MiB", path,
                            LARGEST_FILE >> 20);
    }
    free(text);
    return loaded;
}
