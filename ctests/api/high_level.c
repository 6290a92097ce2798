/* PAPI's high-level API without stat. Each program runs in a child, which writes files at its exit.
 */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <jansson.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/support/papi_sets.h"
#include "ctests/support/workload.h"

#define FAULTS "perf::PAGE-FAULTS"
#define BEGIN()                                                                                    \
    SKIP_UNLESS_COUNTING();                                                                        \
    folder_renew()
/* The API's own records take a page now and then. */
#define EXPECT_FAULTS(call, pages) EXPECT_NEAR(count_of(call, FAULTS), (pages) + 10, 10)

static char folder[32], errors[4096], output[4096];

static int entry_remove(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void folder_renew(void)
{
    PAPI_shutdown();
    strcpy(folder, "high-level-XXXXXX");
    CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(folder));
}

static void folder_remove(void)
{
    nftw(folder, entry_remove, 8, FTW_DEPTH | FTW_PHYS);
}

static void text_take(FILE *file, char *text)
{
    rewind(file);
    text[fread(text, 1, sizeof errors - 1, file)] = '\0';
    fclose(file);
}

static void program_run(const char *events, void (*program)(void))
{
    FILE *err = tmpfile(), *out = tmpfile();
    fflush(NULL);
    if (fork() == 0) {
        dup2(fileno(err), STDERR_FILENO);
        dup2(fileno(out), STDOUT_FILENO);
        setenv("PAPI_EVENTS", events, true);
        if (chdir(folder) == 0)
            program();
        exit(EXIT_SUCCESS);
    }
    int status = -1;
    wait(&status);
    text_take(err, errors);
    text_take(out, output);
    EXPECT(status == 0, "the program ended with %#x: %s", (unsigned)status, errors);
}

#define MUST_GIVE(call, outcome)                                                                   \
    ((call) == (outcome) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), _exit(1)))
#define MUST(call) MUST_GIVE(call, PAPI_OK)

static void region_run(const char *name, size_t pages)
{
    MUST(PAPI_hl_region_begin(name));
    fault_pages(pages);
    MUST(PAPI_hl_region_end(name));
}

