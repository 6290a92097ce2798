#include "ctests/support/recorded_host.h"

#include <err.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/host_files.h"

static char root[] = "recorded-host-XXXXXX";

void recorded_host_begin(void)
{
    recorded_host_end();
    memset(root + strlen("recorded-host-"), 'X', strlen("XXXXXX"));
    if (!mkdtemp(root))
        err(EXIT_FAILURE, "%s", root);
    host_root = root;
}

void recorded_host_file(const char *path, const char *text)
{
    char full[PATH_MAX];
    snprintf(full, sizeof full, "%s%s", root, path);
    for (char *slash = strchr(full, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(full, 0755);
        *slash = '/';
    }
    FILE *file = fopen(full, "we");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        err(EXIT_FAILURE, "%s", full);
}

static int entry_remove(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void recorded_host_end(void)
{
    if (host_root == root)
        nftw(root, entry_remove, 16, FTW_DEPTH | FTW_PHYS);
    host_root = "";
}
