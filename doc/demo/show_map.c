/* Shows how much PAPI lists for the processor in PMUMAP_CPU, and the events that are named. */
#include <stdio.h>
#include <string.h>

#include "doc/examples/example.h"

static int natives_count(void)
{
    int count = 0;
    int code = PAPI_NATIVE_MASK;
    for (int step = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, step, 0) == PAPI_OK;
         step = PAPI_ENUM_EVENTS) {
        char name[PAPI_MAX_STR_LEN];
        CHECK(PAPI_event_code_to_name(code, name));
        count += !strpbrk(name, ":/"); /* the kernel's own events have a prefix */
    }
    return count;
}

static int presets_count(void)
{
    int count = 0;
    int code = PAPI_PRESET_MASK;
    for (int step = PAPI_ENUM_FIRST; PAPI_enum_event(&code, step) == PAPI_OK;
         step = PAPI_ENUM_EVENTS)
        count += PAPI_query_event(code) == PAPI_OK;
    return count;
}

static void event_show(const char *name)
{
    int code;
    PAPI_event_info_t info;
    CHECK(PAPI_event_name_to_code(name, &code));
    CHECK(PAPI_get_event_info(code, &info));
    printf("  %-20s ", name);
    if (!IS_PRESET(code))
        printf("%.*s", (int)strcspn(info.long_descr, ".:"), info.long_descr);
    for (unsigned i = 0; IS_PRESET(code) && i < info.count; i++)
        printf("%s%s", i ? ", " : "from ", info.name[i]);
    putchar('\n');
}

int main(int argc, char **argv)
{
    CHECK(PAPI_library_init(PAPI_VER_CURRENT));
    printf("%d events and %d presets, such as\n", natives_count(), presets_count());
    for (int i = 1; i < argc; i++)
        event_show(argv[i]);
    return EXIT_SUCCESS;
}
