#include "lib/base/dictionary.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

/* Hashes eight bytes at a time, and is blind to letter case. */
static size_t bucket_of(const char *name)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t lower_case = UINT64_C(0x2020202020202020);
    const size_t length = strlen(name);
    uint64_t hash = 0, word = 0;
    if (length < sizeof word)
        memcpy(&word, name, length);
    for (size_t place = 0; place + sizeof word < length; place += sizeof word) {
        memcpy(&word, name + place, sizeof word);
        hash = (hash ^ (word | lower_case)) * golden_ratio;
    }
    if (length >= sizeof word)
        memcpy(&word, name + length - sizeof word, sizeof word);
    return (size_t)((hash ^ (word | lower_case)) * golden_ratio >> (64 - DICTIONARY_BITS));
}

void *dictionary_find(const struct dictionary *dictionary, const char *name,
                      int (*compare)(const char *, const char *))
{
    struct dictionary_key *key =
        atomic_load_explicit(&dictionary->buckets[bucket_of(name)], memory_order_acquire);
    while (key && compare(key->name, name) != 0)
        key = key->next;
    return key;
}

void dictionary_add(struct dictionary *dictionary, struct dictionary_key *key)
{
    struct dictionary_key *_Atomic *bucket = &dictionary->buckets[bucket_of(key->name)];
    key->next = atomic_load_explicit(bucket, memory_order_relaxed);
    atomic_store_explicit(bucket, key, memory_order_release);
}
