/* From a user's SQL to a statement that DuckDB has bound, with its columns. This reads no data. */
#pragma once

#include "engine/project/access.h"
#include "engine/sql/dialect.h"
#include "engine/sql/parse.h"

struct bound_statement {
    const char *sql; /* in DuckDB's dialect */
    struct translation
        translation; /* its text is `sql`, unless views, models, computed columns or long lists were spelled out */
    struct parsed_statement parsed;
    columns columns;   /* none for a PIVOT, whose columns depend on the data */
    bool about_schema; /* it reads information_schema, and so runs on the binder */
    double parse_seconds;
};

/* Drops a byte order mark, and refuses text that is not UTF-8 or is past a limit. */
bool query_tokenize(struct arena *arena, const char *sql, size_t size, struct tokens *tokens, struct error *err);
/* The call is on the bound project's binder. An error has its line and column in the tokens' text. */
bool query_bind(struct db_call call, const struct bound_project *bound, const char *home_model,
                const struct tokens *tokens, struct bound_statement *statement);

bool query_bind_text(struct db_call call, const struct bound_project *bound, const char *home_model, const char *sql,
                     struct bound_statement *statement); /* both of those steps */

/* Spells out the computed column that the name at this offset stands for. False if it stands for none. */
bool query_expand_computed(struct db_call call, const struct bound_project *bound, const char *home_model,
                           struct query *statement, ptrdiff_t offset);
