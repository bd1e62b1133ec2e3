/* A parser for the SQL that reports are mostly written in, some forty times as fast as asking DuckDB for a tree. It
 * gives the tree that import.h would, and gives up at anything else, mistakes included. Private to engine/sql. */
#pragma once

#include "engine/sql/functions.h"
#include "engine/sql/import.h"
#include "engine/sql/parse.h"
#include "engine/sql/token.h"

struct quick_parser {
    struct arena *arena;
    struct tokens tokens;
    const char **words; /* for each token: a word in lower case, or "" */
    const struct token *at;
    bool has_given_up; /* it then stands at the end, and what it returns is thrown away */
    size_t depth;
    size_t respellings; /* how often a tree has not been the text's own shape */
    exprs holes;        /* what the next $ signs stand for */
    bool reads_a_form;  /* whose own text is no part of the statement */
    struct mentions mentions;
    const struct cte_scope *ctes;
    size_t cte_count;
};

struct quick_parser quick_begin(struct arena *arena, const char *sql);
struct expr *quick_give_up(struct quick_parser *parser); /* gives a placeholder */
bool quick_sees(const struct quick_parser *parser, size_t ahead, const char *word);
bool quick_take(struct quick_parser *parser, const char *word);
bool quick_take_symbol(struct quick_parser *parser, char symbol);
void quick_expect(struct quick_parser *parser, const char *word);
void quick_expect_symbol(struct quick_parser *parser, char symbol);
/* A quoted name, or a word that is at most this much of a keyword; else NULL. */
const char *quick_take_name(struct quick_parser *parser, enum keyword at_most);
bool quick_sees_query(const struct quick_parser *parser, size_t ahead);
void quick_descend(struct quick_parser *parser); /* the caller restores the depth */

struct expr *quick_expr(struct quick_parser *parser); /* quick_operators.c */
exprs quick_exprs(struct quick_parser *parser);
orderings quick_orderings(struct quick_parser *parser);
struct expr *quick_term(struct quick_parser *parser); /* quick_terms.c; with its casts */
struct expr *quick_number(struct quick_parser *parser, bool is_negative);
struct expr *quick_subquery(struct quick_parser *parser);            /* in its brackets */
struct expr *quick_call(struct quick_parser *parser);                /* quick_calls.c */
struct query *quick_query(struct quick_parser *parser);              /* quick_queries.c */
void quick_groups(struct quick_parser *parser, struct query *query); /* quick_groups.c */
/* quick_names.c: as DuckDB names an item that was not respelled; NULL if only it can tell. */
const char *quick_column_name(struct arena *arena, const struct expr *item);
