#include "lib/base/privileges.h"

#include <string.h>

#include "lib/base/host_files.h"

enum {
    BIT_SYS_ADMIN = 21,
    BIT_PERFMON = 38,
};

/* The first user namespace maps every id. */
static bool in_user_namespace(void)
{
    char ids[256];
    return host_file_text(ids, sizeof ids, "/proc/self/uid_map") && !strstr(ids, "4294967295");
}

struct privileges privileges_read(void)
{
    const unsigned long long held = host_status_number("\nCapEff:", 16);
    const bool confined = held && in_user_namespace();
    return (struct privileges){
        .paranoid = (int)host_file_number(PARANOID_MISSING, PARANOID_FILE),
        .sys_admin = !confined && (held >> BIT_SYS_ADMIN & 1),
        .perfmon = !confined && (held >> BIT_PERFMON & 1),
        .confined = confined,
    };
}
