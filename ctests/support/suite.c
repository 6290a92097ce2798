#include "ctests/support/suite.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    AUTOMAKE_SKIPPED = 77
};

static unsigned skipped;

void suite_skip(const char *reason)
{
    printf("SKIPPED: %s; ", reason);
    skipped++;
}

bool suite_expect(bool holds, const char *file, int line, const char *format, ...)
{
    char message[2048] = "";
    if (!holds) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
    }
    return CU_assertImplementation(holds, line, message, file, "", CU_FALSE);
}

bool suite_expect_near(long long actual, long long expected, long long slack, const char *what,
                       const char *file, int line)
{
    const bool holds = actual == expected || (slack > 0 && llabs(actual - expected) <= slack);
    return suite_expect(holds, file, line, "%s is %lld (%#llx), not %lld (%#llx)", what, actual,
                        actual, expected, expected);
}

bool suite_expect_text(const char *text, const char *part, const char *file, int line)
{
    return suite_expect(text && strstr(text, part), file, line, "'%s' lacks '%s'",
                        text ? text : "(null)", part);
}

void suite_in_child(void (*work)(void))
{
    const unsigned failures = CU_get_number_of_failures();
    const pid_t child = fork();
    if (child == 0) {
        work();
        if (CU_get_number_of_failures() > failures)
            CU_basic_show_failures(CU_get_failure_list());
        _exit(CU_get_number_of_failures() > failures);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT(status == 0, "a child ended with status %#x", status);
}

int suite_run(int argc, char **argv, const struct test *tests, size_t count)
{
    if (argc > 1 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < count; i++)
            puts(tests[i].name);
        return EXIT_SUCCESS;
    }
    setvbuf(stdout, NULL, _IONBF, 0); /* tests fork */
    if (CU_initialize_registry() != CUE_SUCCESS)
        return EXIT_FAILURE;
    CU_pSuite suite = CU_add_suite(argv[0], NULL, NULL);
    for (size_t i = 0; i < count; i++)
        if (argc < 2 || strcmp(argv[1], tests[i].name) == 0)
            CU_add_test(suite, tests[i].name, tests[i].run);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();

    const unsigned failed = CU_get_number_of_tests_failed();
    const unsigned passed = CU_get_number_of_tests_run() - failed - skipped;
    printf("cases: %u passed, %u failed, %u skipped\n", passed, failed, skipped);
    CU_cleanup_registry();
    if (failed || passed + skipped == 0)
        return EXIT_FAILURE;
    return passed ? EXIT_SUCCESS : AUTOMAKE_SKIPPED;
}
