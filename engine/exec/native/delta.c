#include "engine/exec/native/delta.h"

#include "base/text.h"
#include "engine/duck/given_rows.h"
#include "engine/source/stream.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <stdlib.h>

enum { MOST_COMPUTED = 64, MOST_ROWS_FOR_ONE_THREAD = 100000 };

static int compare_portions(const void *left, const void *right) {
    const struct portion *a = left, *b = right;
    int order = strcmp(a->source, b->source);
    return order ? order : (a->extent.start > b->extent.start) - (a->extent.start < b->extent.start);
}

static void set_portions(struct delta *delta, struct arena *passing, portions all) {
    struct portion *sorted = arena_copy(passing, all.at, all.len * sizeof *all.at);
    qsort(sorted, all.len, sizeof *sorted, compare_portions);
    for (const struct portion *next = sorted; next < sorted + all.len; next++) {
        struct portion *last = delta->portions.len ? &delta->portions.at[delta->portions.len - 1] : NULL;
        if (last && text_equal(last->source, next->source) && last->extent.end == next->extent.start)
            last->extent.end = next->extent.end;
        else
            PUSH(delta->arena, delta->portions,
                 (struct portion){.source = arena_text(delta->arena, next->source), .extent = next->extent});
    }
}

static struct delta *load(struct delta_call call, const char *query, portions covered, int64_t source_rows) {
    struct arena *arena = arena_new(), *passing = call.load.call.arena;
    const struct fresh_program *fresh = &call.scan->fresh;
    struct delta *delta = NEW(arena, struct delta);
    *delta = (struct delta){.arena = arena,
                            .source_rows = source_rows,
                            .columns = NEW_ARRAY(arena, struct loaded_column *, fresh->columns.len),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .computed.arena = arena};
    column_specs specs = {0};
    EACH (spec, fresh->columns)
        PUSH(passing, specs, spec);
    struct column_source source = {.from = CONCAT(passing, "(", query, ") AS ", print_relation(passing, CUBE)),
                                   .rows = UNCOUNTED};
    delta->rows = columns_read(call.load, source, specs, delta->columns);
    bool ok = true;
    for (size_t i = 0; i < specs.len; i++) {
        arena_adopt(arena, delta->columns[i]->arena);
        delta->bytes +=
            arena_size(delta->columns[i]->arena) + (2 * delta->rows + BLOCK_ROWS) * delta->columns[i]->width;
        ok &= delta->columns[i]->usable;
    }
    if (ok)
        set_portions(delta, passing, covered);
    else
        arena_free(arena);
    return ok ? delta : NULL;
}

static const struct source_file *file_for(struct arena *arena, const struct table *table, struct portion portion) {
    EACH (each, table->files) {
        const struct source_file *file = *each;
        if (text_equal(portion_of(file).source, portion.source) &&
            (!file->stream || (file = stream_range(arena, table->def, file, portion.extent))))
            return file;
    }
    return NULL;
}

struct delta *delta_read(struct delta_call call, portions wanted) {
    struct arena *arena = call.load.call.arena;
    const struct fresh_program *fresh = &call.scan->fresh;
    const struct table *fact = call.bound->tables[fresh->tables.at[0]];
    source_files files = {0};
    EACH (portion, wanted) {
        PUSH(arena, files, file_for(arena, fact, *portion));
        if (!files.at[files.len - 1]) {
            error_set(call.load.call.err, ESTALE, "%s has changed", fact->def->key);
            return NULL;
        }
    }
    source_files read = files;
    bool are_few = files_rows(files) <= MOST_ROWS_FOR_ONE_THREAD;
    if (are_few && !streams_fetch(call.load.call, &read))
        return NULL;
    call.load.call.is_brief = are_few;
    call.load.call.db = are_few ? call.load.call.db : call.bound->runner;
    struct delta *delta = load(call, CONCAT(arena, fresh->before, table_scan(arena, fact, read, false), fresh->after),
                               wanted, files_rows(files));
    for (size_t i = 0; delta && i < fresh->tables.len; i++) {
        if (!files_unchanged(i ? call.bound->tables[fresh->tables.at[i]]->files : files, call.load.call.err)) {
            arena_free(delta->arena);
            delta = NULL;
        }
    }
    return delta;
}

static struct cell cell_at(struct arena *arena, const struct column_spec *spec, const struct loaded_column *column,
                           size_t row) {
    if (spec->kind == COLUMN_BLOBS)
        return ((const struct cell *)column->data)[row];
    if (spec->kind == COLUMN_CODES)
        return column_code(column, row) < column->dictionary.distinct
                   ? column->dictionary.texts[column_code(column, row)]
                   : (struct cell){0};
    if (column->present && !column->present[row])
        return (struct cell){0};
    char text[NUMBER_TEXT_SIZE];
    size_t length = spec->kind == COLUMN_REAL ? real_format(text, ((const double *)column->data)[row])
                                              : number_format(text, column_exact(column, row), type_scale(spec->type));
    return (struct cell){arena_slice(arena, text, length), length};
}

