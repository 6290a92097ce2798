/* loop N [REGION]: runs N instructions beyond those of starting up, in that high-level region. */
#include <papi.h>
#include <stdlib.h>

#include "ctests/guests/support/guest.h"

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_FAILURE;
    const long long instructions = strtoll(argv[1], NULL, 10);
    if (argv[2])
        PAPI_hl_region_begin(argv[2]);
    loop_run(instructions);
    if (argv[2])
        PAPI_hl_region_end(argv[2]);
    return EXIT_SUCCESS;
}
