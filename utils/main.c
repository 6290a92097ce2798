/* Reads the command line, and runs the subcommand. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <papi.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lib/model/map.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/registry.h"
#include "utils/command.h"

static const struct command *const commands[] = {
    &list_command, &explain_command, &encode_command, &check_command,    &plan_command,
    &stat_command, &report_command,  &doctor_command, &validate_command, NULL,
};

/* getopt_long() returns LONG_ONLY + the name for an option without a letter. */
enum {
    OPERAND = 1,
    LONG_ONLY = 256
};
#define LONG_OPTION(name, text, argument) [name] = {text, argument, NULL, LONG_ONLY + (name)}

static const char letters[] = "-:he:f:I:M:o:p:r:";
static struct option options[OPTION_COUNT + 1] = {
    [OPTION_HELP] = {"help", no_argument, NULL, 'h'},
    [OPTION_EVENTS] = {"events", required_argument, NULL, 'e'},
    [OPTION_FILE] = {"file", required_argument, NULL, 'f'},
    [OPTION_METRICS] = {"metrics", required_argument, NULL, 'M'},
    [OPTION_OUTPUT] = {"output", required_argument, NULL, 'o'},
    [OPTION_INTERVAL] = {"interval", required_argument, NULL, 'I'},
    [OPTION_PID] = {"pid", required_argument, NULL, 'p'},
    [OPTION_REPEAT] = {"repeat", required_argument, NULL, 'r'},
    LONG_OPTION(OPTION_VERSION, "version", no_argument),
    LONG_OPTION(OPTION_CPU, "cpu", required_argument),
    LONG_OPTION(OPTION_JSON, "json", no_argument),
    LONG_OPTION(OPTION_CSV, "csv", no_argument),
    LONG_OPTION(OPTION_BIND, "bind", required_argument),
    LONG_OPTION(OPTION_COUNTERS, "counters", required_argument),
    LONG_OPTION(OPTION_CPU_WIDE, "cpu-wide", no_argument),
    LONG_OPTION(OPTION_EACH, "each", required_argument),
    LONG_OPTION(OPTION_EVERY, "every", required_argument),
    LONG_OPTION(OPTION_HTML, "html", required_argument),
    LONG_OPTION(OPTION_MULTIPLEX, "multiplex", no_argument),
    LONG_OPTION(OPTION_NAMES, "names", no_argument),
    LONG_OPTION(OPTION_PASSES, "passes", no_argument),
    LONG_OPTION(OPTION_PER, "per", required_argument),
    LONG_OPTION(OPTION_PRESETS, "presets", no_argument),
    LONG_OPTION(OPTION_PROCESSORS, "processors", no_argument),
    LONG_OPTION(OPTION_REGIONS, "regions", no_argument),
    LONG_OPTION(OPTION_SMT, "smt", required_argument),
    LONG_OPTION(OPTION_WATCHDOG, "watchdog", required_argument),
    LONG_OPTION(OPTION_BASELINE, "baseline", required_argument),
    LONG_OPTION(OPTION_DETAILS, "details", no_argument),
    LONG_OPTION(OPTION_FAIL_ABOVE, "fail-above", required_argument),
    LONG_OPTION(OPTION_MARKED_THREADS, "marked-threads", no_argument),
    LONG_OPTION(OPTION_PEAK, "peak", required_argument),
    LONG_OPTION(OPTION_SUM, "sum", no_argument),
};

static const char common_help[] =
    "\n"
    "Options of every subcommand:\n"
    "  --cpu NAME     answer for that processor (default: PMUMAP_CPU); pmumap list\n"
    "                 --processors shows the names\n"
    "  --json, --csv  print for scripts\n"
    "  -h, --help     describe the subcommand\n"
    "\n"
    "Events are separated by commas, spaces or line ends, in any letter case.\n"
    "The exit status is 0 for yes, 1 for no and 2 for bad input. See also pmumap(1).\n";

static const char machine_help[] =
    "\n"
    "The machine, if it is not as this host is, or for another processor as shown:\n"
    "  --smt on|off       whether a core runs several threads (on)\n"
    "  --watchdog on|off  whether the NMI watchdog holds a counter (off)\n"
    "  --counters N       how many general counters a thread has (all)\n";

