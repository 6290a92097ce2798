/* Instructions run so far, the kernel's included, by means that take no counter. */
#ifndef PMUMAP_GUEST_BENCH_CLOCK_H
#define PMUMAP_GUEST_BENCH_CLOCK_H

long long instructions_so_far(void);

#endif
