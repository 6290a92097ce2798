/* Runs a program's CUnit tests, with the exit status that Automake expects. */
#ifndef PMUMAP_TEST_SUITE_H
#define PMUMAP_TEST_SUITE_H

#include <CUnit/Basic.h>
#include <stdbool.h>
#include <stddef.h>

struct test {
    const char *name;
    void (*run)(void);
};

#define TEST(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }

/* Defines main(). With an argument, the program runs only the test of that name, or with
 * --list prints the names. */
#define SUITE(...)                                                                                 \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        static const struct test tests[] = {__VA_ARGS__};                                          \
        return suite_run(argc, argv, tests, sizeof tests / sizeof tests[0]);                       \
    }

int suite_run(int argc, char **argv, const struct test *tests, size_t count);

/* Ends the running test, which then counts as skipped. */
#define SKIP_UNLESS(condition, reason)                                                             \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            suite_skip(reason);                                                                    \
            return;                                                                                \
        }                                                                                          \
    } while (0)

void suite_skip(const char *reason);

/* Runs the work in a forked child, whose failures or crash fail the running test. */
void suite_in_child(void (*work)(void));

/* Assertions that print the values involved. Each returns whether it held. */
#define EXPECT(condition, ...) suite_expect(condition, __FILE__, __LINE__, __VA_ARGS__)
#define EXPECT_EQUAL(actual, expected) EXPECT_NEAR(actual, expected, 0)
#define EXPECT_NEAR(actual, expected, slack)                                                       \
    suite_expect_near((long long)(actual), (long long)(expected), slack, #actual, __FILE__,        \
                      __LINE__)
#define EXPECT_TEXT(text, part) suite_expect_text(text, part, __FILE__, __LINE__)

__attribute__((format(printf, 4, 5))) bool suite_expect(bool holds, const char *file, int line,
                                                        const char *format, ...);
bool suite_expect_near(long long actual, long long expected, long long slack, const char *what,
                       const char *file, int line);
bool suite_expect_text(const char *text, const char *part, const char *file, int line);

#endif
