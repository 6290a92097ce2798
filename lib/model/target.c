#include "lib/model/target.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/map.h"

const struct map *target_listed_map(const struct target *target)
{
    return target->chosen || target_has_pmu(target) ? target->map : NULL;
}

bool target_field(const struct target *target, const char *key, char *value, size_t size)
{
    size_t key_length = strlen(key);
    for (const char *line = target->cpuinfo; line; line = strchr(line, '\n')) {
        line += strspn(line, "\n");
        if (strncmp(line, key, key_length) != 0)
            continue;
        const char *rest = line + key_length + strspn(line + key_length, " \t");
        if (*rest != ':')
            continue;
        text_copy(value, size, rest + 1 + strspn(rest + 1, " \t"));
        value[strcspn(value, "\n")] = '\0';
        return true;
    }
    return false;
}

long target_number(const struct target *target, const char *key, long if_missing)
{
    char value[32];
    return target_field(target, key, value, sizeof value) ? strtol(value, NULL, 0) : if_missing;
}

unsigned thread_vector_granules(void)
{
    const int answer = prctl(PR_SVE_GET_VL, 0, 0, 0, 0), granule_bytes = 16;
    return answer > 0 ? (unsigned)((answer & PR_SVE_VL_LEN_MASK) / granule_bytes) : 0;
}

/* Choosing a map */

const struct map *registry_map(const struct registry *registry, size_t n)
{
    for (const struct family *const *family = registry->families; *family; family++) {
        if (n < (*family)->model_count)
            return family_map(*family, n);
        n -= (*family)->model_count;
    }
    return NULL;
}

const struct map *registry_find(const struct registry *registry, const char *name)
{
    for (const struct family *const *family = registry->families; *family; family++)
        for (size_t model = 0; model < (*family)->model_count; model++)
            if (model_has_prefix(&(*family)->models[model], name))
                return family_map(*family, model);
    return NULL;
}

const struct map *registry_choose(const struct registry *registry, const char *name,
                                  struct refusal *why)
{
    char copy[64];
    text_copy(copy, sizeof copy, name);
    *strchrnul(copy, '+') = '\0';
    const char *trimmed = text_trim(copy);
    const struct map *map = registry_find(registry, trimmed);
    if (map)
        return map;

    char valid[512] = "";
    for (const struct family *const *family = registry->families; *family; family++)
        for (size_t n = 0; n < (*family)->model_count; n++)
            text_join(valid, sizeof valid, ", ", (*family)->models[n].name);
    refuse(why, REFUSAL_INVALID, "unknown processor '%s'", trimmed);
    advise(why, "the valid ones are %s", valid);
    return NULL;
}

/* Reading the host */

struct privileges privileges_read(void)
{
    const int sys_admin_bit = 21, perfmon_bit = 38;
    const unsigned long long held = host_status_number("\nCapEff:", 16);
    char ids[256]; /* the first user namespace maps every id */
    const bool confined =
        held && host_file_text(ids, sizeof ids, "/proc/self/uid_map") && !strstr(ids, "4294967295");
    return (struct privileges){
        .paranoid = (int)host_file_number(PARANOID_MISSING, PARANOID_FILE),
        .sys_admin = !confined && (held >> sys_admin_bit & 1),
        .perfmon = !confined && (held >> perfmon_bit & 1),
        .confined = confined,
    };
}

static void identity_read(struct target *target)
{
    char *identity = target->identity;
    const size_t size = sizeof target->identity;
    /* POWER's "cpu" line names the compatibility mode, which leaves the event codes as they are. */
    const char *version = strstr(target->cpuinfo, "(pvr ");
    if (version)
        text_append(identity, size, "power-%.4s", version + strlen("(pvr "));
    else if (target_field(target, "vendor_id", identity, size))
        text_append(identity, size, "-%lx-%02lx", target_number(target, "cpu family", 0),
                    target_number(target, "model", 0));
    else if (target_field(target, "arch", identity, size))
        text_append(identity, size, "-%lx", target_number(target, "family", 0));
    else if (strstr(target->cpuinfo, "CPU part"))
        text_append(identity, size, "arm-%02lx-%03lx", target_number(target, "CPU implementer", 0),
                    target_number(target, "CPU part", 0));
    if (strstr(target->cpuinfo, "CPU variant"))
        text_append(target->traits, sizeof target->traits, "+r%ldp%ld",
                    target_number(target, "CPU variant", 0),
                    target_number(target, "CPU revision", 0));
}

/* Some parts of a hybrid model have only its first kind of core, or have the others turned off. */
static const struct map *map_for_pmus(const struct target *target, const struct map *map)
{
    const size_t count = target->pmu_count;
    for (size_t i = 0; *map->model->any_pmus && i < count; i++)
        if (fnmatch(map->model->any_pmus, target->pmus[i].name, 0) != 0)
            return NULL;
    for (size_t i = 0; map->kind_count > 1 && i < count; i++)
        if (i == map->kind_count || (strcmp(target->pmus[i].name, map->kinds[i]->pmu) != 0 &&
                                     strcmp(target->pmus[i].name, "cpu") != 0))
            return NULL;
    if (count <= 1)
        return family_map(map->family, (size_t)(map->kinds[0] - map->family->models));
    return count == map->kind_count || *map->model->any_pmus ? map : NULL;
}