static void overview_print(FILE *out)
{
    fputs("Usage: pmumap SUBCOMMAND [OPTION...] [ARGUMENT...]\n"
          "Explains PAPI's events, plans runs, counts, and says why counting fails.\n\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-8s %s\n", (*command)->name, (*command)->summary);
    fputs("\nExamples:\n"
          "  pmumap list --cpu power8 --presets cache\n"
          "  pmumap explain --cpu itanium PAPI_FP_OPS\n"
          "  pmumap check --cpu power8 PM_CYC PM_INST_CMPL PAPI_L1_DCM\n"
          "  pmumap plan --cpu p4 --file events.txt\n"
          "  pmumap stat -e PAGE-FAULTS,TASK-CLOCK -- ./program\n"
          "  pmumap doctor\n"
          "  pmumap validate\n",
          out);
    fputs(common_help, out);
}

struct parser {
    struct invocation *invocation;
    const struct command *command;
    size_t operand_count;
};

static enum status command_choose(struct parser *parser, const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (strcasecmp((*command)->name, name) == 0)
            parser->command = *command;
    if (parser->command == &list_command) /* list --metrics takes no argument */
        options[OPTION_METRICS].has_arg = no_argument;
    if (strcmp(name, "help") == 0)
        parser->invocation->options[OPTION_HELP] = "";
    else if (!parser->command)
        return complain(STATUS_BAD_INPUT, "no subcommand '%s'; pmumap --help lists them", name);
    return STATUS_YES;
}

static enum status operand_take(struct parser *parser, char *operand)
{
    struct invocation *invocation = parser->invocation;
    if (!parser->command)
        return command_choose(parser, operand);
    if (parser->command->operands == OPERANDS_NONE)
        return complain(STATUS_BAD_INPUT, "%s takes no argument such as '%s'",
                        parser->command->name, operand);
    if (parser->command->operands == OPERANDS_EVENTS)
        invocation->lists[invocation->list_count++] =
            (struct list){operand, !strcmp(operand, "-"), false};
    else
        invocation->operands[parser->operand_count++] = operand;
    return STATUS_YES;
}

static void metrics_append(struct invocation *invocation, const char *names)
{
    char *before = invocation->metrics;
    if (asprintf(&invocation->metrics, "%s%s%s", before ? before : "", before ? "," : "", names) <
        0)
        out_of_memory();
    free(before);
}

static void argument_append(const char **list, const char *argument)
{
    while (*list)
        list++;
    *list = argument;
}

static enum status option_take(struct invocation *invocation, int code, const char *argument)
{
    if (code == ':')
        return complain(STATUS_BAD_INPUT, "%s needs an argument; see --help", argument);
    enum option_name name = 0;
    while (name < OPTION_COUNT && options[name].val != code)
        name++;
    if (name == OPTION_COUNT)
        return complain(STATUS_BAD_INPUT, "no option %s; see --help", argument);
    if (name == OPTION_EVENTS || name == OPTION_FILE || name == OPTION_EVERY)
        invocation->lists[invocation->list_count++] =
            (struct list){optarg, name == OPTION_FILE, name == OPTION_EVERY};
    else if (name == OPTION_METRICS && optarg)
        metrics_append(invocation, optarg);
    else if (name == OPTION_BASELINE || name == OPTION_FAIL_ABOVE)
        argument_append(name == OPTION_BASELINE ? invocation->baselines : invocation->limits,
                        optarg);
    else if (name == OPTION_EACH && invocation->options[name])
        return complain(STATUS_BAD_INPUT, "--each takes one file");
    invocation->options[name] = options[name].has_arg && optarg ? optarg : "";
    return STATUS_YES;
}

static enum status arguments_parse(struct parser *parser, int argc, char **argv)
{
    enum status status = STATUS_YES;
    while (status == STATUS_YES &&
           !(parser->operand_count > 0 && parser->command->operands == OPERANDS_COMMAND)) {
        const char *argument = argv[optind];
        const int code = getopt_long(argc, argv, letters, options, NULL);
        if (code == -1)
            break;
        status = code == OPERAND ? operand_take(parser, optarg)
                                 : option_take(parser->invocation, code, argument);
    }
    while (status == STATUS_YES && optind < argc)
        status = operand_take(parser, argv[optind++]);
    return status;
}

static bool switch_is(const char *given, const char *state)
{
    return given && strcasecmp(given, state) == 0;
}

