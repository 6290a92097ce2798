#include "utils/commands/doctor/findings.h"

#include <stdarg.h>
#include <string.h>

#include "utils/output/output.h"

static const char *const severity_names[] = {"ok", "note", "problem"};

void finding_add(json_t *findings, const char *subject, enum severity severity, const char *remedy,
                 const char *format, ...)
{
    char text[CELL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_array_append_new(
        findings, json_pack("{ss ss so so}", "subject", subject, "status", severity_names[severity],
                            "finding", value_of_text(text), "remedy", value_of_text(remedy)));
}

enum severity finding_severity(const json_t *finding)
{
    const char *name = json_string_value(json_object_get(finding, "status"));
    enum severity severity = SEVERITY_OK;
    while (severity < SEVERITY_PROBLEM && strcmp(severity_names[severity], name) != 0)
        severity++;
    return severity;
}