static const struct map *map_detect(const struct target *target)
{
    const struct map *map = NULL;
    for (const struct family *const *family = target->registry->families; *family; family++) {
        /* Most virtual machines have no PMU, and gain nothing by a map. */
        if (!target_has_pmu(target) && !(*family)->no_driver)
            continue;
        for (size_t model = 0; !map && model < (*family)->model_count; model++) {
            const char *hosts = (*family)->models[model].hosts;
            if (*hosts && (*hosts == *target->identity || *hosts == '@') &&
                fnmatch(hosts, target->identity, FNM_EXTMATCH) == 0)
                map = map_for_pmus(target, family_map(*family, model));
        }
    }
    return map;
}

/* With nohz_full, it runs only on the housekeeping CPUs. */
bool target_drop_absent_watchdog(struct target *target, pid_t task, int cpu)
{
    char list[1024];
    cpu_set_t watched, used;
    CPU_ZERO(&watched);
    if (!target->watchdog ||
        !host_file_text(list, sizeof list, "/proc/sys/kernel/watchdog_cpumask") ||
        sched_getaffinity(task, sizeof used, &used) != 0)
        return false;
    cpu_list_parse(list, &watched);
    CPU_AND(&used, &used, &watched);
    if (cpu >= 0 ? cpu >= CPU_SETSIZE || CPU_ISSET((size_t)cpu, &watched) : CPU_COUNT(&used) > 0)
        return false;
    target->watchdog = target->machine.watchdog = false;
    return true;
}

/* Some kernels give 0 for all but one PMU. Turns of fewer milliseconds are too often late. */
static unsigned mux_interval_read(const struct target *target)
{
    const long least = 4, slowest_tick = 10;
    long longest = least;
    for (size_t i = 0; i < target->pmu_count; i++) {
        const long own = host_file_number(
            slowest_tick, PMU_DIRECTORY "/%s/perf_event_mux_interval_ms", target->pmus[i].name);
        longest = MAX(longest, own);
    }
    return (unsigned)longest;
}

static bool text_has_trait(const char *text, const char *trait)
{
    const size_t length = strlen(trait);
    for (const char *found = text; length > 0 && (found = strchr(found, '+')); found++)
        if (strncmp(found + 1, trait, length) == 0 && strchr(",+\n", found[1 + length]))
            return true;
    return false;
}

/* Each is a revision, or one that the family's CPU lines ask for. */
static bool traits_check(const struct target *target, struct refusal *why)
{
    const struct family *family = target->map->family;
    char copy[sizeof target->traits];
    text_copy(copy, sizeof copy, target->traits);
    for (char *rest = strchr(copy, '+') ? copy + 1 : NULL; rest;) {
        const char *trait = strsep(&rest, "+");
        if (fnmatch("r+([0-9])p+([0-9])", trait, FNM_EXTMATCH) != 0 &&
            !text_has_trait(family->presets, trait) && !text_has_trait(family->metrics, trait))
            return refuse(why, REFUSAL_INVALID,
                          "'+%s' is no revision, as in +r0p0, nor a trait that the page of the %s "
                          "names",
                          trait, target->map->title);
    }
    return true;
}

static bool choice_apply(struct target *target, const char *choice, struct refusal *why)
{
    const char *traits = strchrnul(choice, '+');
    target->chosen = true;
    if (!(target->map = registry_choose(target->registry, choice, why)))
        return false;
    if (!target_is_host(target))
        target->machine = (struct machine){0};
    if (target_is_host(target) && !*traits)
        return true;
    text_copy(target->traits, sizeof target->traits, traits);
    text_to_lower(text_trim(target->traits));
    return traits_check(target, why);
}

bool target_read(struct target *target, const struct registry *registry, const char *choice,
                 struct refusal *why)
{
    *target = (struct target){.registry = registry, .privileges = privileges_read()};
    target->pmu_count = pmus_read(target->pmus, registry->probe_core_pmu);
    target->mux_interval_ms = mux_interval_read(target);
    host_file_text(target->cpuinfo, sizeof target->cpuinfo, "/proc/cpuinfo");
    target->watchdog =
        target_has_pmu(target) && host_file_number(0, "/proc/sys/kernel/nmi_watchdog") > 0;
    target_drop_absent_watchdog(target, 0, -1);
    identity_read(target);
    target->map = target->host_map = map_detect(target);
    target->machine.watchdog = target->map && target->watchdog;
    if (target->map && target->map->family->learn)
        target->map->family->learn(target);
    return !choice || !*choice || choice_apply(target, choice, why);
}
