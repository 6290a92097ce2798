#ifndef PMUMAP_BENCH_EVENTS_H
#define PMUMAP_BENCH_EVENTS_H

/* A case takes the first 1, 4 or 16. There are too few software events to do without synonyms. */
static const char *const bench_events[] = {
    "perf::PAGE-FAULTS",
    "perf::MINOR-FAULTS",
    "perf::MAJOR-FAULTS",
    "perf::TASK-CLOCK",
    "perf::CPU-CLOCK",
    "perf::CONTEXT-SWITCHES",
    "perf::FAULTS",
    "perf::CS",
    "perf::PERF_COUNT_SW_PAGE_FAULTS",
    "perf::PERF_COUNT_SW_PAGE_FAULTS_MIN",
    "perf::PERF_COUNT_SW_PAGE_FAULTS_MAJ",
    "perf::PERF_COUNT_SW_TASK_CLOCK",
    "perf::PERF_COUNT_SW_CPU_CLOCK",
    "perf::PERF_COUNT_SW_CONTEXT_SWITCHES",
    "perf::FAULTS:u=1",
    "perf::MINOR-FAULTS:u=1",
};

#endif
