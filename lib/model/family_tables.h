/*
 * Packs the rows of the file that FAMILY_EVENTS names, and makes room for the maps of `models`.
 * Include it once in a family. Each row begins with the models that it is for, as
 * names_are_listed() takes them. New rows go last, so that the PNE_ values stay.
 *
 * THIN_EVENT(models, NAME, code, description)
 *     An event, as libpfm4 spells it. The code is that of the bare name, or THIN_NEEDS_MASK.
 * THIN_MASK(models, EVENT, NAME, code, description)
 *     A mask of an earlier event, with the whole code of EVENT:NAME. Add THIN_MERGES where the OR
 *     of such masks counts their sum, or THIN_FIELD_A and _B where the masks are values of two
 *     fields. Other combinations are left to libpfm4.
 * THIN_ALSO(models, code)
 *     The row above on further models, where its code is another.
 *
 * A whole map defines its own rows as WHOLE_EVENT("NAME", code, description).
 *
 * The file that FAMILY_DRIVER names tells of Linux's driver. The first row that applies holds.
 *
 * GENERIC(models, HARDWARE(NAME) or CACHE(CACHE, OPERATION, RESULT), code[, .config1 = value])
 * SYSFS(models, "format/term" or "events/name", "the file's text")
 */
#include "lib/base/text.h"
#include "lib/model/map.h"

#define WHOLE_EVENT(name, code, text) ROW(ROW_EVENT, code, "\0" name "\0" text)
#define THIN_EVENT(models, name, code, text) ROW(ROW_EVENT, code, models "\0" #name "\0" text)
#define THIN_MASK(models, event, name, code, text)                                                 \
    ROW(ROW_MASK, code, models "\0" #name "\0" text "\0" #event)
#define THIN_ALSO(models, code) ROW(ROW_ALSO, code, models "\0")

#define ROW_TEXT_SIZE(text) ((sizeof(text) + 7) / 8 * 8)
#define ROW_JOIN(word, number) word##number
#define ROW_MEMBER(number) ROW_JOIN(row, number)

enum {
    BEFORE_ROWS = __COUNTER__
};

static const struct {
#define ROW(kind, code, text)                                                                      \
    struct {                                                                                       \
        struct event_row head;                                                                     \
        char strings[ROW_TEXT_SIZE(text)];                                                         \
    } ROW_MEMBER(__COUNTER__);
#include FAMILY_EVENTS
#undef ROW
    struct event_row end;
} family_rows = {
#define ROW(kind, code, text) {{code, sizeof(struct event_row) + ROW_TEXT_SIZE(text), kind}, text},
#include FAMILY_EVENTS
#undef ROW
    {.kind = ROW_END},
};

enum {
    ROW_COUNT = __COUNTER__ - BEFORE_ROWS - 1
};

static struct map family_maps[LENGTH_OF(models)] SPARSE;
static struct map_event family_entries[LENGTH_OF(models) * ROW_COUNT] SPARSE;

#define FAMILY_TABLES                                                                              \
    .models = models, .model_count = LENGTH_OF(models), .rows = (const void *)&family_rows,        \
    .row_count = ROW_COUNT, .maps = family_maps, .entries = family_entries

#ifdef FAMILY_DRIVER
#define HARDWARE GENERIC_HARDWARE
#define CACHE GENERIC_CACHE
static const struct generic_code generic_codes[] = {
#define GENERIC(models, event, ...) {models, event, .code = __VA_ARGS__},
#define SYSFS(...)
#include FAMILY_DRIVER
#undef GENERIC
#undef SYSFS
};

static const struct sysfs_file sysfs_files[] = {
#define GENERIC(...)
#define SYSFS(...) {__VA_ARGS__},
#include FAMILY_DRIVER
};
#undef CACHE

#define DRIVER_TABLES                                                                              \
    .generic_codes = generic_codes, .generic_code_count = LENGTH_OF(generic_codes),                \
    .sysfs_files = sysfs_files, .sysfs_file_count = LENGTH_OF(sysfs_files)
#endif
