/* A recorded Itanium host, under each kernel that it may run. */
#ifndef PMUMAP_TEST_ITANIUM_HOST_H
#define PMUMAP_TEST_ITANIUM_HOST_H

#include <stdbool.h>

#include "ctests/support/recorded_host.h"
#include "lib/base/host_files.h"

enum itanium_kernel {
    OLDER_DRIVER,
    NEWER_DRIVER,
    NO_DRIVER,
};

static inline void itanium_host_record(enum itanium_kernel kernel)
{
    recorded_host_begin();
    recorded_host_file("/proc/cpuinfo", "processor  : 0\nvendor     : GenuineIntel\n"
                                        "arch       : IA-64\nfamily     : 7\nmodel      : 0\n"
                                        "model name : Merced\nrevision   : 6\n");
    recorded_host_file(PMU_DIRECTORY "/software/type", "1\n");
    if (kernel == NO_DRIVER)
        return;
    const bool older = kernel == OLDER_DRIVER;
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    recorded_host_file(PMU_DIRECTORY "/cpu/format/event", older ? "config:8-15\n" : "config:0-7\n");
    recorded_host_file(PMU_DIRECTORY "/cpu/format/umask",
                       older ? "config:16-19\n" : "config:8-11\n");
    recorded_host_file(PMU_DIRECTORY "/cpu/format/thres",
                       older ? "config:20-22\n" : "config:12-14\n");
}

#endif
