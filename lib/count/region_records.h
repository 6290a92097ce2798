/*
 * How `pmumap stat --regions` and the measured program talk. The variable names a folder, whose
 * file "events" has a native event on each line. Each process that marks a region adds a file of
 * records. A record is a letter, numbers and a text, each after a space, and then a NUL.
 */
#ifndef PMUMAP_COUNT_REGION_RECORDS_H
#define PMUMAP_COUNT_REGION_RECORDS_H

#define REGIONS_VARIABLE "PMUMAP_REGIONS"
#define REGIONS_EVENTS_FILE "events"
#define REGIONS_RECORDS_PREFIX "process-"

enum region_record {
    RECORD_PROCESS = 'P', /* rank, the job's size, pid, host name; comes first */
    RECORD_REGION = 'R',  /* thread id, calls, nanoseconds, a count for each event, name */
    RECORD_FAILURE = 'F', /* the reason for which the process has no counts */
    RECORD_END = 'E',
};

#endif
