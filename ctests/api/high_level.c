/* PAPI's high-level API, which writes its results when the process ends. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

enum {
    REGIONS = 100
};

static void regions_run(const char *folder)
{
    setenv("PAPI_EVENTS", "perf::TASK-CLOCK, perf::PAGE-FAULTS", true);
    setenv("PAPI_OUTPUT_DIRECTORY", folder, true);
    int outcome = PAPI_OK;
    for (int region = 0; region < REGIONS; region++) {
        outcome |= PAPI_hl_region_begin("pages");
        fault_pages(500);
        outcome |= PAPI_hl_region_end("pages");
    }
    exit(outcome != PAPI_OK);
}

static void each_region_has_its_faults(void)
{
    SKIP_UNLESS_COUNTING();
    PAPI_shutdown();
    char folder[] = "high-level-XXXXXX";
    CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(folder));
    if (fork() == 0)
        regions_run(folder);
    int status = -1;
    wait(&status);
    EXPECT_EQUAL(status, 0);

    char path[128];
    snprintf(path, sizeof path, "%s/papi_hl_output/*.json", folder);
    glob_t found;
    CU_ASSERT_FATAL(glob(path, 0, NULL, &found) == 0);
    FILE *file = fopen(found.gl_pathv[0], "re");
    int regions = 0;
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        const char key[] = "\"perf::PAGE-FAULTS\":\"";
        const char *value = strstr(line, key);
        /* The API's own records take a page now and then. */
        regions += value && EXPECT_NEAR(strtol(value + strlen(key), NULL, 10), 505, 5);
    }
    EXPECT_EQUAL(regions, REGIONS);
    if (file)
        fclose(file);
    remove(found.gl_pathv[0]);
    globfree(&found);
    *strrchr(path, '/') = '\0';
    remove(path);
    remove(folder);
}

SUITE(TEST(each_region_has_its_faults))
