/* touch_pages N: causes N page faults beyond those of starting up. */
#include <stdlib.h>

#include "ctests/support/workload.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    fault_pages(strtoul(argv[1], NULL, 10));
    return EXIT_SUCCESS;
}
