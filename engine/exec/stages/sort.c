/* Ordering rows. Keys that are codes or exact numbers are packed into one integer, and sorted by its digits. */
#include "engine/exec/stages/steps.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROWS_TO_PACK = 24, DIGIT_BITS = 8 };

int rows_compare(const struct datum *a, const struct datum *b, sort_keys order) {
    EACH (key, order) {
        const struct datum *x = &a[key->position], *y = &b[key->position];
        if (x->kind != y->kind)
            return (x->kind == DATUM_NULL) == key->nulls_first ? -1 : 1;
        int sign = x->kind ? datum_compare(x, y) : 0;
        if (sign)
            return key->descending ? -sign : sign;
    }
    return 0;
}

static int compare_pointed(const void *a, const void *b, void *order) {
    return rows_compare(*(struct datum *const *)a, *(struct datum *const *)b, *(const sort_keys *)order);
}

struct packed_row {
    uint64_t key;
    struct datum *row;
};

static int64_t number_of(const struct datum *datum) {
    return datum->kind == DATUM_CODE ? datum->code : (int64_t)datum->exact;
}

/* Gives the bits that it takes, or more than there are. */
static unsigned pack_key(struct packed_row *rows, size_t count, struct sort_key key) {
    int64_t least = INT64_MAX / 4, most = INT64_MIN / 4;
    for (size_t i = 0; i < count; i++) {
        const struct datum *datum = &rows[i].row[key.position];
        if (!datum->kind)
            continue;
        if (datum->kind != DATUM_CODE &&
            (datum->kind != DATUM_EXACT || datum->exact > INT64_MAX / 4 || datum->exact < INT64_MIN / 4))
            return 64 + 1;
        least = MIN(least, number_of(datum));
        most = MAX(most, number_of(datum));
    }
    uint64_t span = least <= most ? (uint64_t)(most - least) + 1 : 0;
    unsigned bits = 64 - (unsigned)__builtin_clzll(span | 1);
    for (size_t i = 0; i < count; i++) {
        const struct datum *datum = &rows[i].row[key.position];
        uint64_t place = key.nulls_first ? 0 : span;
        if (datum->kind)
            place = (uint64_t)(key.descending ? most - number_of(datum) : number_of(datum) - least) + key.nulls_first;
        rows[i].key = rows[i].key << bits | place;
    }
    return bits;
}

static bool sort_packed(struct arena *arena, frame rows, sort_keys order) {
    struct packed_row *from = NEW_ARRAY(arena, struct packed_row, 2 * rows.len), *into = from + rows.len;
    unsigned bits = 0;
    for (size_t i = 0; i < rows.len; i++)
        from[i].row = rows.at[i];
    EACH (key, order)
        if ((bits += pack_key(from, rows.len, *key)) > 64)
            return false;
    for (unsigned shift = 0; shift < bits; shift += DIGIT_BITS) {
        uint32_t starts[1 << DIGIT_BITS] = {0}, start = 0;
        for (size_t i = 0; i < rows.len; i++)
            starts[(uint8_t)(from[i].key >> shift)]++;
        for (size_t digit = 0; digit < COUNT_OF(starts); digit++) {
            start += starts[digit];
            starts[digit] = start - starts[digit];
        }
        for (size_t i = 0; i < rows.len; i++)
            into[starts[(uint8_t)(from[i].key >> shift)]++] = from[i];
        struct packed_row *sorted = into;
        into = from;
        from = sorted;
    }
    for (size_t i = 0; i < rows.len; i++)
        rows.at[i] = from[i].row;
    return true;
}

void frame_sort(struct arena *arena, frame rows, sort_keys order) {
    if (order.len && rows.len > 1 && (rows.len < FEWEST_ROWS_TO_PACK || !sort_packed(arena, rows, order)))
        qsort_r(rows.at, rows.len, sizeof(void *), compare_pointed, &order);
}
