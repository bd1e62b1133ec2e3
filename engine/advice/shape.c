#include "engine/advice/shape.h"

#include "base/text.h"
#include "engine/sql/print.h"

#include "engine/sql/types.h"
#include <inttypes.h>

static fields fields_of(struct arena *arena, const struct draft *draft, struct shape shape, bool states) {
    fields found = {0};
    for (size_t word = 0; word < shape.fields.len; word++) {
        for (uint64_t left = shape.fields.at[word]; left; left &= left - 1) {
            const struct field *field = draft->fields.at[word * 64 + (size_t)__builtin_ctzll(left)];
            if ((field->kind != NULL) == states)
                PUSH(arena, found, field);
        }
    }
    return found;
}

fields shape_keys(struct arena *arena, const struct draft *draft, struct shape shape) {
    return fields_of(arena, draft, shape, false);
}

fields shape_states(struct arena *arena, const struct draft *draft, struct shape shape) {
    return fields_of(arena, draft, shape, true);
}

bool state_is_a_sketch(const struct field *state) {
    return type_is(state->type, KIND_BLOB) && !text_equal(state->kind->name, "moments");
}

size_t shape_count_sketches(struct arena *arena, const struct draft *draft, struct shape shape) {
    fields states = shape_states(arena, draft, shape);
    size_t count = 0;
    EACH (state, states)
        count += state_is_a_sketch(*state);
    return count;
}

static bool follows_from(struct arena *arena, const struct field *period, const struct field *key) {
    if (!period->grain || key->grain >= period->grain || key->relations != period->relations)
        return false;
    return text_equal(expr_key(arena, period->subject, NULL),
                      key->grain ? expr_key(arena, key->subject, NULL) : key->key);
}

static bool follows_from_any(struct arena *arena, const struct field *period, fields keys) {
    EACH (key, keys)
        if (follows_from(arena, period, *key))
            return true;
    return false;
}

struct shape shape_union(struct arena *arena, const struct draft *draft, struct shape a, struct shape b) {
    struct shape all = {.joins = a.joins | b.joins};
    bits_unite(arena, &all.fields, a.fields);
    bits_unite(arena, &all.fields, b.fields);
    fields keys = shape_keys(arena, draft, all);
    EACH (key, keys)
        if (follows_from_any(arena, *key, keys))
            all.fields.at[(*key)->id / 64] &= ~(UINT64_C(1) << (*key)->id % 64);
    return all;
}

struct shape shape_with(struct arena *arena, const struct draft *draft, struct shape shape, const struct field *field) {
    struct shape own = {.joins = field->relations};
    if (field != draft->model->row_count)
        bits_add(arena, &own.fields, field->id);
    return shape_union(arena, draft, shape, own);
}

/* One that lists no joins has those that the model had, not those that were tried since. */
struct shape shape_of_index(struct arena *arena, const struct draft *draft, const struct index *index) {
    struct shape shape = {.joins = index->joins & model_all_relations(draft->built->model)};
    EACH (key, index->keys)
        bits_add(arena, &shape.fields, (*key)->id);
    EACH (state, index->states)
        if (*state != draft->model->row_count)
            bits_add(arena, &shape.fields, (*state)->id);
    return shape;
}

struct shape shape_reach(struct arena *arena, const struct draft *draft, struct shape shape) {
    struct shape reach = {.joins = shape.joins};
    fields keys = shape_keys(arena, draft, shape);
    bits_unite(arena, &reach.fields, shape.fields);
    EACH (field, draft->fields)
        if ((*field)->grain && follows_from_any(arena, *field, keys))
            bits_add(arena, &reach.fields, (*field)->id);
    return reach;
}

const char *shape_text(struct arena *arena, struct shape shape) {
    struct buf text = {.arena = arena};
    buf_printf(&text, "%" PRIx64, shape.joins);
    for (size_t word = 0; word < shape.fields.len; word++)
        if (shape.fields.at[word])
            buf_printf(&text, " %zu:%" PRIx64, word, shape.fields.at[word]);
    return text.bytes;
}

struct index shape_as_index(struct arena *arena, const struct draft *draft, struct shape shape) {
    static const struct index_def aggregate = {.enabled = true};
    struct index index = {.def = &aggregate, .keys = shape_keys(arena, draft, shape), .joins = shape.joins};
    bits_unite(arena, &index.holds, shape.fields);
    bits_add(arena, &index.holds, draft->model->row_count->id);
    return index;
}
