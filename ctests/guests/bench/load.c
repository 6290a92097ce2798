/* Prints the instructions that it takes to load and initialise whichever PAPI the loader finds. */
#include <dlfcn.h>
#include <err.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

#include "ctests/guests/bench/clock.h"

int main(void)
{
    char soname[32];
    snprintf(soname, sizeof soname, "libpapi.so.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
             PAPI_VERSION_MINOR(PAPI_VERSION));
    const long long before = instructions_so_far();
    void *library = dlopen(soname, RTLD_LAZY);
    if (!library)
        errx(EXIT_FAILURE, "%s", dlerror());
    int (*library_init)(int) = dlsym(library, "PAPI_library_init");
    if (library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        errx(EXIT_FAILURE, "PAPI_library_init failed");
    printf("load and init\t2\t%lld\n", instructions_so_far() - before);
    return 0;
}