/* DuckDB takes thirty times as long to parse a number of 128 bits. */
static const char *type_to_parse(struct arena *arena, const struct column_spec *spec, const struct given_rows *rows,
                                 size_t column) {
    enum { DIGITS_IN_64_BITS = 18 };
    bool are_short = spec->kind == COLUMN_EXACT && type_scale(spec->type) < DIGITS_IN_64_BITS;
    for (size_t row = 0; are_short && row < rows->count; row++)
        are_short = rows->cells[row * rows->width + column].length <= DIGITS_IN_64_BITS;
    return are_short ? arena_printf(arena, "DECIMAL(%d,%d)", DIGITS_IN_64_BITS, type_scale(spec->type)) : spec->type;
}

/* Hands the deltas' rows to the call, and gives a query for them with the names and types that cuboids have. */
static const char *give_rows(struct delta_call *call, delta_list deltas) {
    struct arena *arena = call->load.call.arena;
    const struct fresh_program *fresh = &call->scan->fresh;
    struct given_rows *given = NEW(arena, struct given_rows);
    bool *are_blobs = NEW_ARRAY(arena, bool, fresh->columns.len);
    struct buf sql = {.arena = arena};
    EACH (delta, deltas)
        given->count += (*delta)->rows;
    struct cell *next = NEW_ARRAY(arena, struct cell, (given->count * fresh->columns.len));
    *given =
        (struct given_rows){.width = fresh->columns.len, .count = given->count, .cells = next, .are_blobs = are_blobs};
    EACH (delta, deltas)
        for (size_t row = 0; row < (*delta)->rows; row++)
            for (size_t i = 0; i < fresh->columns.len; i++)
                *next++ = cell_at(arena, &fresh->columns.at[i], (*delta)->columns[i], row);
    buf_add(&sql, "(SELECT true AS \"#row\"");
    for (size_t i = 0; i < fresh->columns.len; i++) {
        are_blobs[i] = fresh->columns.at[i].kind == COLUMN_BLOBS;
        buf_printf(&sql, ", CAST(CAST(c%zu AS %s) AS %s) AS %s", i,
                   type_to_parse(arena, &fresh->columns.at[i], given, i), fresh->columns.at[i].type,
                   fresh->columns.at[i].key);
    }
    call->load.call.given = given;
    return CONCAT(arena, sql.bytes, " FROM ", given_rows_sql(arena, 0), ")");
}

struct delta *delta_merge(struct delta_call call, delta_list parts) {
    struct arena *arena = call.load.call.arena;
    const struct fresh_program *fresh = &call.scan->fresh;
    struct buf items = {.arena = arena};
    portions covered = {0};
    int64_t source_rows = 0;
    EACH (part, parts) {
        source_rows += (*part)->source_rows;
        EACH (portion, (*part)->portions)
            PUSH(arena, covered, *portion);
    }
    for (size_t i = 0; i < fresh->columns.len; i++) {
        const char *name = fresh->columns.at[i].key, *merge = fresh->merges.at[i];
        buf_printf(&items, "%s(%s) AS %s, ", merge ? merge : "", name, name);
    }
    const char *rows = give_rows(&call, parts);
    return load(call, CONCAT(arena, "SELECT ", items.bytes, "FROM ", rows, " GROUP BY ALL HAVING count(*) > 0"),
                covered, source_rows);
}

static const struct loaded_column *find_column(struct delta_call call, struct delta *delta,
                                               const struct column_spec *spec) {
    EACH (own, call.scan->fresh.columns)
        if (own->kind == spec->kind && text_equal(own->sql, spec->sql))
            return delta->columns[own - call.scan->fresh.columns.at];
    pthread_mutex_lock(&delta->lock);
    const struct loaded_column *column = map_get(&delta->computed, spec->key);
    pthread_mutex_unlock(&delta->lock);
    return column;
}

static void keep_computed(struct delta *delta, const struct column_spec *spec, const struct loaded_column *column) {
    pthread_mutex_lock(&delta->lock);
    if (delta->computed.len < MOST_COMPUTED && !map_get(&delta->computed, spec->key)) {
        arena_keep(delta->arena, column->arena);
        map_put(&delta->computed, arena_text(delta->arena, spec->key), column);
    }
    pthread_mutex_unlock(&delta->lock);
}

const struct loaded_column **delta_columns(struct delta_call call, struct delta *delta) {
    struct arena *arena = call.load.call.arena;
    const struct scan_program *scan = call.scan;
    const struct loaded_column **found = NEW_ARRAY(arena, const struct loaded_column *, scan->needed);
    column_specs lacking = {0};
    bool is_joined = false, ok = true;
    for (size_t i = 0; i < scan->needed; i++) {
        if ((found[i] = find_column(call, delta, &scan->columns.at[i])))
            continue;
        PUSH(arena, lacking, &scan->columns.at[i]);
        is_joined |= scan->columns.at[i].is_joined;
    }
    if (!lacking.len)
        return found;
    const char *from = CONCAT(arena, give_rows(&call, (delta_list){&delta, 1, 1}), " AS ", print_relation(arena, CUBE));
    struct loaded_column **read = NEW_ARRAY(arena, struct loaded_column *, lacking.len);
    columns_read(call.load,
                 (struct column_source){.from = is_joined ? column_join_lookups(arena, from, &scan->table) : from,
                                        .rows = delta->rows},
                 lacking, read);
    for (size_t i = 0; i < lacking.len; i++) {
        arena_adopt(arena, read[i]->arena);
        found[lacking.at[i] - scan->columns.at] = read[i];
        if (read[i]->usable)
            keep_computed(delta, lacking.at[i], read[i]);
        ok &= read[i]->usable;
    }
    return ok ? found : NULL;
}
