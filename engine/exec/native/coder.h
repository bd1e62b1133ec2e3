/* Makes a dictionary. Values get first codes as they come, and are put in order at the end. Private to
 * engine/exec/native. */
#pragma once

#include "engine/duck/db.h"
#include "engine/exec/stages/datum.h"

/* Set the arena, which keeps the values and the dictionary. */
struct coder {
    struct arena *arena;
    struct cell *values; /* by their first codes; NULL is one too. On the heap, as the next */
    uint32_t *slots;     /* a hash table of those codes, each plus one */
    size_t count, room;
};

uint32_t coder_first_code(struct coder *coder, struct cell value);
/* Gives the final code for each first one, in the call's arena; NULL on failure. */
const uint32_t *coder_finish(struct coder *coder, struct db_call call, const char *type, struct dictionary *dictionary);
void coder_free(struct coder *coder);
