/* The slow program of tutorial.md. With -DREUSE it is mended, and with -fopenmp parallel. */
#include <papi.h>
#include <stdlib.h>
#include <string.h>

enum {
    POINTS = 8 << 20,
    STEPS = 20
};

static void smooth(double *grid)
{
#ifdef REUSE
    static double next[POINTS];
#else
    double *next = calloc(POINTS, sizeof *next);
    if (!next)
        abort();
#endif
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (int i = 1; i < POINTS - 1; i++)
        next[i] = (grid[i - 1] + grid[i] + grid[i + 1]) / 3;
    memcpy(grid, next, POINTS * sizeof *grid);
#ifndef REUSE
    free(next);
#endif
}

int main(void)
{
    static double grid[POINTS];
    PAPI_hl_region_begin("fill");
    for (int i = 0; i < POINTS; i++)
        grid[i] = i % 7;
    PAPI_hl_region_end("fill");
    for (int step = 0; step < STEPS; step++) {
        PAPI_hl_region_begin("smooth");
        smooth(grid);
        PAPI_hl_region_end("smooth");
    }
    return grid[POINTS / 2] > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
