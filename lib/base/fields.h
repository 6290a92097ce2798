/* The fields of one line of a user's table, as an editor or a spreadsheet saves it. */
#ifndef PMUMAP_BASE_FIELDS_H
#define PMUMAP_BASE_FIELDS_H

/* They are cut out of the line in place. */
struct fields {
    char *rest;
    char separator;
};

/* What a field holds says which separators belong to it even without quotes. */
enum field_kind {
    FIELD_TEXT,
    FIELD_EVENT,   /* those in pmu/event=1,umask=2/ */
    FIELD_FORMULA, /* the same, and those in brackets */
};

/* Returns the first field. What follows it shows what divides them: commas, semicolons or tabs. */
const char *fields_begin(struct fields *fields, char *line);

/* Skips empty fields, with which spreadsheets pad a row. Empty past the last. */
char *fields_take(struct fields *fields, enum field_kind kind);

#endif
