/* One scan's rows from several: that of the cuboids, and those of deltas. Each has dictionaries of its own. */
#include "engine/exec/native/scan.h"

#include "engine/exec/native/coder.h"

#include <xxhash.h>

static bool is_coded(const struct scan_program *program, size_t place) {
    if (place < program->keys.len)
        return true;
    const struct merge *merge = &program->merges.at[place - program->keys.len];
    return merge->kind == MERGE_MIN || merge->kind == MERGE_MAX;
}

static bool recode(struct db_call call, const struct scan_program *program, frame rows, size_t place) {
    size_t column =
        place < program->keys.len ? program->keys.at[place] : program->merges.at[place - program->keys.len].column;
    struct coder coder = {.arena = call.arena};
    struct dictionary *dictionary = NEW(call.arena, struct dictionary);
    EACH (row, rows) {
        struct datum *datum = &(*row)[place];
        datum->code = coder_first_code(&coder, datum->kind == DATUM_CODE ? datum->dictionary->texts[datum->code]
                                                                         : (struct cell){0});
    }
    const uint32_t *codes = coder_finish(&coder, call, program->columns.at[column].type, dictionary);
    for (size_t i = 0; codes && i < rows.len; i++) {
        rows.at[i][place].dictionary = dictionary;
        rows.at[i][place].code = codes[rows.at[i][place].code];
    }
    coder_free(&coder);
    return codes;
}

static bool merge_datum(const struct merge *merge, struct datum *into, const struct datum *other) {
    if (other->kind == DATUM_NULL)
        return true;
    if (into->kind == DATUM_NULL || (merge->kind == MERGE_MIN && other->code < into->code) ||
        (merge->kind == MERGE_MAX && other->code > into->code)) {
        *into = *other;
        return true;
    }
    if (merge->kind == MERGE_SKETCH)
        return sketch_merge(merge->sketch, into->sketch, other->sketch);
    if (into->kind == DATUM_REAL)
        into->real += other->real;
    if (into->kind != DATUM_EXACT)
        return true;
    int128 sum, most = power_of_ten(38);
    bool overflows = __builtin_add_overflow((int128)into->exact, (int128)other->exact, &sum);
    into->exact = sum;
    return !overflows && sum < most && sum > -most;
}

static bool have_same_keys(const struct datum *a, const struct datum *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (a[k].code != b[k].code)
            return false;
    return true;
}

/* The groups take the first places of the rows. */
static bool merge_rows(struct arena *arena, const struct scan_program *program, frame *rows) {
    size_t keys = program->keys.len, groups = 0, mask = 1;
    while (mask < 2 * rows->len)
        mask = 2 * mask + 1;
    struct datum **slots = NEW_ARRAY(arena, struct datum *, mask + 1);
    EACH (each, *rows) {
        struct datum *row = *each;
        uint64_t hash = 0;
        for (size_t k = 0; k < keys; k++)
            hash = XXH3_64bits_withSeed(&row[k].code, sizeof row[k].code, hash);
        while (slots[hash & mask] && !have_same_keys(slots[hash & mask], row, keys))
            hash++;
        struct datum *group = slots[hash & mask];
        if (!group)
            slots[hash & mask] = rows->at[groups++] = row;
        for (size_t m = 0; group && m < program->merges.len; m++)
            if (!merge_datum(&program->merges.at[m], &group[keys + m], &row[keys + m]))
                return false;
    }
    rows->len = groups;
    return true;
}

const char *scan_unite(struct db_call call, const struct scan_program *program, frame *rows) {
    for (size_t place = 0; place < program->keys.len + program->merges.len; place++)
        if (is_coded(program, place) && !recode(call, program, *rows, place))
            return "the values of new rows cannot be put in order";
    return merge_rows(call.arena, program, rows) ? NULL : "a sum is too large";
}
