/*
 * On Itanium, PAPI's timer includes two headers of libpfm 3 and reads a variable of its perfmon2
 * component, only to learn whether this is a Montecito. configure gives it this file for both.
 */
#ifndef PMUMAP_COMPAT_IA64_TIMER_H
#define PMUMAP_COMPAT_IA64_TIMER_H

/* Family 0x20, model 0. */
#define PFMLIB_MONTECITO_PMU 0x2000
#define _perfmon2_pfm_pmu_type ia64_family_and_model()

static int ia64_family_and_model(void)
{
    unsigned long version = 0;
    __asm__("mov %0=cpuid[%1]" : "=r"(version) : "r"(3UL));
    return (int)(version >> 16 & 0xffff);
}

#endif
