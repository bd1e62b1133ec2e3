#include "engine/exec/native/coder.h"

#include "base/text.h"
#include "engine/duck/given_rows.h"
#include "engine/sql/types.h"

#include <stdlib.h>
#include <xxhash.h>

static bool same_value(struct cell a, struct cell b) {
    return a.text && b.text ? a.length == b.length && memcmp(a.text, b.text, a.length) == 0 : a.text == b.text;
}

static uint32_t *slot_for(const struct coder *coder, struct cell value) {
    size_t mask = 2 * coder->room - 1, i = XXH3_64bits(value.text, value.length) & mask;
    while (coder->slots[i] && !same_value(coder->values[coder->slots[i] - 1], value))
        i = (i + 1) & mask;
    return &coder->slots[i];
}

uint32_t coder_first_code(struct coder *coder, struct cell value) {
    if (coder->count == coder->room) {
        coder->room = MAX(2 * coder->room, 64);
        coder->values = heap_resize(coder->values, coder->room * sizeof *coder->values);
        free(coder->slots);
        coder->slots = heap_alloc(2 * coder->room * sizeof *coder->slots);
        for (size_t i = 0; i < coder->count; i++)
            *slot_for(coder, coder->values[i]) = (uint32_t)i + 1;
    }
    uint32_t *slot = slot_for(coder, value);
    if (!*slot) {
        value.text = value.text ? arena_slice(coder->arena, value.text, value.length) : NULL;
        coder->values[coder->count] = value;
        *slot = (uint32_t)++coder->count;
    }
    return *slot - 1;
}

struct ordering_by {
    const struct cell *values;
    const int128 *ranks; /* or NULL */
};

static int compare_codes(const void *left, const void *right, void *context) {
    const struct ordering_by *by = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return by->ranks ? (by->ranks[a] > by->ranks[b]) - (by->ranks[a] < by->ranks[b])
                     : cell_compare(by->values[a], by->values[b]);
}

static bool order_by_duckdb(struct db_call call, const struct coder *coder, const char *type, uint32_t *order,
                            size_t count) {
    grid sorted;
    call.given = &(struct given_rows){.width = 1, .count = coder->count, .cells = coder->values};
    if (!db_texts(call,
                  CONCAT(call.arena, "SELECT min(c0) FROM (SELECT c0, CAST(c0 AS ", type, ") AS v FROM ",
                         given_rows_sql(call.arena, 0), ") WHERE c0 NOT NULL GROUP BY v ORDER BY v"),
                  &sorted))
        return false;
    for (size_t i = 0; sorted.len == count && i < count; i++)
        order[i] = *slot_for(coder, cell_of(sorted.at[i][0])) - 1;
    return sorted.len == count || fail(call.err, EINVAL, "equal values are spelled in two ways");
}

const uint32_t *coder_finish(struct coder *coder, struct db_call call, const char *type,
                             struct dictionary *dictionary) {
    struct arena *arena = call.arena;
    enum domain domain = domain_of(type);
    uint32_t *order = NEW_ARRAY(arena, uint32_t, coder->count), *codes = NEW_ARRAY(arena, uint32_t, coder->count);
    int128 *ranks =
        domain == DOMAIN_NUMBER || domain == DOMAIN_TIME ? NEW_ARRAY(arena, int128, coder->count + 1) : NULL;
    for (uint32_t i = 0; i < coder->count; i++) {
        if (coder->values[i].text)
            order[dictionary->distinct++] = i;
        if (coder->values[i].text && ranks && !rank_read(domain, coder->values[i], &ranks[i]))
            ranks = NULL;
    }
    if (ranks || domain == DOMAIN_TEXT || type_is(type, KIND_BOOLEAN) || dictionary->distinct < 2)
        qsort_r(order, dictionary->distinct, sizeof *order, compare_codes,
                &(struct ordering_by){.values = coder->values, .ranks = ranks});
    else if (!order_by_duckdb(call, coder, type, order, dictionary->distinct))
        return NULL;
    dictionary->texts = NEW_ARRAY(coder->arena, struct cell, dictionary->distinct);
    dictionary->ranks = ranks ? NEW_ARRAY(coder->arena, int128, dictionary->distinct + 1) : NULL;
    for (size_t i = 0; i < coder->count; i++)
        codes[i] = dictionary->distinct;
    for (uint32_t code = 0; code < dictionary->distinct; code++) {
        codes[order[code]] = code;
        dictionary->texts[code] = coder->values[order[code]];
        if (ranks)
            dictionary->ranks[code] = ranks[order[code]];
    }
    return codes;
}

void coder_free(struct coder *coder) {
    free(coder->values);
    free(coder->slots);
}
