/* An MPI program with one marked region, in which rank n touches 1000 * (n + 1) pages. */
#include <mpi.h>
#include <papi.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), size = 1000 * (size_t)(rank + 1) * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return EXIT_FAILURE;
    madvise(memory, size, MADV_NOHUGEPAGE);
    PAPI_hl_region_begin("touch");
    for (size_t offset = 0; offset < size; offset += page)
        ((volatile char *)memory)[offset] = 1;
    PAPI_hl_region_end("touch");
    return MPI_Finalize();
}
