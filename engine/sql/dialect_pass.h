/* The pass over a query's tokens. Private to the dialect. */
#pragma once

#include "engine/sql/dialect.h"

/* A bracket's partner and the last TO and AS within it; for each bracket or comma, the next comma or closing bracket
 * at its level. */
struct links {
    const struct token *closer, *next_separator, *to_keyword, *as_keyword;
};

struct pass {
    struct arena *arena;
    const struct token *first;
    struct edit *edits;
    struct links *links;
    bool dates_as_text;
    bool names_default; /* the query calls something of its own "default" */
};

struct call {
    const struct token *name, *closer;
    const struct token *arguments[4]; /* the first token of each of the first few */
    size_t count;
};

static inline struct edit *edit_of(struct pass *pass, const struct token *token) {
    return &pass->edits[token - pass->first];
}

static inline struct links *links_of(struct pass *pass, const struct token *token) {
    return &pass->links[token - pass->first];
}

static inline void replace(struct pass *pass, const struct token *token, const char *text) {
    edit_of(pass, token)->instead = text;
}

bool read_call(struct pass *pass, const struct token *name, struct call *call);
void respell_call(struct pass *pass, const struct call *call);
void respell_escaped_function(struct pass *pass, const struct token *name); /* the one after {fn */
