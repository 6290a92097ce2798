#include "native_maps/libpfm/modifiers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "native_maps/libpfm/library.h"

struct modifier_list {
    struct modifier_list *next;
    int index;
    size_t count;
    struct modifier modifiers[];
};

/* libpfm4 builds an event's whole list to give one entry, so each list is kept, as libpfm4 is. */
static struct modifier_list *_Atomic lists[251];

static struct modifier_list *list_read(int index)
{
    const struct libpfm *pfm = libpfm_load();
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm->get_event_info(index, PFM_OS_PERF_EVENT_EXT, &event) != PFM_SUCCESS)
        return NULL;
    struct modifier_list *list =
        calloc(1, sizeof *list + (size_t)event.nattrs * sizeof *list->modifiers);
    for (int n = 0; list && n < event.nattrs; n++) {
        pfm_event_attr_info_t info = {.size = sizeof info};
        if (pfm->get_event_attr_info(index, n, PFM_OS_PERF_EVENT_EXT, &info) != PFM_SUCCESS)
            continue;
        const bool is_mask = info.type == PFM_ATTR_UMASK;
        const uint64_t max = info.type == PFM_ATTR_MOD_BOOL ? 1 : UINT64_MAX;
        if (is_mask || (info.ctrl == PFM_ATTR_CTRL_PMU && !name_is_qualifier(info.name)))
            list->modifiers[list->count++] =
                (struct modifier){info.name, info.desc, is_mask ? 0 : max, NULL};
    }
    return list;
}

size_t libpfm_modifiers(int index, const struct modifier **modifiers)
{
    struct modifier_list *_Atomic *bucket = &lists[(size_t)index % LENGTH_OF(lists)];
    struct modifier_list *list = *bucket;
    while (list && list->index != index)
        list = list->next;
    if (!list && (list = list_read(index))) {
        list->index = index;
        while (!atomic_compare_exchange_weak(bucket, &list->next, list))
            continue;
    }
    *modifiers = list ? list->modifiers : NULL;
    return list ? list->count : 0;
}
