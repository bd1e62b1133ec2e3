/* The joins that queries make, as models. Private to engine/advice. */
#pragma once

#include "engine/advice/draft.h"
#include "engine/plan/block.h"

struct join_finder {
    struct drafts *drafts;
    struct db_call call; /* on the runner */
    const char *folder;  /* the project's, where a new model needs a free name */
    bool may_add_models;
    struct map keys; /* what is known of which columns are unique */
};

/* Sees to it that some draft that may be changed has each of the block's fact tables, with all that the block looks up
 * from it. With `plainly`, only by columns. */
void joins_learn(struct join_finder *finder, const struct block *block, bool plainly);
void joins_finish(struct join_finder *finder); /* gives the new drafts their segments */
