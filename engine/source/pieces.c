#include "engine/source/pieces.h"

#include "base/text.h"
#include "engine/duck/cursor.h"
#include "engine/duck/quote.h"
#include "engine/source/log_range.h"

#define FUNCTION_NAME "cuboidfs_pieces"

const char *pieces_sql(struct arena *arena, columns selected, const struct object_cache *cache, pieces all) {
    struct buf types = {.arena = arena}, text = {.arena = arena};
    json_t *list = json_array();
    int64_t rows = 0;
    EACH (piece, all) {
        json_t *objects = json_array();
        EACH (object, piece->objects)
            json_array_append_new(
                objects, json_pack("[sss?I]", object->url, object->version, object->etag, (json_int_t)object->size));
        json_array_append_new(list, json_pack("[soO*]", piece->select, objects, piece->range));
        rows += piece->rows;
    }
    json_t *json = json_pack("{sIso}", "rows", (json_int_t)rows, "pieces", list);
    if (cache)
        json_object_set_new(json, "cache",
                            json_pack("[sIs?s?s?]", cache->folder, (json_int_t)cache->limit,
                                      cache->connection->endpoint, cache->connection->region,
                                      cache->connection->profile));
    json_append(&text, json, JSON_COMPACT);
    json_decref(json);
    EACH (column, selected) {
        buf_separate(&types, ", ");
        buf_printf(&types, "%s: CAST(NULL AS %s)", sql_text(arena, column->name), column->type);
    }
    return CONCAT(arena, FUNCTION_NAME, "({", buf_text(&types), "}, ", sql_text(arena, buf_text(&text)), ")");
}

/* What binding makes of the arguments. */
struct table_of_pieces {
    struct arena *arena;
    struct db *db;
    struct db_caller caller;
    strings names; /* of the columns */
    const json_t *pieces;
    struct connection_def connection;
    struct object_cache cache;
};

/* One reading of it, which threads share. */
struct reading {
    struct arena *arena;
    const char *items; /* the columns that are asked for */
    atomic_size_t next;
};

/* A thread's piece. */
struct share {
    struct arena *arena; /* NULL between two */
    struct extracted_range range;
    s3_objects objects;
    const char **paths; /* of those */
    struct db_cursor *cursor;
};

static void free_by_arena(void *owner) {
    arena_free(*(struct arena **)owner);
}

static const char *text_at(const json_t *array, size_t i) {
    return json_string_value(json_array_get(array, i));
}

static void declare_columns(duckdb_bind_info info, struct table_of_pieces *table) {
    duckdb_value example = duckdb_bind_get_parameter(info, 0);
    duckdb_logical_type row = duckdb_get_value_type(example);
    for (idx_t i = 0; i < duckdb_struct_type_child_count(row); i++) {
        char *name = duckdb_struct_type_child_name(row, i);
        duckdb_logical_type type = duckdb_struct_type_child_type(row, i);
        duckdb_bind_add_result_column(info, name, type);
        PUSH(table->arena, table->names, sql_name(table->arena, name));
        duckdb_destroy_logical_type(&type);
        duckdb_free(name);
    }
    duckdb_destroy_value(&example);
}

static void bind(duckdb_bind_info info) {
    struct arena *arena = arena_new();
    struct table_of_pieces *table = NEW(arena, struct table_of_pieces);
    duckdb_value argument = duckdb_bind_get_parameter(info, 1);
    char *text = duckdb_get_varchar(argument);
    const json_t *json = json_in_arena(arena, json_loads(text, 0, NULL)), *cache = json_object_get(json, "cache");
    duckdb_free(text);
    duckdb_destroy_value(&argument);
    *table = (struct table_of_pieces){
        .arena = arena,
        .db = duckdb_bind_get_extra_info(info),
        .caller = db_caller_of_binding(),
        .pieces = json_object_get(json, "pieces"),
        .connection = {.endpoint = text_at(cache, 2), .region = text_at(cache, 3), .profile = text_at(cache, 4)},
        .cache = {.connection = &table->connection,
                  .folder = text_at(cache, 0),
                  .limit = json_integer_value(json_array_get(cache, 1))}};
    declare_columns(info, table);
    duckdb_bind_set_cardinality(info, (idx_t)json_integer_value(json_object_get(json, "rows")), false);
    duckdb_bind_set_bind_data(info, table, free_by_arena);
    if (!table->pieces)
        duckdb_bind_set_error(info, "the name of a source file is not UTF-8");
}

