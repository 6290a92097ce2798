/*
 * The core's one loader reads the presets and then the user's events, from the paths in the
 * environment, for one processor name. It trips on CRLF, and overwrites a path that it cannot open.
 * So it gets a clean copy of one file at a time, in which this host has a single name.
 */
#include "components/pmumap/perf_event/event_files.h"

#include <stdio.h>
#include <sys/mman.h>

#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/papi_core.h"
#include "components/pmumap/perf_event/report.h"
#include "native_maps/linux/generic.h"
#include "native_maps/text.h"

enum file_kind {
    PRESET_FILE,
    USER_FILE,
    FILE_KINDS,
};

static const char *const variables[FILE_KINDS] = {"PAPI_CSV_EVENT_FILE", "PAPI_USER_EVENTS_FILE"};

#define HOST_NAME "pmumap"

enum {
    LONGEST_LINE = 2000 /* the core would take the rest of a longer one for a new line */
};

static const char *path_of(enum file_kind kind)
{
    const char *path = getenv(variables[kind]);
    return path && *path ? path : NULL;
}

/* Runs the core's loader with these paths in the environment. NULL leaves a variable unset. */
static bool loader_run(const char *const paths[FILE_KINDS], const char *processor, int type,
                       struct refusal *why)
{
    char *saved[FILE_KINDS];
    for (enum file_kind kind = 0; kind < FILE_KINDS; kind++) {
        const char *value = getenv(variables[kind]);
        saved[kind] = value ? strdup(value) : NULL;
        if (paths[kind])
            setenv(variables[kind], paths[kind], true);
        else if (value)
            unsetenv(variables[kind]);
    }
    char name[PAPI_MIN_STR_LEN];
    text_copy(name, sizeof name, processor);
    const int outcome = _papi_load_preset_table(name, type, OUR_COMPONENT);
    for (enum file_kind kind = 0; kind < FILE_KINDS; kind++) {
        if (saved[kind])
            setenv(variables[kind], saved[kind], true);
        else if (paths[kind])
            unsetenv(variables[kind]);
        free(saved[kind]);
    }
    return outcome == PAPI_OK ||
           refuse(why, REFUSAL_SYSTEM, "PAPI could not load its event definitions");
}

bool event_files_load_papi_table(const pfm_pmu_info_t *core, struct refusal *why)
{
    const char *const none[FILE_KINDS] = {NULL};
    return loader_run(none, core->name, (int)core->pmu, why);
}

static bool names_this_host(const char *processor)
{
    const struct map *map = host.machine.map;
    if (map_has_prefix(&generic_map, processor) || (map && map_has_prefix(map, processor)))
        return true;
    const struct libpfm *libpfm = map ? NULL : libpfm_load();
    return libpfm && libpfm->core && strcasecmp(libpfm->core->name, processor) == 0;
}

/* Like the core, takes commas in a row for one. Gives "" past the last field. */
static char *field_next(char **rest)
{
    char *field = strtok_r(*rest, ",", rest);
    return text_trim(field ? field : *rest);
}

/* The core means to skip a definition that lacks a part, but frees a preset's constant name. */
static bool definition_is_whole(char *rest)
{
    int derivation = NOT_DERIVED;
    if (!*field_next(&rest) || _papi_hwi_derived_type(field_next(&rest), &derivation) != PAPI_OK)
        return false;
    const bool has_formula = derivation == DERIVED_POSTFIX || derivation == DERIVED_INFIX;
    return (!has_formula || *field_next(&rest)) && *field_next(&rest);
}

/* Returns whether the line is sound. One that is not is left empty, to keep the numbering. */
static bool line_copy(char *line, FILE *copy)
{
    const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    const char *text = text_trim(line);

    char fields[LONGEST_LINE + 2];
    text_copy(fields, sizeof fields, text);
    char *rest = fields;
    const char *keyword = field_next(&rest);
    const bool defines = strcasecmp(keyword, "PRESET") == 0 || strcasecmp(keyword, "EVENT") == 0;
    const bool sound = !defines || definition_is_whole(rest);
    if (strcasecmp(keyword, "CPU") == 0 && names_this_host(field_next(&rest)))
        text = "CPU," HOST_NAME;
    fprintf(copy, "%s\n", sound ? text : "");
    return sound;
}

static bool lines_copy(FILE *file, FILE *copy, enum file_kind kind, struct refusal *why)
{
    char line[LONGEST_LINE + 2];
    for (size_t number = 1; fgets(line, sizeof line, file); number++) {
        if (!strchr(line, '\n') && !feof(file))
            return refuse(why, REFUSAL_INVALID,
                          "%s: line %zu of %s is not text of at most %d bytes", variables[kind],
                          number, path_of(kind), LONGEST_LINE);
        if (!line_copy(line, copy)) {
            refuse(why, REFUSAL_INVALID,
                   "line %zu of %s is skipped; a definition is EVENT,NAME,DERIVATION,TERM...",
                   number, path_of(kind));
            report(why);
        }
    }
    return (!ferror(file) && fflush(copy) == 0) ||
           refuse_errno(why, "%s: cannot read %s", variables[kind], path_of(kind));
}

static bool file_load(enum file_kind kind, struct refusal *why)
{
    FILE *file = fopen(path_of(kind), "re");
    if (!file)
        return refuse_errno(why, "%s: cannot open %s", variables[kind], path_of(kind));
    const int descriptor = memfd_create("pmumap-events", MFD_CLOEXEC);
    FILE *copy = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool loaded = copy ? lines_copy(file, copy, kind, why)
                       : refuse_errno(why, "%s: cannot copy it", variables[kind]);
    fclose(file);
    if (loaded) {
        char path[64] = "";
        text_append(path, sizeof path, "/proc/self/fd/%d", descriptor);
        const char *paths[FILE_KINDS] = {[PRESET_FILE] = "/dev/null"};
        paths[kind] = path;
        loaded = loader_run(paths, HOST_NAME, 0, why);
    }
    if (copy)
        fclose(copy);
    else if (descriptor >= 0)
        close(descriptor);
    return loaded;
}

bool event_files_replace_presets(void)
{
    return path_of(PRESET_FILE) != NULL;
}

bool event_files_load_presets(struct refusal *why)
{
    return file_load(PRESET_FILE, why);
}

bool event_files_load_user_events(struct refusal *why)
{
    user_defined_events_count = 0; /* the loader counts on from a parent's */
    return !path_of(USER_FILE) || file_load(USER_FILE, why);
}
