/* On POWER, PAPI scales the time base to cycles by a factor that the CPU component has to set. */
#include <string.h>

#include "ctests/support/papi_sets.h"

/* 0 unless /proc/cpuinfo has a line as POWER's does: "clock : 3000.000000MHz". */
static double stated_megahertz(void)
{
    double megahertz = 0;
    FILE *file = fopen("/proc/cpuinfo", "re");
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, "clock\t", 6) == 0)
            megahertz = strtod(strchr(line, ':') + 1, NULL);
    if (file)
        fclose(file);
    return megahertz;
}

/* PAPI takes the highest frequency, and the file states the present one. */
static void real_cycles_pass_at_the_processors_rate(void)
{
    const double stated = stated_megahertz();
    SKIP_UNLESS(stated > 0, "this is not a POWER processor");
    papi_restart();
    const long long cycles = PAPI_get_real_cyc();
    const long long microseconds = PAPI_get_real_usec();
    usleep(50000);
    const double measured =
        (double)(PAPI_get_real_cyc() - cycles) / (double)(PAPI_get_real_usec() - microseconds);
    EXPECT(measured > 0.8 * stated && measured < 2.5 * stated, "%g MHz, not %g", measured, stated);
}

SUITE(TEST(real_cycles_pass_at_the_processors_rate))
