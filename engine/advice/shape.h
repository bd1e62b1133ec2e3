/* What an index holds, as a set that can be compared and united. Private to engine/advice. */
#pragma once

#include "engine/advice/draft.h"

/* A value: each function gives a new one, in the arena. */
struct shape {
    bits fields; /* a draft's keys and states, by id */
    relation_set joins;
};
typedef VEC(struct shape) shapes;

struct shape shape_with(struct arena *arena, const struct draft *draft, struct shape shape, const struct field *field);
struct shape shape_union(struct arena *arena, const struct draft *draft, struct shape a, struct shape b);
struct shape shape_of_index(struct arena *arena, const struct draft *draft, const struct index *index);
/* With the longer periods that follow from its keys. */
struct shape shape_reach(struct arena *arena, const struct draft *draft, struct shape shape);
static inline bool shape_covers(struct shape reach, struct shape other) {
    return bits_cover(reach.fields, other.fields) && !(other.joins & ~reach.joins);
}
fields shape_keys(struct arena *arena, const struct draft *draft, struct shape shape);
fields shape_states(struct arena *arena, const struct draft *draft, struct shape shape); /* but for the count of rows */
bool state_is_a_sketch(const struct field *state); /* it has an entry for each value, as a set has */
size_t shape_count_sketches(struct arena *arena, const struct draft *draft, struct shape shape);
const char *shape_text(struct arena *arena, struct shape shape); /* equal for equal shapes */
struct index shape_as_index(struct arena *arena, const struct draft *draft, struct shape shape); /* for the matcher */
