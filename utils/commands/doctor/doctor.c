/* pmumap doctor: why counting fails on this host, and what to do about it. */
#include "utils/command.h"
#include "utils/commands/doctor/findings.h"

/* A remedy gets a row of its own, below its finding. */
static json_t *text_rows(json_t *findings)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *row = json_array_get(findings, i);
        const char *remedy = json_string_value(json_object_get(row, "remedy"));
        json_array_append(rows, row);
        if (remedy)
            json_array_append_new(rows,
                                  json_pack("{ss ss}", "status", "remedy", "finding", remedy));
        json_object_del(row, "remedy");
    }
    json_decref(findings);
    return rows;
}

static int doctor_run(const struct invocation *invocation)
{
    const struct target *chosen = &invocation->scope.target;
    struct target host = *chosen;
    host.map = host.host_map;
    host.chosen = false;

    json_t *findings = json_array();
    hardware_examine(&host, findings);
    if (!target_is_host(chosen))
        finding_add(findings, "Chosen map", SEVERITY_NOTE, "to count here, unset PMUMAP_CPU",
                    "%s, which this host is not: its events are listed, but do not count",
                    chosen->map->title);
    settings_examine(&host, findings);
    trials_run(&host, findings);

    enum status status = STATUS_YES;
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (finding_severity(json_array_get(findings, i)) == SEVERITY_PROBLEM)
            status = STATUS_NO;
    rows_print(stdout, invocation->format,
               invocation->format == FORMAT_TEXT ? text_rows(findings) : findings);
    return status;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "examine this host, and say why counting fails",
    .help = "Usage: pmumap doctor\n"
            "Reports the processor, its topology and PMU, and the kernel's settings. It tries\n"
            "real events, and gives the remedy for each problem. It changes nothing.\n"
            "The exit status is 1 if there is a problem, such as a host without a PMU.\n"
            "\n"
            "Examples:\n"
            "  pmumap doctor\n"
            "  srun pmumap doctor --json\n",
    .operands = OPERANDS_NONE,
    .counts = true,
    .run = doctor_run,
};