static size_t files_count(const char *pattern)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, pattern);
    glob_t found = {0};
    const size_t count = glob(path, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static json_t *file_load(const char *pattern)
{
    char path[128];
    snprintf(path, sizeof path, "%s/papi_hl_output/%s", folder, pattern);
    glob_t found = {0};
    json_error_t error = {0};
    json_t *file = glob(path, 0, NULL, &found) == 0 && found.gl_pathc == 1
                       ? json_load_file(found.gl_pathv[0], JSON_REJECT_DUPLICATES, &error)
                       : NULL;
    EXPECT(file, "%s is not one file of JSON: %s", path, error.text);
    globfree(&found);
    return file;
}

static json_t *at(const json_t *object, const char *first, const char *second)
{
    return json_object_get(json_object_get(object, first), second);
}

static json_t *call_of(const json_t *file, const char *thread, int number)
{
    char key[16];
    snprintf(key, sizeof key, "%d", number);
    return at(at(file, "threads", thread), "regions", key);
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "-99";
}

static long long count_of(const json_t *object, const char *key)
{
    return strtoll(text_of(object, key), NULL, 10);
}

static void nested_run(void)
{
    MUST(PAPI_hl_region_begin("outer"));
    for (int i = 0; i < 100; i++)
        region_run("pages", 50);
    MUST(PAPI_hl_read("outer"));
    fault_pages(100);
    MUST(PAPI_hl_read("outer"));
    MUST(PAPI_hl_region_end("outer"));
    for (int depth = 0; depth < 50; depth++)
        MUST(PAPI_hl_region_begin("deep"));
    for (int depth = 0; depth < 50; depth++)
        MUST(PAPI_hl_region_end("deep"));
    region_run("\"q\" \\ \n \xc3\xa9 \xe9 \xed\xa0\x80", 0);
}

static void the_file_has_papis_form(void)
{
    BEGIN();
    program_run("perf::TASK-CLOCK, " FAULTS, nested_run);
    CU_ASSERT_STRING_EQUAL(errors, "");
    json_t *file = file_load("rank_??????.json");
    CU_ASSERT_STRING_EQUAL(text_of(at(file, "event_definitions", FAULTS), "type"), "delta");
    CU_ASSERT_STRING_EQUAL(text_of(at(file, "event_definitions", FAULTS), "component"),
                           "perf_event");
    EXPECT_EQUAL(count_of(file, "papi_version"), PAPI_VERSION_MAJOR(PAPI_VERSION));
    for (int i = 1; i <= 100; i++) {
        const json_t *call = call_of(file, "0", i);
        EXPECT_FAULTS(call, 50);
        EXPECT_EQUAL(count_of(call, "parent_region_id"), 0);
        CU_ASSERT(count_of(call, "real_time_nsec") > 0 && count_of(call, "cycles") >= 0);
    }
    const json_t *outer = json_object_get(call_of(file, "0", 0), FAULTS);
    EXPECT_NEAR(count_of(outer, "read_1"), 5020, 20);
    EXPECT_NEAR(count_of(outer, "read_2"), 5120, 20);
    EXPECT_NEAR(count_of(outer, "region_value"), 5120, 20);
    EXPECT_EQUAL(count_of(call_of(file, "0", 0), "parent_region_id"), -1);
    EXPECT_EQUAL(count_of(call_of(file, "0", 150), "parent_region_id"), 149);
    CU_ASSERT_STRING_EQUAL(text_of(call_of(file, "0", 151), "name"),
                           "\"q\" \\ \n \xc3\xa9 \\xe9 \\xed\\xa0\\x80");
    json_decref(file);
    folder_remove();
}

static void two_run(void)
{
    region_run("a", 300);
    region_run("b", 200);
}

static void defined_run(void)
{
    variable_file_set("PAPI_USER_EVENTS_FILE",
                      "CPU,perf\nEVENT,SHARE,DERIVED_INFIX,N0*100/N1,MINOR-FAULTS,PAGE-FAULTS\n");
    two_run();
}

static void names_are_taken_as_users_write_them(void)
{
    BEGIN();
    program_run(" page-faults;" FAULTS " =delta,, perf::TASK-CLOCK = instant\r\nSHARE  ZEBRA,"
                "software/config=2,config1=0/ page_fault_rate " FAULTS,
                defined_run);
    EXPECT_TEXT(errors, "the regions lack ZEBRA: ");
    CU_ASSERT(strchr(errors, '\n') == strrchr(errors, '\n'));
    json_t *file = file_load("*");
    const json_t *first = call_of(file, "0", 0), *second = call_of(file, "0", 1);
    EXPECT_FAULTS(second, 200);
    EXPECT_EQUAL(count_of(second, "page-faults"), count_of(second, FAULTS));
    EXPECT_EQUAL(count_of(second, "software/config=2,config1=0/"), count_of(second, FAULTS));
    CU_ASSERT(count_of(second, "perf::TASK-CLOCK") > count_of(first, "perf::TASK-CLOCK"));
    CU_ASSERT_STRING_EQUAL(text_of(at(file, "event_definitions", "perf::TASK-CLOCK"), "type"),
                           "instant");
    CU_ASSERT(count_of(first, "SHARE") == 100 && count_of(second, "SHARE") == 100);
    CU_ASSERT(json_is_false(json_object_get(at(file, "event_definitions", "SHARE"), "sum")));
    CU_ASSERT_STRING_EQUAL(text_of(json_object_get(file, "pmumap"), "metrics"), "page_fault_rate");
    json_decref(file);
    folder_remove();
}

static void *worker_run(void *unregisters)
{
    region_run("work", 100);
    if (unregisters) {
        MUST(PAPI_unregister_thread());
        region_run("again", 200);
    }
    return NULL;
}

static void farewell_run(void)
{
    region_run("farewell", 400);
}

static void lives_run(void)
{
    atexit(farewell_run);
    region_run("first", 10);
    const int descriptors = perf_descriptor_count();
    for (int i = 0; i < 2; i++) {
        pthread_t worker;
        pthread_create(&worker, NULL, worker_run, i ? &worker : NULL);
        pthread_join(worker, NULL);
    }
    MUST_GIVE(perf_descriptor_count(), descriptors);
    MUST(PAPI_hl_stop());
    MUST_GIVE(PAPI_hl_stop(), PAPI_ENOEVNT);
    const int set = SET_OF(FAULTS);
    MUST(PAPI_start(set));
    MUST(PAPI_stop(set, NULL));
    region_run("second", 20);
    PAPI_shutdown();
    region_run("third", 30);
    PAPI_shutdown();
}

static void regions_outlive_threads_and_shutdowns(void)
{
    BEGIN();
    program_run(FAULTS, lives_run);
    CU_ASSERT_STRING_EQUAL(errors, "");
    json_t *file = file_load("*");
    EXPECT_FAULTS(call_of(file, "0", 1), 20);
    EXPECT_FAULTS(call_of(file, "0", 2), 30);
    EXPECT_FAULTS(call_of(file, "0", 3), 400);
    EXPECT_FAULTS(call_of(file, "1", 0), 100);
    EXPECT_FAULTS(call_of(file, "2", 0), 100);
    EXPECT_FAULTS(call_of(file, "2", 1), 200);
    json_decref(file);
    folder_remove();
}

static pthread_barrier_t meeting;

static void *survivor_run(void *unused)
{
    region_run("before", 100);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    region_run("after", 200);
    return unused;
}

static void survivors_run(void)
{
    pthread_t survivors[2];
    mallopt(M_PERTURB, 0x5a); /* so that nothing that the shutdown frees can still be used */
    pthread_barrier_init(&meeting, NULL, 3);
    region_run("first", 0);
    for (int i = 0; i < 2; i++)
        pthread_create(&survivors[i], NULL, survivor_run, NULL);
    pthread_barrier_wait(&meeting);
    PAPI_shutdown();
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < 2; i++)
        pthread_join(survivors[i], NULL);
    region_run("last", 300);
}