static void begin(duckdb_init_info info) {
    const struct table_of_pieces *table = duckdb_init_get_bind_data(info);
    struct arena *arena = arena_new();
    struct reading *reading = NEW(arena, struct reading);
    strings items = {0};
    for (idx_t i = 0; i < duckdb_init_get_column_count(info); i++) {
        idx_t column = duckdb_init_get_column_index(info, i); /* past the last, if the rows are only counted */
        PUSH(arena, items, column < table->names.len ? table->names.at[column] : "CAST(NULL AS BIGINT)");
    }
    reading->arena = arena;
    reading->items = text_join(arena, items, ", ");
    duckdb_init_set_init_data(info, reading, free_by_arena);
    duckdb_init_set_max_threads(info, MAX(json_array_size(table->pieces), 1));
}

static void free_share(void *share) {
    free_by_arena(share);
    free(share);
}

static void begin_thread(duckdb_init_info info) {
    duckdb_init_set_init_data(info, heap_alloc(sizeof(struct share)), free_share);
}

static bool fail_in(const struct share *share, struct error *err) {
    if (share->range.path)
        error_rename(err, share->range.path, share->range.name);
    for (size_t i = 0; i < share->objects.len; i++)
        error_rename(err, share->paths[i], share->objects.at[i].url);
    return false;
}

static bool open_piece(const struct table_of_pieces *table, const struct reading *reading, const json_t *piece,
                       struct share *share, struct error *err) {
    struct remote_call call = {.arena = share->arena = arena_new(), .cancel = table->caller.cancel, .err = err};
    const json_t *objects = json_array_get(piece, 1);
    share->objects = (s3_objects){0};
    share->range = (struct extracted_range){0};
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *each = json_array_get(objects, i);
        PUSH(call.arena, share->objects,
             (struct s3_object){.url = text_at(each, 0),
                                .version = text_at(each, 1),
                                .etag = text_at(each, 2),
                                .size = json_integer_value(json_array_get(each, 3))});
    }
    const char *select = text_at(piece, 0);
    json_t *range = json_array_get(piece, 2);
    if (range ? !(select = log_range_extract((struct db_call){.arena = call.arena, .cancel = call.cancel, .err = err},
                                             range, select, &share->range))
              : !(share->paths = objects_fetch(call, &table->cache, share->objects, false)))
        return false;
    share->cursor = db_cursor_open(call.arena, table->db,
                                   CONCAT(call.arena, "SELECT ", reading->items, " FROM (", select, ")"), err);
    return share->cursor || fail_in(share, err);
}

/* The chunk is NULL when no piece is left. */
static bool next_chunk(const struct table_of_pieces *table, struct reading *reading, struct share *share,
                       duckdb_data_chunk *chunk, struct error *err) {
    for (*chunk = NULL; !*chunk;) {
        const json_t *piece = share->arena ? NULL : json_array_get(table->pieces, reading->next++);
        if (!share->arena && !piece)
            return true;
        if (piece && !open_piece(table, reading, piece, share, err))
            return false;
        if (!db_cursor_next(share->cursor, chunk, err))
            return fail_in(share, err);
        if (!*chunk) {
            arena_free(share->arena);
            share->arena = NULL;
        }
    }
    return true;
}

static void give_chunk(duckdb_function_info info, duckdb_data_chunk output) {
    const struct table_of_pieces *table = duckdb_function_get_bind_data(info);
    struct reading *reading = duckdb_function_get_init_data(info);
    duckdb_data_chunk chunk;
    struct error err;
    if (!next_chunk(table, reading, duckdb_function_get_local_init_data(info), &chunk, &err)) {
        db_caller_fail(table->caller, &err);
        duckdb_function_set_error(info, err.message);
        return;
    }
    for (idx_t i = 0; chunk && i < duckdb_data_chunk_get_column_count(output); i++)
        duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(output, i), duckdb_data_chunk_get_vector(chunk, i));
    duckdb_data_chunk_set_size(output, chunk ? duckdb_data_chunk_get_size(chunk) : 0);
}

bool pieces_register(struct db *db, struct error *err) {
    duckdb_connection connection = db_borrow(db, err);
    if (!connection)
        return false;
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_logical_type any = duckdb_create_logical_type(DUCKDB_TYPE_ANY),
                        text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_table_function_set_name(function, FUNCTION_NAME);
    duckdb_table_function_add_parameter(function, any);
    duckdb_table_function_add_parameter(function, text);
    duckdb_table_function_set_extra_info(function, db, NULL);
    duckdb_table_function_supports_projection_pushdown(function, true);
    duckdb_table_function_set_bind(function, bind);
    duckdb_table_function_set_init(function, begin);
    duckdb_table_function_set_local_init(function, begin_thread);
    duckdb_table_function_set_function(function, give_chunk);
    bool ok = duckdb_register_table_function(connection, function) == DuckDBSuccess ||
              fail(err, EIO, "cannot register " FUNCTION_NAME " with DuckDB");
    duckdb_destroy_logical_type(&any);
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_table_function(&function);
    db_return(db, connection);
    return ok;
}
