/* What the program ctests/api/team records for stat, as the reader gives it. */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/support/host.h"
#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/regions/records.h"

#define BEGIN() SKIP_UNLESS(host_counts(), "perf_event_open is not permitted here")
/* A thread's own stack and our records take a few pages. */
#define EXPECT_FAULTS(name, thread, pages)                                                         \
    EXPECT_NEAR(row_of(name, thread)->counts[0], (pages) + 40, 40)

static const char *const events[] = {"perf::PAGE-FAULTS", "perf::TASK-CLOCK"};
static char folder[32];
static glob_t files;
static struct region_records *records;

static void run_forget(void)
{
    char path[64];
    for (size_t i = 0; i < files.gl_pathc; i++)
        remove(files.gl_pathv[i]);
    globfree(&files);
    region_records_free(records);
    snprintf(path, sizeof path, "%s/request", folder);
    remove(path);
    EXPECT_EQUAL(remove(folder), 0);
}

/* Leaves the records of the one process that has any. */
static void team_run(const char *name, bool marked_threads_only)
{
    struct refusal why;
    strcpy(folder, "records-XXXXXX");
    CU_ASSERT_FATAL(mkdtemp(folder) &&
                    region_records_request(folder, events, 2, marked_threads_only, &why));
    if (fork() == 0) {
        setenv(REGIONS_VARIABLE, folder, true);
        execl("ctests/api/team", "team", name, NULL);
        _exit(EXIT_FAILURE);
    }
    wait(NULL);
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s/" REGIONS_RECORDS_PREFIX "*", folder);
    CU_ASSERT_FATAL(glob(pattern, 0, NULL, &files) == 0);
    records = NULL;
    for (size_t i = 0; !records && i < files.gl_pathc; i++)
        records = region_records_read(files.gl_pathv[i], 2, &why);
    CU_ASSERT_PTR_NOT_NULL_FATAL(records);
}

static void soundness_expect(size_t row_count)
{
    EXPECT(!records->fault, "%s", records->fault);
    EXPECT(!records->warning, "%s", records->warning);
    EXPECT_EQUAL(records->end, PROCESS_EXITED);
    EXPECT_EQUAL(records->row_count, row_count);
    run_forget();
}

static const struct region_row *row_of(const char *name, unsigned thread)
{
    static const int64_t no_counts[] = {-1, -1};
    static const struct region_row none = {.counts = no_counts};
    for (size_t i = 0; i < records->row_count; i++)
        if (records->rows[i].thread == (int)thread && strcmp(records->rows[i].name, name) == 0)
            return &records->rows[i];
    return &none;
}

static void one_thread_has_its_tree_of_regions(void)
{
    BEGIN();
    team_run("alone", false);
    const struct region_row *outer = row_of("outer", 0), *inner = row_of("inner", 0);
    EXPECT_FAULTS("inner", 0, 400);
    CU_ASSERT(!outer->parent && inner->parent && strcmp(inner->parent, "outer") == 0);
    CU_ASSERT(inner->calls == 2 && inner->self_nanoseconds == inner->nanoseconds);
    EXPECT_EQUAL(outer->self_nanoseconds, outer->nanoseconds - inner->nanoseconds);
    soundness_expect(2);
}

static void an_older_team_counts_only_during_the_region(void)
{
    BEGIN();
    team_run("old", false);
    for (unsigned thread = 0; thread < 3; thread++) {
        EXPECT_FAULTS("loop", thread, 400 * (thread + 1));
        EXPECT_FAULTS("later", thread, 200 * (thread + 1));
        EXPECT_EQUAL(row_of("loop", thread)->is_team, thread > 0);
        EXPECT_EQUAL(row_of("loop", thread)->calls, 2);
    }
    soundness_expect(6);
}

static void a_team_may_be_born_and_end_inside(void)
{
    BEGIN();
    team_run("born", false);
    for (unsigned thread = 0; thread < 3; thread++) {
        EXPECT_FAULTS("loop", thread, 200 * (thread + 1));
        EXPECT_FAULTS("all", thread, 400 * (thread + 1));
    }
    EXPECT_FAULTS("all", 3, 800);
    soundness_expect(7);
}

