#include "ctests/support/workload.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static size_t page_size;
static cpu_set_t allowed;

static char *pages_map(size_t count)
{
    char *pages = mmap(NULL, (count + 1) * page_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    madvise(pages, (count + 1) * page_size, MADV_NOHUGEPAGE);
    return pages;
}

void fault_pages(size_t count)
{
    char *pages = pages_map(count);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * page_size] = 1;
    munmap(pages, (count + 1) * page_size);
}

void fault_pages_in_kernel(size_t count)
{
    char *pages = pages_map(count);
    for (size_t i = 0; i < count; i++)
        syscall(SYS_getcwd, pages + i * page_size, page_size);
    munmap(pages, (count + 1) * page_size);
}

static long thread_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void spin(long microseconds)
{
    const long end = thread_microseconds() + microseconds;
    while (thread_microseconds() < end)
        for (volatile int i = 0; i < 2000; i++)
            continue;
}

void sleep_times(int count)
{
    while (count-- > 0)
        usleep(300);
}

long kernel_reads_made(void)
{
    char text[256] = "";
    const int file = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    const char *field = read(file, text, sizeof text - 1) > 0 ? strstr(text, "syscr:") : NULL;
    close(file);
    return field ? strtol(field + strlen("syscr:"), NULL, 10) : -1;
}

long switches_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

int cpu_allowed(int n)
{
    n %= CPU_COUNT(&allowed);
    int cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || n-- > 0)
        cpu++;
    return cpu;
}

void run_on_cpu(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

void run_anywhere(void)
{
    sched_setaffinity(0, sizeof allowed, &allowed);
}

/* A first call faults its own code in, which no test means to count. */
__attribute__((constructor)) static void workload_warm(void)
{
    page_size = (size_t)getpagesize();
    sched_getaffinity(0, sizeof allowed, &allowed);
    /* Under the default policy, NUMA balancing would add page faults of its own. */
    syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0);
    fault_pages(1);
    fault_pages_in_kernel(1);
    spin(1);
    sleep_times(1);
    run_anywhere();
}

/* Counts them, and notes the n-th. */
static int perf_descriptors_walk(int n, int *found)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        char target[64] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            strstr(target, "[perf_event]") && count++ == n)
            *found = (int)strtol(entry->d_name, NULL, 10);
    }
    if (folder)
        closedir(folder);
    return count;
}

int perf_descriptor(int n)
{
    int found = -1;
    perf_descriptors_walk(n, &found);
    return found;
}

int perf_descriptor_count(void)
{
    int found = -1;
    return perf_descriptors_walk(-1, &found);
}

int perf_mapping_count(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    int count = 0;
    for (char line[512]; maps && fgets(line, sizeof line, maps);)
        count += strstr(line, "[perf_event]") != NULL;
    if (maps)
        fclose(maps);
    return count;
}

bool kernel_follows_threads(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.13") >= 0;
}
