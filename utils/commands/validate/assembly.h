/*
 * Each architecture's spelling of the kernels' steps. Without HAS_ASSEMBLY there is none.
 *
 * A step is one instruction, but for these, which are two: LOOP_END, the three IF_ (a comparison
 * and a conditional branch to a label) and LOAD (which uses its value, so that no simulator drops
 * it). The operands are `turns`, `data`, and the 32-bit `value`, `other` and `factor`.
 *
 * FP_KERNELS lists X(operation, precision, name of the width, bytes of a vector or 0, whether the
 * processor has it, setup, instruction, ending).
 */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_ASSEMBLY_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_ASSEMBLY_H

#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#if defined(__x86_64__) || defined(__i386__)

#define HAS_ASSEMBLY
#define LOOP_END "dec %[turns]\n jnz 1b\n"
#define ADD "add %[factor], %[other]\n"
#define MULTIPLY "imul %[factor], %[value]\n"
#define COPY "mov %[value], %[other]\n"
#define INCREMENT "add $1, %[value]\n"
#define IF_ALWAYS "test %[data], %[data]\n jnz "
#define IF_NEVER "test %[data], %[data]\n jz "
#define IF_NEGATIVE "test %[other], %[other]\n js "
#define JUMP "jmp "
#define LOAD(offset) "mov " offset "(%[data]), %[other]\n add %[other], %[value]\n"
#define STORE(offset) "mov %[value], " offset "(%[data])\n"
#define CLOBBERS "cc", "memory"
#define RETURN_CODE 0xc3

#define FP_FUNCTION __attribute__((target("sse2")))
#define FP_CLOBBERS "xmm0", "xmm1"
#define HAS(feature) __builtin_cpu_supports(feature)
#define SSE(X, operation, precision, width, bytes, name) \
    X(operation, precision, width, bytes, HAS("sse2"), \
      "xorps %%xmm0, %%xmm0\n xorps %%xmm1, %%xmm1\n", name " %%xmm1, %%xmm0\n", "")
#define AVX(X, operation, precision, width, bytes, feature, name, r) \
    X(operation, precision, width, bytes, HAS(feature), \
      "vxorps %%xmm0, %%xmm0, %%xmm0\n vxorps %%xmm1, %%xmm1, %%xmm1\n", \
      name " %%" r "1, %%" r "1, %%" r "0\n", "vzeroupper\n")
#define FP_OF_PRECISION(X, precision, p) \
    SSE(X, add, precision, scalar, 0, "adds" p) \
    SSE(X, add, precision, 128, 16, "addp" p) \
    AVX(X, add, precision, 256, 32, "avx", "vaddp" p, "ymm") \
    AVX(X, add, precision, 512, 64, "avx512f", "vaddp" p, "zmm") \
    AVX(X, fma, precision, scalar, 0, "fma", "vfmadd231s" p, "xmm") \
    AVX(X, fma, precision, 128, 16, "fma", "vfmadd231p" p, "xmm") \
    AVX(X, fma, precision, 256, 32, "fma", "vfmadd231p" p, "ymm") \
    AVX(X, fma, precision, 512, 64, "avx512f", "vfmadd231p" p, "zmm")
#define FP_KERNELS(X) \
    FP_OF_PRECISION(X, double, "d") \
    FP_OF_PRECISION(X, single, "s") \
    SSE(X, multiply, double, scalar, 0, "mulsd") \
    SSE(X, divide, double, scalar, 0, "divsd") \
    SSE(X, root, double, scalar, 0, "sqrtsd")

#define CAN_FLUSH HAS("sse2")
#define FLUSH "clflush (%0)"
#define FLUSH_WAIT "mfence"

#elif defined(__aarch64__)

#include <sys/auxv.h>
#include <sys/prctl.h>

#define HAS_ASSEMBLY
#define LOOP_END "subs %[turns], %[turns], 1\n b.ne 1b\n"
#define ADD "add %w[other], %w[other], %w[factor]\n"
#define MULTIPLY "mul %w[value], %w[value], %w[factor]\n"
#define COPY "mov %w[other], %w[value]\n"
#define INCREMENT "add %w[value], %w[value], 1\n"
#define IF_ALWAYS "cmp %[data], 0\n b.ne "
#define IF_NEVER "cmp %[data], 0\n b.eq "
#define IF_NEGATIVE "cmp %w[other], 0\n b.lt "
#define JUMP "b "
#define LOAD(offset) "ldr %w[other], [%[data], " offset "]\n add %w[value], %w[value], %w[other]\n"
#define STORE(offset) "str %w[value], [%[data], " offset "]\n"
#define CLOBBERS "cc", "memory"
#define RETURN_CODE htole32(0xd65f03c0)

