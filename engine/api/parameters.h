/* Parameters are written into the SQL as literals, so that a statement is matched, cached and recorded as any other. */
#pragma once

#include "engine/api/statement.h"
#include "engine/duck/db.h"
#include "engine/sql/dialect.h"

strings parameters_find(struct arena *arena, const struct tokens *tokens); /* their names, in lower case */

/* defaults.c. Those that comment lines give for these names: -- $since = DATE '2024-01-01' */
bool parameters_read_defaults(struct arena *arena, const struct tokens *tokens, strings names, parameter_list *defaults,
                              struct error *err);

/* The given values, each with its default's type unless it has its own, and then the defaults of the others. */
bool parameters_choose(struct arena *arena, strings names, parameter_list defaults, parameter_list given,
                       parameter_list *chosen, struct error *err);
/* Whether it is plain to see that the value is one of its type. Otherwise the second, on a binder, has to tell. */
bool parameter_is_plain(struct arena *arena, const struct parameter *parameter);
bool parameter_check(struct db_call call, const struct parameter *parameter);

/* What is written for a parameter that is lacking, or is a NULL with a `cast_to`. */
enum stand_in {
    STAND_IN_NONE,     /* the first is an error, and the second is NULL */
    STAND_IN_OPAQUE,   /* NULL; and a subquery, since the binder would fold a constant and lose its type */
    STAND_IN_CONSTANT, /* NULL; and 0 for a number, where a function takes only constants */
    STAND_IN_MARK,     /* a NULL that parameters_unmark() finds; and the subquery */
};
/* The text with a literal for each, and where each went. */
bool parameters_fill(struct arena *arena, const struct tokens *tokens, parameter_list chosen, enum stand_in stand_in,
                     struct translation *filled, struct error *err);
/* Makes marks parameters again, however the SQL was printed since: all, or only the one named. Each is $_NAME; or, for
 * an item of a list, $__NAME. */
const char *parameters_unmark(struct arena *arena, const char *sql, const char *only);
/* SQL with $1 and so on for each question mark. */
const char *parameters_number(struct arena *arena, const struct tokens *tokens);

const char *parameter_type_name(enum parameter_type type); /* as SQL has it; NULL for the untyped, and for numbers */