static enum status machine_assume(const char *const *given, struct scope *scope)
{
    const char *smt = given[OPTION_SMT], *watchdog = given[OPTION_WATCHDOG];
    const struct map *map = scope->target.map;
    struct machine *machine = &scope->target.machine;
    scope->assumed = smt || watchdog || given[OPTION_COUNTERS];
    if (scope->assumed && !(map && !map_is_whole(map)))
        return complain(STATUS_BAD_INPUT,
                        "--smt, --watchdog and --counters do not apply to %s%s; give --cpu with "
                        "one of today's processors",
                        map ? "the " : "this host's processor", map ? map->title : "");
    if ((smt && !switch_is(smt, "on") && !switch_is(smt, "off")) ||
        (watchdog && !switch_is(watchdog, "on") && !switch_is(watchdog, "off")))
        return complain(STATUS_BAD_INPUT, "--smt and --watchdog take on or off");
    if (watchdog)
        machine->watchdog = switch_is(watchdog, "on");
    if (smt)
        *machine =
            (struct machine){.smt_off = switch_is(smt, "off"), .watchdog = machine->watchdog};
    if (!given[OPTION_COUNTERS])
        return STATUS_YES;
    uint64_t counters = 0;
    const unsigned most = map_most_counters(map);
    if (!name_parse_number(given[OPTION_COUNTERS], &counters) || counters < 1 || counters > most)
        return complain(STATUS_BAD_INPUT, "--counters takes a number from 1 to %u for the %s", most,
                        map->title);
    machine->counters = (unsigned)counters;
    return STATUS_YES;
}

static enum status invocation_complete(const struct command *command, struct invocation *invocation)
{
    const char *const *given = invocation->options;
    for (enum option_name name = OPTION_CSV + 1; name < OPTION_COUNT; name++)
        if (given[name] && !(command->options >> name & 1))
            return complain(STATUS_BAD_INPUT, "%s has no option --%s; see pmumap %s --help",
                            command->name, options[name].name, command->name);
    if (given[OPTION_JSON] && given[OPTION_CSV])
        return complain(STATUS_BAD_INPUT, "give --json or --csv, not both");
    if (given[OPTION_JSON] || given[OPTION_CSV])
        invocation->format = given[OPTION_JSON] ? FORMAT_JSON : FORMAT_CSV;
    invocation->scope.cpu_wide = given[OPTION_CPU_WIDE] != NULL;

    struct refusal why;
    if (!target_read(&invocation->scope.target, &registry,
                     given[OPTION_CPU] ? given[OPTION_CPU] : getenv("PMUMAP_CPU"), &why))
        return complain(STATUS_BAD_INPUT, "%s: %s", given[OPTION_CPU] ? "--cpu" : "PMUMAP_CPU",
                        why.reason);
    scope_prepare(&invocation->scope);
    invocation->scope.target.offline = !command->counts;
    const struct target *target = &invocation->scope.target;
    if (target->offline && !target_is_host(target) && !map_is_whole(target->map))
        libpfm_pretend(target->map);
    return machine_assume(given, &invocation->scope);
}

static int dispatch(const struct command *command, struct invocation *invocation)
{
    const bool help = invocation->options[OPTION_HELP];
    if (invocation->options[OPTION_VERSION]) {
        printf("pmumap %s, with PAPI %d.%d\n", PACKAGE_VERSION, PAPI_VERSION_MAJOR(PAPI_VERSION),
               PAPI_VERSION_MINOR(PAPI_VERSION));
        return STATUS_YES;
    }
    if (!command) {
        overview_print(help ? stdout : stderr);
        return help ? STATUS_YES : STATUS_BAD_INPUT;
    }
    if (help) {
        printf("%s%s%s", command->help, command->options & MACHINE_OPTIONS ? machine_help : "",
               common_help);
        return STATUS_YES;
    }
    const enum status status = invocation_complete(command, invocation);
    return status == STATUS_YES ? command->run(invocation) : (int)status;
}

/* Fills each closed standard stream, lest a file of ours take its number. Using it still fails. */
static void closed_streams_reserve(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    closed_streams_reserve();
    json_set_alloc_funcs(allocate, free);
    struct invocation invocation = {.lists = allocate((size_t)argc * sizeof(struct list)),
                                    .operands = allocate((size_t)argc * sizeof(char *)),
                                    .baselines = allocate((size_t)argc * sizeof(char *)),
                                    .limits = allocate((size_t)argc * sizeof(char *))};
    struct parser parser = {.invocation = &invocation};
    int status = arguments_parse(&parser, argc, argv);
    if (status == STATUS_YES)
        status = dispatch(parser.command, &invocation);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = complain(STATUS_BAD_INPUT, "cannot write the output: %s", strerror(errno));
    free(invocation.metrics);
    free(invocation.lists);
    free(invocation.operands);
    free((void *)invocation.baselines);
    free((void *)invocation.limits);
    return status;
}
