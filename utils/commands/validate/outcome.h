/* From repeated counts to a verdict. */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_OUTCOME_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_OUTCOME_H

/* Of several, the last in this order stands for all. */
enum outcome {
    OUTCOME_RIGHT,
    OUTCOME_UNTESTED,
    OUTCOME_NOISY,
    OUTCOME_WRONG,
    OUTCOME_COUNT,
};

enum {
    REPEATS = 5
};

const char *outcome_name(enum outcome outcome);

/* Sorts the counts, so that the median is in the middle. */
enum outcome outcome_of_counts(long long counts[REPEATS], long long least, long long most);

#endif