static void threads_go_on_after_anothers_shutdown(void)
{
    BEGIN();
    program_run(FAULTS, survivors_run);
    CU_ASSERT_STRING_EQUAL(errors, "");
    json_t *file = file_load("*");
    EXPECT_FAULTS(call_of(file, "0", 1), 300);
    EXPECT_FAULTS(call_of(file, "1", 1), 200);
    EXPECT_FAULTS(call_of(file, "2", 1), 200);
    json_decref(file);
    folder_remove();
}

static void *pages_run(void *unused)
{
    fault_pages(500);
    return unused;
}

static void whole_process_run(void)
{
    pthread_t helper;
    papi_restart();
    MUST(PAPI_set_granularity(PAPI_GRN_PROC));
    MUST(PAPI_hl_region_begin("all"));
    pthread_create(&helper, NULL, pages_run, NULL);
    pthread_join(helper, NULL);
    MUST(PAPI_hl_region_end("all"));
}

static void the_default_granularity_applies(void)
{
    SKIP_UNLESS(kernel_follows_threads(), "needs Linux 5.13");
    BEGIN();
    program_run(FAULTS, whole_process_run);
    json_t *file = file_load("*");
    EXPECT_NEAR(count_of(call_of(file, "0", 0), FAULTS), 530, 30);
    json_decref(file);
    folder_remove();
}

static void fork_run(void)
{
    setenv("PMI_RANK", "3", true);
    MUST(PAPI_hl_region_begin("parent"));
    fault_pages(1000);
    if (fork() == 0) {
        region_run("child", 500);
        MUST_GIVE(PAPI_library_init(PAPI_VER_CURRENT), (int)PAPI_VER_CURRENT);
        region_run("child", 600);
        MUST(PAPI_hl_region_end("parent"));
        return;
    }
    if (fork() == 0)
        return;
    while (wait(NULL) > 0)
        continue;
    MUST(PAPI_hl_region_end("parent"));
}

static void a_forked_child_has_only_its_own_regions(void)
{
    BEGIN();
    program_run(FAULTS, fork_run);
    CU_ASSERT_STRING_EQUAL(errors, "");
    EXPECT_EQUAL(files_count("papi_hl_output*/*"), 2);
    json_t *child = file_load("rank_000003.json"), *parent = file_load("rank_000003_*.json");
    EXPECT_FAULTS(call_of(child, "0", 0), 500);
    EXPECT_FAULTS(call_of(child, "0", 1), 600);
    CU_ASSERT(!call_of(child, "0", 2) && !call_of(parent, "0", 1));
    EXPECT_NEAR(count_of(call_of(parent, "0", 0), FAULTS), 1050, 50);
    json_decref(child);
    json_decref(parent);
    folder_remove();
}

