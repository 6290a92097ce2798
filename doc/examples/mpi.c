/* Binds each MPI rank to a core, counts its work, and reduces the counts. */
#include <hwloc.h>
#include <mpi.h>
#include <stdio.h>

#include "example.h"

/* The ranks of a node take its cores in turn. Leave this out if your launcher binds them. */
static void rank_bind(int rank)
{
    MPI_Comm node;
    int place;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_free(&node);

    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0 || hwloc_topology_load(topology) != 0)
        err(EXIT_FAILURE, "hwloc");
    const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    const unsigned turn = (unsigned)place % hwloc_get_nbobjs_by_depth(topology, depth);
    hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, turn);
    if (hwloc_set_cpubind(topology, core->cpuset, HWLOC_CPUBIND_PROCESS) != 0)
        err(EXIT_FAILURE, "hwloc_set_cpubind");
    printf("rank %d is bound to core %u\n", rank, core->logical_index);
    fflush(stdout);
    hwloc_topology_destroy(topology);
}

static void counts_report(const long long *values, int own_count, int rank)
{
    int ranks;
    int count; /* nodes may differ in what they can count */
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Allreduce(&own_count, &count, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);

    long long least[EVENTS];
    long long sum[EVENTS];
    long long most[EVENTS];
    MPI_Reduce(values, least, count, MPI_LONG_LONG, MPI_MIN, 0, MPI_COMM_WORLD);
    MPI_Reduce(values, sum, count, MPI_LONG_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(values, most, count, MPI_LONG_LONG, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank != 0)
        return;
    printf("%-18s %12s %14s %12s\n", "event", "minimum", "mean", "maximum");
    for (int i = 0; i < count; i++)
        printf("%-18s %12lld %14.1f %12lld\n", event_names[i], least[i], (double)sum[i] / ranks,
               most[i]);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    rank_bind(rank);

    CHECK(PAPI_library_init(PAPI_VER_CURRENT));
    int set;
    const int count = set_create(&set);
    const size_t length = LENGTH * (size_t)(rank + 1); /* rank n does n + 1 shares */
    double *arrays = arrays_map(length);

    long long values[EVENTS];
    CHECK(PAPI_start(set));
    triad(arrays, length, PASSES / 10);
    CHECK(PAPI_stop(set, values));

    counts_report(values, count, rank);
    PAPI_shutdown();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
