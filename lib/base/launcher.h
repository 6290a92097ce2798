/* What mpirun or srun has told this process about its place in a job. */
#ifndef PMUMAP_BASE_LAUNCHER_H
#define PMUMAP_BASE_LAUNCHER_H

enum {
    NO_RANK = -1
};

struct launcher {
    long rank;                 /* or NO_RANK */
    long size;                 /* of the job, in ranks; 0 if it is not known */
    const char *rank_variable; /* which gave the rank; or NULL */
};

struct launcher launcher_read(void);

#endif
