#include "engine/exec/trino/push_down.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/exec/trino/agreed_sql.h"
#include "engine/plan/improvised.h"
#include "engine/source/text_rows.h"

#include <unistd.h>

struct sending {
    struct db_call call; /* on the runner */
    strings sent;
    struct text_rows *rows; /* of the block at hand */
};

static bool takes_table(void *context, const struct table *table) {
    return table->def->connection && table->def->connection->pushdown;
}

static bool takes_value(struct improvised *own, struct expr *expr) {
    return agreed_value(&own->binding, expr);
}

static bool takes_state(struct improvised *own, const struct field *state) {
    return agreed_state(&own->binding, state);
}

/* NULL if the planner has used something that Trino does not take. */
static const char *partials_sql(struct improvised *own, const struct table_def *def) {
    struct arena *arena = own->binding.call.arena;
    strings items = {0}, keys = {0}, conditions = {0};
    PUSH(arena, items, "'true'");
    PUSH(arena, conditions, "true");
    EACH (field, own->candidate.rewriter.used) {
        const char *sql =
            (*field)->kind ? agreed_state(&own->binding, *field) : agreed_value(&own->binding, (*field)->expr);
        if (!sql)
            return NULL;
        PUSH(arena, items, CONCAT(arena, "CAST(", sql, " AS varchar)"));
        if (!(*field)->kind)
            PUSH(arena, keys, arena_printf(arena, "%zu", items.len));
    }
    EACH (filter, own->filters)
        PUSH(arena, conditions, agreed_value(&own->binding, *filter));
    return CONCAT(arena, "SELECT ", text_join(arena, items, ", "), " FROM ",
                  database_table_name(arena, table_def_remote_name(def), 3), " WHERE ",
                  text_join(arena, conditions, " AND "), " GROUP BY ", keys.len ? text_join(arena, keys, ", ") : "()",
                  " HAVING count(*) > 0");
}

static bool take_row(void *context, const char *const *cells, size_t count) {
    const struct sending *sending = context;
    return text_rows_add(sending->rows, cells, count, sending->call.err);
}

static bool fetch(struct sending *sending, const struct table *table, const char *sql) {
    struct remote_call call = {.arena = sending->call.arena, .cancel = sending->call.cancel, .err = sending->call.err};
    const char *folder = path_join(call.arena, table->listing->own_folder, "partials");
    void *session = trino_driver.connect(call, table->def->connection);
    return session && folder_make(folder, 0700, call.err) &&
           (sending->rows = text_rows_new(call.arena, folder, call.err)) &&
           trino_driver.query(session, sql, (struct row_taker){.context = sending, .take = take_row}) &&
           text_rows_end(sending->rows, call.err);
}

static void remove_file(void *path) {
    unlink(path);
}

/* NULL on failure. */
static const char *write_states(const struct sending *sending, fields used) {
    struct arena *arena = sending->call.arena;
    VEC(struct remote_column) described = {0};
    char *path = CONCAT(arena, sending->rows->path, ".parquet");
    arena_defer(arena, remove_file, path);
    PUSH(arena, described, (struct remote_column){.name = "present", .type = "BOOLEAN"});
    EACH (field, used)
        PUSH(arena, described, (struct remote_column){.name = (*field)->stored, .type = (*field)->type});
    const char *select = text_rows_select(arena, sending->rows, described.at, described.len);
    return db_run(sending->call, CONCAT(arena, "COPY (", select, ") TO ", sql_text(arena, path), " (FORMAT parquet)"))
               ? path
               : NULL;
}

static strings compute(void *context, struct improvised *own) {
    struct sending *sending = context;
    const struct table *table = own->binding.model->relations.at[0].table;
    const char *sql = partials_sql(own, table->def),
               *path = sql && fetch(sending, table, sql) ? write_states(sending, own->candidate.rewriter.used) : NULL;
    strings paths = {0};
    if (path) {
        PUSH(sending->call.arena, paths, path);
        PUSH(sending->call.arena, sending->sent, sql);
    } else if (sql) {
        log_line(LOG_INFO, "cannot push down to %s: %s", table->def->path, sending->call.err->message);
    }
    return paths;
}

strings trino_push_down(struct plan_request request, struct query *statement) {
    const struct bound_project *bound = request.snapshot->bound;
    struct sending sending = {.call = request.call};
    struct elsewhere elsewhere = {.context = &sending,
                                  .takes_table = takes_table,
                                  .takes_value = takes_value,
                                  .takes_state = takes_state,
                                  .compute = compute};
    bool is_wanted = false;
    for (size_t i = 0; i < bound->def->tables.len; i++)
        is_wanted |= takes_table(NULL, bound->tables[i]);
    sending.call.db = bound->runner;
    if (is_wanted && !bound_is_restricted(bound))
        improvised_push_down(request, &elsewhere, statement);
    return sending.sent;
}
