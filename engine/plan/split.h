/* A block as parts that aggregate first, and an outer block that merges their states. Each part can then go to an index
 * of its own. Private to the engine. */
#pragma once

#include "engine/plan/block.h"

struct split_part {
    struct block *block;
    struct query *query; /* where the outer block reads it: empty, for the caller to fill */
};

struct split {
    struct block outer;
    VEC(struct split_part) parts;
};

/* Into a part for each branch of a UNION ALL; or else for each fact table, if there are several, or one is the optional
 * side of a join. False if the block is neither, or cannot be split. */
bool block_split(const struct block *block, const struct snapshot *snapshot, struct split *split);

/* The step that both take. Each group of inputs becomes a part, in the place of its first. */
typedef VEC(positions) input_groups;
bool block_split_groups(const struct block *block, input_groups groups, struct split *split);
