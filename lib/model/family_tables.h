/*
 * Makes `family_rows` and `family_maps` of the files that FAMILY_EVENTS and FAMILY_PRESETS name.
 * Include it once in a family. In each row, `models` has bit n set for the family's model n.
 *
 * THIN_EVENT(models, NAME, code, description)
 *     An event, as libpfm4 spells it. The code is that of the bare name, or THIN_NEEDS_MASK.
 * THIN_MASK(models, EVENT, NAME, code, description)
 *     A mask of the event above, with the whole code of EVENT:NAME. Add THIN_MERGES where the OR of
 *     such masks counts their sum, or THIN_FIELD_A and _B where the masks are values of two
 *     fields. Other combinations are left to libpfm4.
 * THIN_ALSO(models, code)
 *     The row above on further models, where its code is another.
 * THIN_PRESET(models, PAPI_NAME, "A:MASK + 2*B - C:c=1", note)
 *     A weighted sum, with spaces around its signs only. The note may be "".
 * THIN_LEFT_OUT(models, PAPI_NAME, "why; count this instead")
 */
#include "lib/model/family.h"

#define THIN_EVENT(models, name, code, text) ROW(ROW_EVENT, models, code, #name "\0" text)
#define THIN_MASK(models, event, name, code, text) ROW(ROW_MASK, models, code, #name "\0" text)
#define THIN_ALSO(models, code) ROW(ROW_ALSO, models, code, "")
#define THIN_PRESET(models, name, sum, note) ROW(ROW_PRESET, models, 0, #name "\0" sum "\0" note)
#define THIN_LEFT_OUT(models, name, note) ROW(ROW_PRESET, models, 0, #name "\0\0" note)

#define ROW_TEXT_SIZE(text) ((sizeof(text) + 7) / 8 * 8)
#define ROW_JOIN(word, number) word##number
#define ROW_MEMBER(number) ROW_JOIN(row, number)

static const struct {
#define ROW(kind, models, code, text)                                                              \
    struct {                                                                                       \
        struct family_row head;                                                                    \
        char strings[ROW_TEXT_SIZE(text)];                                                         \
    } ROW_MEMBER(__COUNTER__);
#include FAMILY_EVENTS
#include FAMILY_PRESETS
#undef ROW
    struct family_row end;
} family_rows = {
#define ROW(kind, models, code, text)                                                              \
    {{code, models, sizeof(struct family_row) + ROW_TEXT_SIZE(text), kind}, text},
#include FAMILY_EVENTS
#include FAMILY_PRESETS
#undef ROW
    {.kind = ROW_END},
};

static struct thin_map *family_maps[FAMILY_MAX_MODELS];

#undef THIN_EVENT
#undef THIN_MASK
#undef THIN_ALSO
#undef THIN_PRESET
#undef THIN_LEFT_OUT