#define FP_FUNCTION
#define FP_CLOBBERS "v0", "v1" /* and p0, which no caller expects to be kept */
#define HAS(feature) (getauxval(AT_HWCAP) & HWCAP_##feature)
#define SVE_BYTES (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK)
#define NEON(X, operation, precision, width, bytes, instruction) \
    X(operation, precision, width, bytes, HAS(ASIMD), "movi v0.2d, 0\n movi v1.2d, 0\n", \
      instruction "\n", "")
#define SVE(X, operation, precision, instruction) \
    X(operation, precision, sve, SVE_BYTES, HAS(SVE), \
      ".arch_extension sve\n ptrue p0.b\n dup z0.d, 0\n dup z1.d, 0\n", instruction "\n", "")
#define FP_OF_PRECISION(X, precision, p, lanes) \
    NEON(X, add, precision, scalar, 0, "fadd " p "0, " p "1, " p "1") \
    NEON(X, add, precision, 128, 16, "fadd v0." lanes p ", v1." lanes p ", v1." lanes p) \
    SVE(X, add, precision, "fadd z0." p ", z1." p ", z1." p) \
    NEON(X, fma, precision, scalar, 0, "fmadd " p "0, " p "1, " p "1, " p "0") \
    NEON(X, fma, precision, 128, 16, "fmla v0." lanes p ", v1." lanes p ", v1." lanes p) \
    SVE(X, fma, precision, "fmla z0." p ", p0/m, z1." p ", z1." p)
#define FP_KERNELS(X) \
    FP_OF_PRECISION(X, double, "d", "2") \
    FP_OF_PRECISION(X, single, "s", "4") \
    NEON(X, multiply, double, scalar, 0, "fmul d0, d1, d1") \
    NEON(X, divide, double, scalar, 0, "fdiv d0, d1, d1") \
    NEON(X, root, double, scalar, 0, "fsqrt d0, d1")

#define CAN_FLUSH true
#define FLUSH "dc civac, %0"
#define FLUSH_WAIT "dsb sy"

#elif defined(__powerpc64__)

#include <sys/auxv.h>

#define HAS_ASSEMBLY
#define BASE_REGISTER "b" /* not r0, which an address or addi reads as 0 */
#define LOOP_END "addic. %[turns], %[turns], -1\n bne 1b\n"
#define ADD "add %[other], %[other], %[factor]\n"
#define MULTIPLY "mullw %[value], %[value], %[factor]\n"
#define COPY "mr %[other], %[value]\n"
#define INCREMENT "addi %[value], %[value], 1\n"
#define IF_ALWAYS "cmpdi %[data], 0\n bne "
#define IF_NEVER "cmpdi %[data], 0\n beq "
#define IF_NEGATIVE "cmpwi %[other], 0\n blt "
#define JUMP "b "
#define LOAD(offset) "lwz %[other], " offset "(%[data])\n add %[value], %[value], %[other]\n"
#define STORE(offset) "stw %[value], " offset "(%[data])\n"
#define CLOBBERS "cr0", "xer", "memory"
#define RETURN_CODE 0x4e800020
/* A big-endian pointer to a function is no address of code. */
#define CALL(address) __asm__ volatile("mtctr %0\n bctrl" : : "r"(address) : "ctr", "lr")

#define FP_FUNCTION
#define FP_CLOBBERS "fr0", "fr1"
#define FPU(X, operation, precision, instruction) \
    X(operation, precision, scalar, 0, true, "fsub 0, 0, 0\n fsub 1, 1, 1\n", instruction "\n", "")
#define VSX(X, operation, precision, instruction) \
    X(operation, precision, 128, 16, getauxval(AT_HWCAP) & PPC_FEATURE_HAS_VSX, \
      ".machine push\n .machine power7\n xxlxor 0, 0, 0\n xxlxor 1, 1, 1\n", instruction "\n", \
      ".machine pop\n")
#define FP_OF_PRECISION(X, precision, scalar_ending, p) \
    FPU(X, add, precision, "fadd" scalar_ending " 0, 1, 1") \
    VSX(X, add, precision, "xvadd" p "p 0, 1, 1") \
    FPU(X, fma, precision, "fmadd" scalar_ending " 0, 1, 1, 0") \
    VSX(X, fma, precision, "xvmadda" p "p 0, 1, 1")
#define FP_KERNELS(X) \
    FP_OF_PRECISION(X, double, "", "d") \
    FP_OF_PRECISION(X, single, "s", "s") \
    FPU(X, multiply, double, "fmul 0, 1, 1") \
    FPU(X, divide, double, "fdiv 0, 1, 1") \
    FPU(X, root, double, "fsqrt 0, 1")

#define CAN_FLUSH true
#define FLUSH "dcbf 0, %0"
#define FLUSH_WAIT "sync"

#endif
/* clang-format on */

#ifndef BASE_REGISTER
#define BASE_REGISTER "r"
#endif
#ifndef CALL
#define CALL(address) ((void (*)(void))(uintptr_t)(address))()
#endif

#endif