static void mistakes_run(void)
{
    MUST_GIVE(PAPI_hl_region_end("early"), PAPI_EMISC);
    MUST_GIVE(PAPI_hl_region_begin(NULL), PAPI_EINVAL);
    MUST(PAPI_hl_region_begin("open"));
    MUST(PAPI_hl_region_begin("a"));
    MUST(PAPI_hl_region_begin("b"));
    fault_pages(100);
    MUST(PAPI_hl_region_end("a"));
    for (int i = 0; i < 3; i++)
        MUST_GIVE(PAPI_hl_region_end("stray"), PAPI_EINVAL);
    MUST(PAPI_hl_stop());
    const int set = SET_OF(FAULTS);
    MUST(PAPI_start(set));
    MUST_GIVE(PAPI_hl_region_begin("blocked"), PAPI_EISRUN);
    MUST(PAPI_hl_region_end("blocked"));
    fault_pages(5000);
    MUST(PAPI_stop(set, NULL));
    region_run("c", 200);
    MUST(PAPI_hl_region_end("b"));
}

static void each_mistake_is_told_and_spoils_nothing_else(void)
{
    BEGIN();
    program_run(FAULTS, mistakes_run);
    EXPECT_TEXT(errors, "'early' by a thread that had not begun it");
    EXPECT_TEXT(errors, "'open' was begun and never ended");
    EXPECT_TEXT(errors, "stopped inside the region 'b'");
    EXPECT_TEXT(errors, "one set of a component at a time");
    const char *stray = strstr(errors, "'stray'");
    CU_ASSERT(stray && !strstr(stray + 1, "'stray'"));
    json_t *file = file_load("*");
    CU_ASSERT(!call_of(file, "0", 0) && !call_of(file, "0", 3));
    EXPECT_FAULTS(call_of(file, "0", 1), 100);
    EXPECT_EQUAL(count_of(call_of(file, "0", 1), "parent_region_id"), -1);
    EXPECT_NEAR(count_of(call_of(file, "0", 2), FAULTS), 330, 30);
    EXPECT_FAULTS(call_of(file, "0", 4), 200);
    json_decref(file);
    folder_remove();
}

static void elsewhere_run(void)
{
    setenv("PAPI_OUTPUT_DIRECTORY", "deep/er", true);
    setenv("PAPI_REPORT", "1", true);
    region_run("a", 1);
    MUST(chdir("/"));
}

static void nowhere_run(void)
{
    setenv("PAPI_OUTPUT_DIRECTORY", "/dev/null/none", true);
    region_run("a", 1);
}

static void the_variables_choose_the_output(void)
{
    BEGIN();
    program_run(FAULTS, elsewhere_run);
    EXPECT_EQUAL(files_count("deep/er/papi_hl_output/rank_*.json"), 1);
    EXPECT_TEXT(output, "PAPI-HL Output:\n{");
    program_run(FAULTS, nowhere_run);
    EXPECT_TEXT(errors, "the regions are lost, as /dev/null/none");
    folder_remove();
}

/* A new process, since a forked one has its parent's age. */
static void rank_run(const char *rank, const char *job)
{
    if (fork() == 0) {
        setenv("PMI_RANK", rank, true);
        setenv("PMI_SIZE", "3", true);
        setenv("PMI_JOBID", job, true);
        setenv("PAPI_EVENTS", FAULTS, true);
        setenv("PAPI_OUTPUT_DIRECTORY", folder, true);
        execl("ctests/api/team", "team", "alone", NULL);
        _exit(EXIT_FAILURE);
    }
    int status = -1;
    wait(&status);
    EXPECT_EQUAL(status, 0);
}

static void a_late_rank_joins_its_own_jobs_folder(void)
{
    BEGIN();
    rank_run("0", "");
    rank_run("2", "");
    CU_ASSERT(files_count("papi_hl_output/*") == 2 && files_count("*") == 1);
    json_t *file = file_load("rank_000002.json");
    EXPECT_EQUAL(json_integer_value(at(file, "pmumap", "ranks")), 3);
    json_decref(file);
    rank_run("2", ""); /* the next run */
    CU_ASSERT(files_count("papi_hl_output/*") == 1 && files_count("*") == 2);
    rank_run("1", "another");
    rank_run("0", "another");
    CU_ASSERT(files_count("papi_hl_output/*") == 2 && files_count("*") == 3);
    folder_remove();
}

SUITE(TEST(the_file_has_papis_form), TEST(names_are_taken_as_users_write_them),
      TEST(regions_outlive_threads_and_shutdowns), TEST(a_forked_child_has_only_its_own_regions),
      TEST(each_mistake_is_told_and_spoils_nothing_else), TEST(the_variables_choose_the_output),
      TEST(threads_go_on_after_anothers_shutdown), TEST(the_default_granularity_applies),
      TEST(a_late_rank_joins_its_own_jobs_folder))
