/* Preloaded as a tool would be: says each time that a stop passes through it. */
#include <dlfcn.h>
#include <papi.h>
#include <unistd.h>

int PAPI_stop(int EventSet, long long *values)
{
    int (*next)(int, long long *) = (int (*)(int, long long *))dlsym(RTLD_NEXT, "PAPI_stop");
    const char line[] = "wrapped\n";
    const int outcome = next(EventSet, values);
    return write(STDERR_FILENO, line, sizeof line - 1) > 0 ? outcome : PAPI_ESYS;
}
