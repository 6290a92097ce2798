/* Prints what it takes to load whichever PAPI the loader finds, and to count a preset once. */
#include <dlfcn.h>
#include <err.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctests/guests/bench/clock.h"

static long resident_kilobytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(text, sizeof text, file))
        err(EXIT_FAILURE, "/proc/self/statm");
    fclose(file);
    return strtol(strchr(text, ' '), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

static void preset_count(void *library)
{
    int set = PAPI_NULL;
    long long count = 0;
    if (CALL(PAPI_create_eventset, &set) || CALL(PAPI_add_event, set, PAPI_TOT_INS) ||
        CALL(PAPI_start, set) || CALL(PAPI_stop, set, &count) || count <= 0)
        errx(EXIT_FAILURE, "PAPI_TOT_INS was not counted");
}

int main(void)
{
    char soname[32];
    snprintf(soname, sizeof soname, "libpapi.so.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
             PAPI_VERSION_MINOR(PAPI_VERSION));
    const long resident = resident_kilobytes();
    const long long before = instructions_so_far();
    void *library = dlopen(soname, RTLD_LAZY);
    if (!library)
        errx(EXIT_FAILURE, "%s", dlerror());
    if (CALL(PAPI_library_init, PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        errx(EXIT_FAILURE, "PAPI_library_init failed");
    const long long initialised = instructions_so_far();
    preset_count(library);
    const long long counted = instructions_so_far();
    printf("load and init\t2\t%lld\n", initialised - before);
    printf("load and count a preset\t4\t%lld\n", counted - before);
    printf("load and count, resident KB added\t2\t%ld\n", resident_kilobytes() - resident);
    return 0;
}
