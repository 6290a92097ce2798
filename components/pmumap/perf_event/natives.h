/* The native names that have been given a code. Safe from several threads. */
#ifndef PMUMAP_PERF_EVENT_NATIVES_H
#define PMUMAP_PERF_EVENT_NATIVES_H

#include "components/pmumap/compat/papi_internals.h"
#include "lib/model/map.h"

struct native {
    unsigned code; /* ours; the framework keeps it beside the public one */
    int papi_code;
    int component;
    const char *name;
    struct event *event;  /* encoded on first use */
    char *description;    /* once it has been described and found countable, unless it is a mask */
    struct event *placed; /* the same, where the set gives an uncore event its CPU */

    /* Where listings have met it, under the lock. A mask has a parent, and an event a successor. */
    struct native *parent;
    struct modifier modifier;
    size_t place; /* among its parent's */
    struct native *successor;
};

/* `name` must be the catalog's own spelling. */
struct native *native_register(const char *name, struct refusal *why);

/* For any spelling that the catalog accepts. native_find() knows that spelling from then on. */
struct native *native_resolve(const char *text, struct refusal *why);
struct native *native_find(const char *text);

/* NULL if there is none. */
struct native *native_coded(unsigned code);

const struct event *native_event(struct native *native, struct refusal *why);

/* The same for a set that is attached to a CPU, which an uncore event then need not name. */
const struct event *native_event_on_cpu(struct native *native, struct refusal *why);

/* Makes the framework hand out this native's public code, whatever spelling led to it. */
void native_answer(const struct native *native, unsigned *code);

void natives_forget(void);

/* The hooks through which the framework turns names into codes, and back. */
int names_to_code(const char *text, unsigned *code);
int uncore_names_to_code(const char *text, unsigned *code);
int names_from_code(unsigned code, char *name, int size);

/* Those for going through the events and their masks, and for describing them: in listing.c. */
int listing_step(unsigned *code, int step);
int uncore_listing_step(unsigned *code, int step);

void listing_forget(void);

int description_write(unsigned code, PAPI_event_info_t *info);

/* Guards the tables of names. No function above may be called under it. */
void tables_lock(void);
void tables_unlock(void);

/* Under the lock: a copy that lasts until natives_forget(), or NULL. */
void *tables_keep(const void *bytes, size_t size);

/* From now on a fork waits for the lock, so that no child finds the tables half changed. */
void tables_guard_forks(void);

#endif
