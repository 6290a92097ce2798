/*
 * Sees each thread's birth, so that it gets its counters before it does any work.
 *
 * Inherited events would give only the sum of all threads, and take a second counter in one that
 * marks regions too. A preloaded wrapper would have to reach every rank, and suit every program
 * that the command starts. So the slots through which the loaded objects call pthread_create are
 * pointed at a wrapper, as the dynamic linker would have done. That happens only under stat
 * --regions.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/regions/team.h"

/* On other architectures, a slot holds more than a function's address. */
#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__arm__) ||        \
    defined(__riscv) || defined(__s390x__) || (defined(_CALL_ELF) && _CALL_ELF == 2)
#define SLOTS_ARE_ADDRESSES true
#else
#define SLOTS_ARE_ADDRESSES false
#endif

#if __SIZEOF_POINTER__ == 8
#define SYMBOL_OF ELF64_R_SYM
#else
#define SYMBOL_OF ELF32_R_SYM
#endif

typedef int pthread_creator(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
typedef int c11_creator(pthread_t *, int (*)(void *), void *);

static pthread_creator pthread_create_watched;
static c11_creator thrd_create_watched;

static struct creator {
    const char *name;
    void (*wrapper)(void);
    void (*original)(void);
} creators[] = {
    {"pthread_create", (void (*)(void))pthread_create_watched, NULL},
    {"thrd_create", (void (*)(void))thrd_create_watched, NULL},
};

/* The wrappers */

struct birth {
    struct team *team;
    void (*start)(void);
    void *argument;
};

static struct birth *birth_begin(void (*start)(void), void *argument)
{
    struct birth *birth = malloc(sizeof *birth);
    if (birth)
        *birth = (struct birth){team_expect(), start, argument};
    if (birth && birth->team)
        return birth;
    free(birth);
    return NULL;
}

/* `outcome` is 0 if the thread was created, which then has the birth. */
static int birth_check(struct birth *birth, int outcome)
{
    if (outcome != 0) {
        team_forget(birth->team);
        free(birth);
    }
    return outcome;
}

static struct birth birth_complete(struct birth *own)
{
    const struct birth birth = *own;
    free(own);
    team_welcome(birth.team);
    errno = 0;
    return birth;
}

static void *pthread_begin(void *own)
{
    const struct birth birth = birth_complete(own);
    return ((void *(*)(void *))birth.start)(birth.argument);
}

static int c11_thread_begin(void *own)
{
    const struct birth birth = birth_complete(own);
    return ((int (*)(void *))birth.start)(birth.argument);
}

static int pthread_create_watched(pthread_t *thread, const pthread_attr_t *attributes,
                                  void *(*start)(void *), void *argument)
{
    pthread_creator *create = (pthread_creator *)creators[0].original;
    struct birth *birth = birth_begin((void (*)(void))start, argument);
    return birth ? birth_check(birth, create(thread, attributes, pthread_begin, birth))
                 : create(thread, attributes, start, argument);
}

static int thrd_create_watched(pthread_t *thread, int (*start)(void *), void *argument)
{
    c11_creator *create = (c11_creator *)creators[1].original;
    struct birth *birth = birth_begin((void (*)(void))start, argument);
    return birth ? birth_check(birth, create(thread, c11_thread_begin, birth))
                 : create(thread, start, argument);
}

/* The slots */

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers */

static const ElfW(Phdr) *
    segment_find(const struct dl_phdr_info *object, ElfW(Word) type, uintptr_t address)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == type &&
            (!address || address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    return NULL;
}

/* The dynamic linker has made the whole pages of PT_GNU_RELRO read-only. */
static void slot_write(const struct dl_phdr_info *object, uintptr_t slot, uintptr_t value)
{
    const uintptr_t page_size = (uintptr_t)getpagesize(), page = slot - slot % page_size;
    const ElfW(Phdr) *loaded = segment_find(object, PT_LOAD, slot);
    const ElfW(Phdr) *sealed = segment_find(object, PT_GNU_RELRO, slot);
    const bool is_sealed =
        sealed && page + page_size <= object->dlpi_addr + sealed->p_vaddr + sealed->p_memsz;
    if (!loaded || !(loaded->p_flags & PF_W) || slot % sizeof value ||
        (is_sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0))
        return;
    WRITE_ONCE(*(uintptr_t *)slot, value);
    if (is_sealed)
        mprotect((void *)page, page_size, PROT_READ);
}

/* On some architectures, the dynamic linker has added the object's base to these. */
static uintptr_t address_of(const struct dl_phdr_info *object, const uintptr_t *tags, int tag)
{
    return tags[tag] < object->dlpi_addr ? object->dlpi_addr + tags[tag] : tags[tag];
}

/* A slot of the PLT may not be bound yet. Any other must still hold the function's address. */
static void table_redirect(const struct dl_phdr_info *object, const uintptr_t *tags, int table,
                           size_t size, bool has_addends)
{
    const ElfW(Sym) *symbols = (const void *)address_of(object, tags, DT_SYMTAB);
    const char *names = (const char *)address_of(object, tags, DT_STRTAB);
    for (size_t at = 0; at < size; at += has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))) {
        const ElfW(Rel) *relocation = (const void *)(address_of(object, tags, table) + at);
        const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(relocation->r_info)];
        const uintptr_t slot = object->dlpi_addr + relocation->r_offset;
        /* With a value, the object has the function, or the stub that stands for its address. */
        for (size_t i = 0; symbol > symbols && !symbol->st_value && i < LENGTH_OF(creators); i++)
            if (creators[i].original && strcmp(names + symbol->st_name, creators[i].name) == 0 &&
                (table == DT_JMPREL || *(uintptr_t *)slot == (uintptr_t)creators[i].original))
                slot_write(object, slot, (uintptr_t)creators[i].wrapper);
    }
}

/* Stops if an object has been added since `loads` were counted, as it may be half relocated. */
static int object_redirect(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    const ElfW(Phdr) *dynamic = segment_find(object, PT_DYNAMIC, 0);
    if (object->dlpi_adds != *(unsigned long long *)loads || !dynamic)
        return dynamic != NULL;
    uintptr_t tags[DT_JMPREL + 1] = {0};
    for (const ElfW(Dyn) *entry = (const void *)(object->dlpi_addr + dynamic->p_vaddr);
         entry->d_tag != DT_NULL; entry++)
        if ((size_t)entry->d_tag < LENGTH_OF(tags))
            tags[entry->d_tag] = entry->d_un.d_val;
    table_redirect(object, tags, DT_JMPREL, tags[DT_PLTRELSZ], tags[DT_PLTREL] == DT_RELA);
    table_redirect(object, tags, DT_RELA, tags[DT_RELASZ], true);
    table_redirect(object, tags, DT_REL, tags[DT_RELSZ], false);
    return 0;
}

/* NOLINTEND(performance-no-int-to-ptr) */

static int loads_count(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = object->dlpi_adds;
    return 1;
}

void births_watch(void)
{
    static unsigned long long loads_seen;
    unsigned long long loads = 0;
    dl_iterate_phdr(loads_count, &loads);
    if (!SLOTS_ARE_ADDRESSES || loads == loads_seen)
        return;
    /* dlsym() also waits for a dlopen() in another thread to finish. */
    for (size_t i = 0; i < LENGTH_OF(creators); i++) {
        void *found = dlsym(RTLD_DEFAULT, creators[i].name);
        if (!creators[i].original)
            memcpy((void *)&creators[i].original, (void *)&found, sizeof found);
    }
    if (dl_iterate_phdr(object_redirect, &loads) == 0)
        loads_seen = loads;
}
