/* loop N: runs N instructions beyond those of starting up. */
#include <stdlib.h>

#include "ctests/guests/support/guest.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    loop_run(strtoull(argv[1], NULL, 10));
    return EXIT_SUCCESS;
}
