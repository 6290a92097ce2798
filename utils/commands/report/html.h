/* A report as one page that needs no other file, and has no script. */
#ifndef PMUMAP_UTILS_COMMANDS_REPORT_HTML_H
#define PMUMAP_UTILS_COMMANDS_REPORT_HTML_H

#include <jansson.h>
#include <stdio.h>

/* `document` is a summary's, with profiles. */
void html_print(FILE *out, const json_t *document);

#endif
