/* Changes to a query's tokens, and the text that comes of them. */
#pragma once

#include "base/error.h"
#include "engine/sql/token.h"

/* What to write for a token, if not the token itself. */
struct edit {
    const char *before, *instead, *after;
};

struct respelling {
    size_t from, from_length; /* in the user's text */
    size_t to, to_length;     /* in ours */
};

struct translation {
    const char *text;
    VEC(struct respelling) changes;
};

struct translation edits_apply(struct arena *arena, const struct tokens *tokens,
                               const struct edit *edits); /* one for each token */
size_t translation_original_offset(const struct translation *translation, size_t offset);
/* Moves an error's line and column from the translation's text to the original. */
void translation_place_error(const struct translation *translation, const char *original, struct error *err);
