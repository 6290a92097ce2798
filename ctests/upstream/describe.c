/* Prints the PMUs that the loaded PAPI's CPU component knows, or why it is disabled. */
#include <papi.h>
#include <stdio.h>

enum {
    DISABLED = 1,
    UNUSABLE = 2
};

int main(void)
{
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT) {
        puts("PAPI_library_init fails");
        return UNUSABLE;
    }
    const PAPI_component_info_t *component = PAPI_get_component_info(0);
    if (component->disabled) {
        puts(component->disabled_reason);
        return DISABLED;
    }
    for (int i = 0; i < PAPI_PMU_MAX && component->pmu_names[i]; i++)
        puts(component->pmu_names[i]);
    return 0;
}
