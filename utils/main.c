/* Reads the command line, and runs the subcommand. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <papi.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/registry.h"
#include "utils/command.h"

static const struct subcommand {
    const char *name;
    subcommand_function *run;
    enum {
        OPERANDS_NONE,
        OPERANDS_EVENTS,
        OPERANDS_WORDS,
        OPERANDS_COMMAND, /* the first ends our options */
    } operands;
    bool counts; /* on this host, whichever processor is chosen */
} subcommands[] = {
    {"list", list_main, OPERANDS_WORDS, false},
    {"explain", explain_main, OPERANDS_EVENTS, false},
    {"encode", encode_main, OPERANDS_EVENTS, false},
    {"check", check_main, OPERANDS_EVENTS, false},
    {"plan", plan_main, OPERANDS_EVENTS, false},
    {"stat", stat_main, OPERANDS_COMMAND, true},
    {"report", report_main, OPERANDS_WORDS, false},
    {"doctor", doctor_main, OPERANDS_NONE, true},
    {"validate", validate_main, OPERANDS_EVENTS, true},
};

/* What getopt_long() returns for an operand, and from where on for options without a letter. */
enum {
    OPERAND = 1,
    LONG_ONLY = 256
};

#define FOR_GETOPT(name, text, letter, has_argument, takers)                                       \
    {text, has_argument, NULL, (letter) ? (letter) : LONG_ONLY + OPTION_##name},
#define TAKERS(name, text, letter, has_argument, takers) takers,
static struct option options[OPTION_COUNT + 1] = {OPTIONS(FOR_GETOPT)};
static const char *const option_takers[] = {OPTIONS(TAKERS)};

extern const char help[]; /* help.txt */

/* What the command line has said so far. */
static const struct subcommand *subcommand;
static struct invocation invocation;
static size_t operand_count;

static enum status subcommand_choose(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(subcommands); i++)
        if (strcasecmp(subcommands[i].name, name) == 0)
            subcommand = &subcommands[i];
    if (strcmp(name, "help") == 0)
        invocation.options[OPTION_HELP] = "";
    else if (!subcommand)
        return complain(STATUS_BAD_INPUT, "no subcommand '%s'; pmumap --help lists them", name);
    else if (subcommand->run == list_main) /* list --metrics takes no argument */
        options[OPTION_METRICS].has_arg = no_argument;
    return STATUS_YES;
}

static void list_append(struct lists *lists, const char *text, bool is_file)
{
    *ARRAY_ADD(lists->all, lists->count) = (struct list){text, is_file};
}

static enum status operand_take(char *operand)
{
    if (!subcommand)
        return subcommand_choose(operand);
    if (subcommand->operands == OPERANDS_NONE)
        return complain(STATUS_BAD_INPUT, "%s takes no argument such as '%s'", subcommand->name,
                        operand);
    if (subcommand->operands == OPERANDS_EVENTS)
        list_append(&invocation.events, operand, strcmp(operand, "-") == 0);
    else
        invocation.operands[operand_count++] = operand;
    return STATUS_YES;
}

static void metrics_append(const char *names)
{
    char *before = invocation.metrics;
    if (asprintf(&invocation.metrics, "%s%s%s", before ? before : "", before ? "," : "", names) < 0)
        out_of_memory();
    free(before);
}

static void argument_append(const char **list, const char *argument)
{
    while (*list)
        list++;
    *list = argument;
}

/* `code` is what getopt_long() has made of that word of the command line. */
static enum status option_take(int code, const char *word)
{
    if (code == ':')
        return complain(STATUS_BAD_INPUT, "%s needs an argument; see --help", word);
    enum option_name name = 0;
    while (name < OPTION_COUNT && options[name].val != code)
        name++;
    if (name == OPTION_COUNT)
        return complain(STATUS_BAD_INPUT, "no option %s; see --help", word);
    if (name == OPTION_EVENTS || name == OPTION_FILE)
        list_append(&invocation.events, optarg, name == OPTION_FILE);
    else if (name == OPTION_EVERY)
        list_append(&invocation.every, optarg, false);
    else if (name == OPTION_METRICS && optarg)
        metrics_append(optarg);
    else if (name == OPTION_BASELINE || name == OPTION_FAIL_ABOVE)
        argument_append(name == OPTION_BASELINE ? invocation.baselines : invocation.limits, optarg);
    else if (name == OPTION_EACH && invocation.options[name])
        return complain(STATUS_BAD_INPUT, "--each takes one file");
    invocation.options[name] = optarg ? optarg : "";
    return STATUS_YES;
}

