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
    char job[96];              /* the same in all ranks of one launch, and in no other; or empty */
    /* MPICH's mpirun names no job. The id of its process on this host tells launches apart there.
     * 0 for other launchers. */
    long proxy;
};

struct launcher launcher_read(void);

#endif
