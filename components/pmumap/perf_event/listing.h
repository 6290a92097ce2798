/* PAPI's hook for going through the native events, and through each one's masks. */
#ifndef PMUMAP_PERF_EVENT_LISTING_H
#define PMUMAP_PERF_EVENT_LISTING_H

int listing_step(unsigned *code, int step);

void listing_forget(void);

#endif
