/*
 * PAPI's init parses every mapping of the process twice, which is half of its time, and more in a
 * program with many libraries. It needs only the executable's: their list is made anew for whoever
 * asks.
 */
#include "components/pmumap/entry/entry.h"

#include <linux-memory.h>
#include <stdio.h>

/* The executable's code and data, and the anonymous memory that follows those. */
static void executable_find(FILE *maps, PAPI_exe_info_t *executable)
{
    PAPI_address_map_t *found = &executable->address_info;
    char line[2 * PAPI_HUGE_STR_LEN];
    for (bool past_data = false; fgets(line, sizeof line, maps);) {
        void *start = NULL;
        void *end = NULL;
        char rights[5] = "";
        int path_at = 0;
        line[strcspn(line, "\n")] = '\0';
        sscanf(line, "%p-%p %4s %*s %*s %*s %n", &start, &end, rights, &path_at);
        const char *path = line + path_at;
        const bool own = strcmp(path, executable->fullname) == 0;
        if (own && rights[2] == 'x') {
            found->text_start = start, found->text_end = end;
        } else if (own && rights[1] == 'w') {
            found->data_start = start, found->data_end = end;
            past_data = true;
        } else if (!own && past_data) {
            if (rights[1] == 'w' && *path != '/')
                found->bss_start = start, found->bss_end = end;
            return;
        }
    }
}

int pmumap_update_address_maps(papi_mdi_t *system)
{
    if (PAPI_is_initialized() != PAPI_NOT_INITED)
        return _linux_update_shlib_info(system);
    FILE *maps = fopen("/proc/self/maps", "re");
    if (maps) {
        executable_find(maps, &system->exe_info);
        fclose(maps);
    }
    return PAPI_OK;
}
