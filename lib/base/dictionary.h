/* Things by their names. One thread at a time may add, while any number look up. */
#ifndef PMUMAP_BASE_DICTIONARY_H
#define PMUMAP_BASE_DICTIONARY_H

enum {
    DICTIONARY_BITS = 9
};

/* The first member of each thing. */
struct dictionary_key {
    const char *name;
    struct dictionary_key *next;
};

/* All zero is an empty one. */
struct dictionary {
    struct dictionary_key *_Atomic buckets[1 << DICTIONARY_BITS];
};

/* The latest thing of that name, or NULL. `compare` is strcmp or strcasecmp. */
void *dictionary_find(const struct dictionary *dictionary, const char *name,
                      int (*compare)(const char *, const char *));

void dictionary_add(struct dictionary *dictionary, struct dictionary_key *key);

#endif
