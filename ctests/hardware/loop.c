#include "ctests/hardware/loop.h"

#if defined(__aarch64__)
#define LOOP(turns) __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(turns) : : "cc")
#elif defined(__powerpc64__)
#define LOOP(turns)                                                                                \
    __asm__ volatile(".p2align 3\n1: addic. %0, %0, -1\n bne 1b" : "+r"(turns) : : "cr0", "xer")
#elif defined(__x86_64__) || defined(__i386__)
#define LOOP(turns) __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(turns) : : "cc")
#endif

#ifdef LOOP
const bool loop_is_written = true;
#else
const bool loop_is_written = false;
#define LOOP(turns) (void)(turns)
#endif

void loop_run(long long instructions)
{
    unsigned long turns = (unsigned long)(instructions / 2);
    LOOP(turns);
}
