/* A set of small numbers, of any width, in an arena. All zeroes is the empty set. */
#pragma once

#include "base/arena.h"

typedef VEC(uint64_t) bits;

static inline bool bits_have(bits set, size_t number) {
    return number / 64 < set.len && (set.at[number / 64] >> (number % 64) & 1);
}

static inline void bits_add(struct arena *arena, bits *set, size_t number) {
    while (set->len <= number / 64)
        PUSH(arena, *set, 0);
    set->at[number / 64] |= UINT64_C(1) << (number % 64);
}

static inline bool bits_cover(bits set, bits subset) {
    for (size_t i = 0; i < subset.len; i++)
        if (subset.at[i] & ~(i < set.len ? set.at[i] : 0))
            return false;
    return true;
}

static inline void bits_unite(struct arena *arena, bits *set, bits other) {
    for (size_t i = 0; i < other.len; i++) {
        if (i == set->len)
            PUSH(arena, *set, 0);
        set->at[i] |= other.at[i];
    }
}

static inline bool bits_meet(bits a, bits b) {
    for (size_t i = 0; i < MIN(a.len, b.len); i++)
        if (a.at[i] & b.at[i])
            return true;
    return false;
}

static inline bits bits_below(struct arena *arena, size_t limit) {
    bits set = {0};
    for (size_t number = 0; number < limit; number++)
        bits_add(arena, &set, number);
    return set;
}
