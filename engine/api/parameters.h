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

/* The text with a literal for each, and where each went. One that is not among them is NULL if `may_lack`. */
bool parameters_fill(struct arena *arena, const struct tokens *tokens, parameter_list chosen, bool may_lack,
                     struct translation *filled, struct error *err);
/* Moves an error's line and column from the filled text to the tokens'. */
void parameters_place_error(const struct tokens *tokens, const struct translation *filled, struct error *err);

const char *parameter_type_name(enum parameter_type type); /* as SQL has it; NULL for the untyped, and for numbers */
