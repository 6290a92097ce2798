/* Says whether PAPI knows each name of a map-NAME.h, which headers.sh includes before this file. */
#include <err.h>
#include <papi.h>
#include <stdio.h>

#ifndef GUARD /* so that the file also compiles alone */
#include "native_maps/itanium/map-itanium.h"
#define GUARD PNE_ITANIUM_NATNAME_GUARD
#define EVENT_NAME pmumap_itanium_event_name
#endif

int main(void)
{
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        errx(1, "PAPI does not start");
    if (GUARD <= PAPI_NATIVE_MASK || EVENT_NAME(GUARD))
        errx(1, "the guard does not follow the last event");
    for (int value = PAPI_NATIVE_MASK; value < GUARD; value++) {
        int code;
        const int status = PAPI_event_name_to_code(EVENT_NAME(value), &code);
        printf("%s %s\n", status == PAPI_OK ? "known" : "unknown", EVENT_NAME(value));
    }
    return 0;
}
