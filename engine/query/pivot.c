#include "engine/query/pivot.h"

#include "engine/sql/open_pivot.h"
#include "engine/sql/print.h"
#include "engine/sql/workarounds.h"

static bool read_values(struct plan_request request, struct open_column *column) {
    struct db_call call = request.call;
    struct bound_statement statement;
    grid rows;
    if (!query_bind_text(call, request.snapshot->bound, request.home_model, column->values_sql, &statement) ||
        !statement.parsed.tree || statement.parsed.mentions.varies)
        return false;
    parse_pin_inner_names(call, statement.parsed.tree);
    if (!plan_statement(request, statement.parsed.tree).indexes.len)
        return false;
    workarounds_apply(call.arena, statement.parsed.tree);
    measure_use_sketches(call.arena, statement.parsed.tree);
    call.db = request.snapshot->bound->runner;
    if (!db_texts(call, print_query(call.arena, statement.parsed.tree), &rows))
        return false;
    EACH (row, rows)
        PUSH(call.arena, column->values, (*row)[0]);
    return rows.len;
}

bool pivot_close(struct plan_request request, const struct tokens *tokens, struct bound_statement *statement) {
    struct arena *arena = request.call.arena;
    struct error ignored;
    struct bound_statement closed;
    open_columns list = open_pivot_columns(arena, tokens);
    request.call.err = &ignored;
    EACH (column, list)
        if (!read_values(request, column))
            return false;
    if (!list.len ||
        !query_bind_text(request.call, request.snapshot->bound, request.home_model,
                         open_pivot_closed(arena, tokens, list), &closed) ||
        !closed.parsed.tree)
        return false;
    *statement = closed;
    return true;
}
