/* A file of results: it has one writer, and is whole or absent. */
#ifndef PMUMAP_UTILS_OUTPUT_OUTPUT_FILE_H
#define PMUMAP_UTILS_OUTPUT_OUTPUT_FILE_H

#include <limits.h>
#include <stdio.h>

#include "lib/base/refusal.h"

struct output_file {
    FILE *stream;
    char path[PATH_MAX];  /* empty for standard output */
    char draft[PATH_MAX]; /* what is written until it takes the path's place; or empty */
    int error;            /* of the first write that failed */
};

/* Expands %r, %h, %p and %% in the name. NULL is standard output. */
bool output_file_open(struct output_file *file, const char *name, struct refusal *why);

/* For a timeline: lets readers see what has been written so far. */
bool output_file_publish(struct output_file *file, struct refusal *why);

/* Without `keep`, what has not been published is dropped, and an older file stays as it was. */
bool output_file_close(struct output_file *file, bool keep, struct refusal *why);

#endif
