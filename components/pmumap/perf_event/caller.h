/*
 * PAPI_stop reads a set through the same hook as PAPI_read, and leaves it running if that fails.
 * So when there is no count to give, we look up the stack to see which of them is asking.
 */
#ifndef PMUMAP_PERF_EVENT_CALLER_H
#define PMUMAP_PERF_EVENT_CALLER_H

enum caller {
    CALLER_LOOKS,   /* PAPI_read, PAPI_read_ts, or the timer of software overflow */
    CALLER_ADDS_UP, /* PAPI_accum */
    CALLER_STOPS,   /* PAPI_stop, or one that cannot be told */
};

__attribute__((cold)) enum caller caller_find(void);

#endif
