/* with_perfmon COMMAND...: for root, runs the command with no capability but CAP_PERFMON. */
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (capability != CAP_PERFMON && prctl(PR_CAPBSET_DROP, capability) != 0)
            return EXIT_FAILURE;
    if (argc > 1)
        execvp(argv[1], argv + 1);
    return EXIT_FAILURE;
}