static enum status arguments_parse(int argc, char **argv)
{
    char letters[2 * OPTION_COUNT] = "-:";
    for (const struct option *option = options; option->name; option++)
        if (option->val < LONG_ONLY)
            text_append(letters, sizeof letters, option->has_arg ? "%c:" : "%c", option->val);
    enum status status = STATUS_YES;
    while (status == STATUS_YES && !(operand_count && subcommand->operands == OPERANDS_COMMAND)) {
        const char *word = argv[optind];
        const int code = getopt_long(argc, argv, letters, options, NULL);
        if (code == -1)
            break;
        status = code == OPERAND ? operand_take(optarg) : option_take(code, word);
    }
    while (status == STATUS_YES && optind < argc)
        status = operand_take(argv[optind++]);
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

static bool subcommand_takes(enum option_name name)
{
    return names_are_listed(subcommand->name, option_takers[name]);
}

static enum status invocation_complete(void)
{
    const char *const *given = invocation.options;
    for (enum option_name name = 0; name < OPTION_COUNT; name++)
        if (given[name] && !subcommand_takes(name))
            return complain(STATUS_BAD_INPUT, "%s has no option --%s; see pmumap %s --help",
                            subcommand->name, options[name].name, subcommand->name);
    if (given[OPTION_JSON] && given[OPTION_CSV])
        return complain(STATUS_BAD_INPUT, "give --json or --csv, not both");
    if (given[OPTION_JSON] || given[OPTION_CSV])
        invocation.format = given[OPTION_JSON] ? FORMAT_JSON : FORMAT_CSV;
    invocation.scope.cpu_wide = given[OPTION_CPU_WIDE] != NULL;

    struct target *target = &invocation.scope.target;
    const char *processor = given[OPTION_CPU] ? given[OPTION_CPU] : getenv("PMUMAP_CPU");
    struct refusal why;
    if (!target_read(target, &registry, processor, &why))
        return complain(STATUS_BAD_INPUT, "%s: %s", given[OPTION_CPU] ? "--cpu" : "PMUMAP_CPU",
                        why.reason);
    scope_prepare(&invocation.scope);
    target->offline = !subcommand->counts;
    if (target->offline && !target_is_host(target) && !map_is_whole(target->map))
        libpfm_pretend(target->map);
    return machine_assume(given, &invocation.scope);
}

static void help_print(FILE *out, const char *section)
{
    char heading[32];
    snprintf(heading, sizeof heading, "== %s\n", section);
    const char *text = strstr(help, heading) + strlen(heading), *end = strstr(text, "== ");
    fwrite(text, 1, end ? (size_t)(end - text) : strlen(text), out);
}

static int dispatch(void)
{
    if (invocation.options[OPTION_VERSION]) {
        printf("pmumap %s, with PAPI %d.%d\n", PACKAGE_VERSION, PAPI_VERSION_MAJOR(PAPI_VERSION),
               PAPI_VERSION_MINOR(PAPI_VERSION));
        return STATUS_YES;
    }
    const bool helps = invocation.options[OPTION_HELP];
    if (subcommand && !helps)
        return invocation_complete() == STATUS_YES ? subcommand->run(&invocation)
                                                   : STATUS_BAD_INPUT;
    FILE *out = helps ? stdout : stderr;
    help_print(out, subcommand ? subcommand->name : "overview");
    if (subcommand && subcommand_takes(OPTION_SMT))
        help_print(out, "machine");
    help_print(out, "common");
    return helps ? STATUS_YES : STATUS_BAD_INPUT;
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
    const size_t most = (size_t)argc;
    invocation.operands = allocate(most * sizeof(char *));
    invocation.baselines = allocate(most * sizeof(char *));
    invocation.limits = allocate(most * sizeof(char *));
    const int status = arguments_parse(argc, argv) == STATUS_YES ? dispatch() : STATUS_BAD_INPUT;
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(STATUS_BAD_INPUT, "cannot write the output: %s", strerror(errno));
    return status;
}
