#include "lib/model/target.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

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