static void a_region_that_threads_mark_stays_their_own(void)
{
    BEGIN();
    team_run("both", false);
    for (unsigned thread = 0; thread < 3; thread++) {
        EXPECT_FAULTS("own", thread, 200 * (thread + 1));
        CU_ASSERT(!row_of("own", thread)->is_team);
        EXPECT_FAULTS("around", thread, 400 * (thread + 1));
        EXPECT_FAULTS("after", thread, 200 * (thread + 1));
    }
    soundness_expect(9);
    team_run("both", true);
    EXPECT_FAULTS("own", 2, 600);
    soundness_expect(5);
}

static void a_large_team_gets_its_descriptors(void)
{
    BEGIN();
    struct rlimit limit;
    SKIP_UNLESS(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max > 512, "few descriptors");
    team_run("many", false);
    for (unsigned thread = 1; thread < 64; thread++)
        EXPECT_FAULTS("loop", thread, 200 * (thread % 4 + 1));
    soundness_expect(64);
}

static void a_thread_that_began_unseen_is_a_fault(void)
{
    BEGIN();
    team_run("unseen", false);
    CU_ASSERT(records->fault && strstr(records->fault, "'loop' lacks"));
    run_forget();
}

static void a_cancelled_thread_blocks_nobody(void)
{
    BEGIN();
    team_run("cancel", false);
    CU_ASSERT(records->end == PROCESS_EXITED && row_of("loop", 0)->calls == 1);
    run_forget();
}

static void finished_calls_survive_a_kill(void)
{
    BEGIN();
    team_run("killed", false);
    EXPECT_EQUAL(records->end, PROCESS_CUT_SHORT);
    EXPECT_FAULTS("outer", 0, 400);
    CU_ASSERT(row_of("outer", 0)->is_open && !row_of("inner", 0)->is_open);
    run_forget();
}

static void a_process_that_cannot_write_is_not_missed(void)
{
    BEGIN();
    team_run("starved", false);
    EXPECT_EQUAL(files.gl_pathc, 2);
    char reason[256];
    CU_ASSERT(region_records_next_loss(reason, sizeof reason) && strstr(reason, "are lost"));
    CU_ASSERT(!region_records_next_loss(reason, sizeof reason));
    run_forget();
}

/* The sanitizers judge the damaged ones. */
static void a_long_file_is_whole_and_a_damaged_one_harmless(void)
{
    BEGIN();
    team_run("names", false);
    const int file = open(files.gl_pathv[0], O_RDWR | O_CLOEXEC);
    struct refusal why;
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        const unsigned char byte = (unsigned char)random_below(&seed, 256);
        CU_ASSERT(pwrite(file, &byte, 1,
                         2000 + (100 - round) * 40 + (off_t)random_below(&seed, 40)) == 1);
        struct region_records *damaged = region_records_read(files.gl_pathv[0], 2, &why);
        for (size_t i = 0; damaged && i < damaged->row_count; i++)
            CU_ASSERT(strlen(damaged->rows[i].name) < 200);
        region_records_free(damaged);
    }
    CU_ASSERT(ftruncate(file, 0) == 0 && !region_records_read(files.gl_pathv[0], 2, &why));
    close(file);
    soundness_expect(3000);
}

SUITE(TEST(one_thread_has_its_tree_of_regions), TEST(an_older_team_counts_only_during_the_region),
      TEST(a_team_may_be_born_and_end_inside), TEST(a_region_that_threads_mark_stays_their_own),
      TEST(a_large_team_gets_its_descriptors), TEST(a_thread_that_began_unseen_is_a_fault),
      TEST(a_cancelled_thread_blocks_nobody), TEST(finished_calls_survive_a_kill),
      TEST(a_process_that_cannot_write_is_not_missed),
      TEST(a_long_file_is_whole_and_a_damaged_one_harmless))
