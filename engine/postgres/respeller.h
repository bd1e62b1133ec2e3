/* The pass over a query's tokens. Private to this folder. */
#pragma once

#include "base/text.h"
#include "engine/postgres/spellings.h"

/* Where a token stands. */
struct role {
    const char *word;            /* a word, in lower case; else "" */
    const struct token *partner; /* of a bracket, or NULL */
    bool starts_a_table, starts_an_item, is_in_select_list;
};

struct respeller {
    struct arena *arena;
    const struct tokens *tokens;
    struct postgres_context context;
    struct role *roles;
    struct edit *edits;
    bool has_edits, reads_tables, is_about_catalog;
    struct error *err;
};

/* The arguments of a call, each up to the comma or bracket that ends it. */
struct arguments {
    const struct token *starts[3], *ends[3]; /* of the first few */
    size_t count;
    const struct token *closer;
};

static inline struct role *role_of(const struct respeller *pass, const struct token *token) {
    return &pass->roles[token - pass->tokens->list.at];
}

static inline bool is_word(const struct respeller *pass, const struct token *token, const char *word) {
    const char *own = role_of(pass, token)->word;
    return *own == *word && text_equal(own, word);
}

/* roles.c */
void roles_find(struct respeller *pass);
const struct token *token_before(const struct respeller *pass, const struct token *token); /* the end, for the first */
bool token_is_name(const struct token *token);
bool is_called(const struct respeller *pass, const struct token *token, const char *name); /* in quotes or not */
const struct token *last_of_name(const struct token *first);                               /* of a.b.c */
bool is_a_whole_item(const struct respeller *pass, const struct token *first,
                     const struct token *last); /* of a select list, without an alias */
bool starts_a_cast(const struct token *token);  /* the first of two colons */
bool read_arguments(const struct respeller *pass, const struct token *name, struct arguments *arguments);
/* The value of a quoted literal that fills this span, but for brackets and casts; else NULL. */
const char *literal_between(const struct respeller *pass, const struct token *start, const struct token *end);
struct edit *edit_at(struct respeller *pass, const struct token *token);
void replace_span(struct respeller *pass, const struct token *first, const struct token *last, const char *text);

/* names.c */
void find_catalog_names(struct respeller *pass); /* sets reads_tables and is_about_catalog */
void respell_qualified(struct respeller *pass, const struct token *first);

/* time_patterns.c. Each takes the name of a call. */
bool respell_to_char(struct respeller *pass, const struct token *name, const struct arguments *arguments);
bool respell_to_time(struct respeller *pass, const struct token *name, const struct arguments *arguments);

/* catalog_spellings.c */
void respell_for_catalog(struct respeller *pass, const struct token *token);
