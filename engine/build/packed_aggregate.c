/* The fast way to group a large wave: its joined rows stream past once, and every index that has no parent sums them
 * under one packed integer key. It takes keys that are dictionary codes, integers or dates, and exact sums and counts.
 * Anything else, an overflow, or too many groups, leaves the wave to DuckDB's own grouping. */
#include "engine/build/packed.h"

#include "base/text.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <inttypes.h>
#include <string.h>

#define PACKED "\"#packed\""
enum { MOST_UNITS = 32, KEY_BITS = 62, KEYS_FOR_A_ROW = 64 };

static const char *as_integer(const struct packed_aggregate *packed, const struct field *field) {
    struct arena *arena = packed->wave->arena;
    if (bits_have(packed->builder->coded, field->id))
        return arena_printf(arena, "enum_code(%s.%s)", print_relation(arena, field->expr->relation), field->stored);
    if (type_is(field->type, KIND_DATE))
        return arena_printf(arena, "(%s - DATE '1970-01-01')", rows_field(arena, field));
    return type_is_integer(field->type) || type_is(field->type, KIND_BOOLEAN) ? rows_field(arena, field) : NULL;
}

static const char *rows_of_relation(const struct packed_aggregate *packed, size_t n) {
    return CONCAT(packed->wave->arena, n ? packed->builder->lookups[n].table : packed->fact, " AS ",
                  print_relation(packed->wave->arena, n));
}

struct range {
    int64_t least, most, count;
};

static bool find_range(const struct packed_aggregate *packed, const char *value, const char *type, size_t n,
                       struct range *range) {
    struct db_call call = packed->builder->call;
    grid found;
    call.arena = packed->wave->arena;
    if (!db_query(call,
                  arena_printf(call.arena, "SELECT min(%s)::%s, max(%s)::%s, count(*) FROM %s", value, type, value,
                               type, rows_of_relation(packed, n)),
                  &found))
        return false;
    *range = (struct range){cell_integer(found.at[0][0]), cell_integer(found.at[0][1]), cell_integer(found.at[0][2])};
    return true;
}

static size_t add_to_stream(struct packed_aggregate *packed, const char *sql, struct stream_column column) {
    buf_separate(&packed->items, ", ");
    buf_add(&packed->items, sql);
    PUSH(packed->wave->arena, packed->stream, column);
    return packed->stream.len - 1;
}

static bool is_read_by_duckdb(const struct packed_aggregate *packed, size_t n) {
    EACH (relation, packed->builder->coverage->model->relations)
        EACH (key, relation->keys)
            if (expr_relations(key->outer) & RELATION(n))
                return true;
    EACH (grouped, packed->wave->groupings) {
        EACH (state, grouped->index->states)
            if ((*state)->relations & RELATION(n))
                return true;
        EACH (key, grouped->index->keys)
            if ((*key)->expr->kind != EXPR_COLUMN && ((*key)->relations & RELATION(n)))
                return true;
    }
    return false;
}

/* The most that its combinations of dimensions can take, with what each index keeps for each. */
static double bytes_of_combinations(const struct packed_aggregate *packed, size_t n, int64_t rows) {
    enum { FOR_AN_INDEX = 24, FOR_A_DIMENSION = 8, OVERHEAD = 32 };
    bits dimensions = {0};
    size_t each = OVERHEAD + FOR_AN_INDEX * packed->wave->groupings.len;
    EACH (grouped, packed->wave->groupings) {
        EACH (key, grouped->index->keys) {
            each += ((*key)->relations & RELATION(n)) && !bits_have(dimensions, (*key)->id) ? FOR_A_DIMENSION : 0;
            bits_add(packed->wave->arena, &dimensions, (*key)->id);
        }
    }
    return (double)each * (double)rows;
}

static bool count_combinations(const struct packed_aggregate *packed, size_t n, int64_t *count) {
    struct db_call call = packed->builder->call;
    strings values = {0};
    grid found;
    call.arena = packed->wave->arena;
    PUSH(call.arena, values, "0");
    EACH (grouped, packed->wave->groupings)
        EACH (key, grouped->index->keys)
            if (((*key)->relations & RELATION(n)) && as_integer(packed, *key) &&
                !texts_contain(values, as_integer(packed, *key)))
                PUSH(call.arena, values, as_integer(packed, *key));
    if (!db_query(call,
                  CONCAT(call.arena, "SELECT approx_count_distinct(hash(", text_join(call.arena, values, ", "),
                         ")) FROM ", rows_of_relation(packed, n)),
                  &found))
        return false;
    *count = cell_integer(found.at[0][0]);
    return true;
}

/* A lookup is joined by an array when:
 *  (1) it has one integer key, which the fact table gives;
 *  (2) its columns are needed only as plain dimensions;
 *  (3) its keys lie close together. Of a table of dates, only the wave's are kept;
 *  (4) its dimensions have few enough combinations. */
static bool choose_lookup(struct packed_aggregate *packed, size_t n) {
    struct arena *arena = packed->wave->arena;
    const struct model *model = packed->builder->coverage->model;
    const struct join_key *key = model->relations.at[n].keys.at;
    struct range own, used;
    if (model->relations.at[n].keys.len != 1 || expr_relations(key->outer) != FACT || !type_is_integer(key->own_type) ||
        !type_is_integer(key->outer_type) ||
        MAX(type_integer_bits(key->own_type), type_integer_bits(key->outer_type)) > 64 ||
        is_read_by_duckdb(packed, n)) /* (1) (2) */
        return true;
    const char *outer = print_expr(arena, key->outer);
    if (!find_range(packed, print_expr(arena, key->own), "BIGINT", n, &own))
        return false;
    if (model->segmenting.time && model->segmenting.relations == FACT &&
        strstr(print_expr(arena, model->segmenting.time), outer)) {
        if (!find_range(packed, outer, "BIGINT", 0, &used))
            return false;
        own.least = MAX(own.least, used.least);
        own.most = MAX(MIN(own.most, used.most), own.least);
    }
    uint64_t span = (uint64_t)own.most - (uint64_t)own.least + 1;
    if (!span || span / KEYS_FOR_A_ROW > (uint64_t)own.count ||
        span > packed->builder->memory / 16 / sizeof(uint32_t)) /* (3) */
        return true;
    double room = (double)packed->builder->memory / 16;
    if (bytes_of_combinations(packed, n, own.count) > room && !count_combinations(packed, n, &own.count))
        return false;
    if (bytes_of_combinations(packed, n, own.count) > room) /* (4) */
        return true;
    packed->by_array |= RELATION(n);
    packed->lookups[n] = (struct packed_lookup){.least = own.least, .span = span};
    packed->lookup_columns[n] = add_to_stream(
        packed, type_integer_bits(key->outer_type) == 32 ? outer : CONCAT(arena, "CAST(", outer, " AS BIGINT)"),
        (struct stream_column){.lookup = &packed->lookups[n], .least = own.least, .span = (int64_t)span});
    return true;
}

static bool read_lookup(struct packed_aggregate *packed, size_t n) {
    struct db_call call = packed->builder->call;
    const struct relation *relation = &packed->builder->coverage->model->relations.at[n];
    struct packed_lookup *lookup = &packed->lookups[n];
    struct buf codes = {.arena = call.arena = packed->wave->arena}, order = codes;
    EACH (key, packed->keys) {
        if (key->relation != n)
            continue;
        buf_printf(&codes, ", coalesce(CAST(%s AS BIGINT) - %" PRId64 ", %" PRId64 ")", as_integer(packed, key->field),
                   key->least, key->span);
        buf_printf(&order, "%s%zu", order.len ? ", " : " ORDER BY ", key->place + 2);
    }
    const char *own = print_expr(call.arena, relation->keys.at[0].own);
    if (!packed_lookup_read(packed->builder->call,
                            arena_printf(call.arena,
                                         "SELECT CAST(%s AS BIGINT)%s FROM %s WHERE %s BETWEEN %" PRId64 " AND %" PRId64
                                         "%s",
                                         own, buf_text(&codes), rows_of_relation(packed, n), own, lookup->least,
                                         lookup->least + (int64_t)(lookup->span - 1), buf_text(&order)),
                            &packed->builder->lookups[n].kept, lookup))
        return false;
    EACH (key, packed->keys)
        if (key->relation == n)
            lookup->combinations.at[NO_MATCH][key->place] = key->field == relation->matched ? 0 : key->span;
    return true;
}

static const char *addend_of(struct arena *arena, const struct field *state) {
    const char *arg = state->args.len ? print_expr(arena, state->args.at[0]) : NULL;
    if (state->kind == &state_rows || state->kind == &state_count)
        return !arg ? "1::UTINYINT"
                    : arena_printf(arena, "CAST(%s IS %s AS UTINYINT)", arg,
                                   state->kind == &state_rows ? "TRUE" : "NOT NULL");
    if (state->kind != &state_sum || !type_is_decimal(state->type) || type_scale(state->type) > 9)
        return NULL;
    return type_scale(state->type) ? arena_printf(arena, "CAST(%s AS DECIMAL(18,%d))", arg, type_scale(state->type))
                                   : arena_printf(arena, "CAST(%s AS BIGINT)", arg);
}

static bool add_state(struct packed_aggregate *packed, const struct field *state, positions *into) {
    const char *addend = addend_of(packed->wave->arena, state);
    size_t position = 0;
    while (position < packed->stream.len && packed->stream.at[position].state != state)
        position++;
    if (addend && position == packed->stream.len)
        add_to_stream(packed, addend, (struct stream_column){.state = state});
    PUSH(packed->wave->arena, *into, position);
    return addend;
}

static size_t relation_of(const struct packed_aggregate *packed, const struct field *field) {
    const struct model *model = packed->builder->coverage->model;
    for (size_t n = 1; n < model->relations.len; n++)
        if (field == model->relations.at[n].matched)
            return n;
    return field->expr->kind == EXPR_COLUMN ? field->expr->relation : 0;
}

/* An expression over a lookup must be a plain column, or rows without a match could give it other values. */
static bool describe_key(struct packed_aggregate *packed, struct packed_key *key) {
    const struct field *field = key->field;
    const char *value = as_integer(packed, field);
    size_t n = relation_of(packed, field);
    struct range range = {.most = 1};
    if (!value)
        return false;
    if (!type_is(field->type, KIND_BOOLEAN) &&
        (expr_relations(field->expr) != RELATION(n) || !find_range(packed, value, "INTEGER", n, &range)))
        return false;
    if (type_is(field->type, KIND_DATE) && (range.most >= INT32_MAX || range.least <= -INT32_MAX)) /* infinity */
        return false;
    *key = (struct packed_key){.field = field,
                               .least = range.least,
                               .span = range.most - range.least + 1,
                               .relation = packed->by_array & RELATION(n) ? n : 0};
    if (key->relation)
        key->place = packed->lookups[n].width++;
    else
        key->place = add_to_stream(packed,
                                   bits_have(packed->builder->coded, field->id)
                                       ? value
                                       : CONCAT(packed->wave->arena, "CAST(", value, " AS INTEGER)"),
                                   (struct stream_column){.least = key->least, .span = key->span});
    return true;
}

static bool add_key(struct packed_aggregate *packed, const struct field *field, positions *into) {
    struct packed_key key = {.field = field, .span = (int64_t)packed->wave->units.len};
    size_t position = 0;
    while (position < packed->keys.len && packed->keys.at[position].field != field)
        position++;
    PUSH(packed->wave->arena, *into, position);
    if (position < packed->keys.len)
        return true;
    if (!field)
        key.place = add_to_stream(packed, "CAST(" UNIT_COLUMN " AS INTEGER)", (struct stream_column){.span = key.span});
    else if (!describe_key(packed, &key))
        return false;
    PUSH(packed->wave->arena, packed->keys, key);
    return true;
}

static bool add_root(struct packed_aggregate *packed, struct grouped *grouped) {
    struct arena *arena = packed->wave->arena;
    struct root root = {.grouped = grouped, .lock = PTHREAD_MUTEX_INITIALIZER};
    fields keys =
        packed->inner ? grouped->index->keys : cuboid_keys(arena, packed->builder->coverage->model, grouped->index);
    bool ok = !grouped->index->def->detail && (packed->wave->units.len == 1 || add_key(packed, NULL, &root.keys));
    EACH (key, keys)
        ok = ok && add_key(packed, *key, &root.keys);
    EACH (state, grouped->index->states)
        ok = ok && add_state(packed, *state, &root.states);
    unsigned width = 0;
    for (size_t i = 0; ok && i < root.keys.len; i++)
        width += key_bits(&packed->keys.at[root.keys.at[i]]);
    PUSH(arena, packed->roots, root);
    return ok && width <= KEY_BITS;
}

static const char *decoded(struct packed_aggregate *packed, const struct packed_key *column, unsigned shift) {
    struct arena *arena = packed->wave->arena;
    const char *number = arena_printf(arena, "(nullif(" PACKED " >> %u & %" PRIu64 ", %" PRId64 ") + %" PRId64 ")",
                                      shift, (UINT64_C(1) << key_bits(column)) - 1, column->span, column->least);
    const struct field *field = column->field;
    if (!field)
        return arena_printf(arena, "%s AS " UNIT_COLUMN, number);
    if (bits_have(packed->builder->coded, field->id))
        return arena_printf(arena, "enum_range(NULL::%s)[%s + 1] AS %s", field->stored, number, field->stored);
    if (type_is(field->type, KIND_DATE))
        return arena_printf(arena, "DATE '1970-01-01' + CAST(%s AS INTEGER) AS %s", number, field->stored);
    return arena_printf(arena, "CAST(%s AS %s) AS %s", number, field->type, field->stored);
}

static bool keep_root(struct packed_aggregate *packed, struct root *root) {
    struct arena *arena = packed->wave->arena;
    const struct model *model = packed->builder->coverage->model;
    struct buf declared = {.arena = arena}, items = declared;
    unsigned shift = 0;
    for (size_t i = root->keys.len; i--; shift += key_bits(&packed->keys.at[root->keys.at[i]]))
        buf_printf(&items, ", %s", decoded(packed, &packed->keys.at[root->keys.at[i]], shift));
    buf_add(&items, packed->wave->units.len == 1 ? ", 0 AS " UNIT_COLUMN : "");
    for (size_t n = 1; packed->inner && n < model->relations.len; n++)
        buf_printf(&items, ", true AS %s", model->relations.at[n].matched->stored);
    EACH (state, root->grouped->index->states) {
        int scale = type_scale((*state)->type);
        buf_printf(&declared, ", %s BIGINT", (*state)->stored);
        buf_printf(&items, ", nullif(%s, %" PRId64 " - 1)%s AS %s", (*state)->stored, PACKED_UNSEEN + 1,
                   scale ? arena_printf(arena, "::DECIMAL(19,0) * 0.%0*d", scale, 1) : "", (*state)->stored);
    }
    struct grouped *grouped = root->grouped;
    grouped->decoded = arena_printf(arena, "(SELECT " PACKED "%s FROM %s)", items.bytes, grouped->table);
    grouped->sorted =
        arena_printf(arena, "(SELECT " PACKED "%s FROM (FROM %s ORDER BY " PACKED "))", items.bytes, grouped->table);
    return db_run(packed->builder->call, arena_printf(arena, "CREATE OR REPLACE TABLE main.%s(" PACKED " BIGINT%s)",
                                                      grouped->table, declared.bytes)) &&
           packed_table_move(&root->table, (struct dense_keys){.context = root, .key_at = root_key_at},
                             packed->builder->call, grouped->table);
}

static bool prepare(struct packed_aggregate *packed) {
    struct builder *builder = packed->builder;
    struct wave *wave = packed->wave;
    const struct model *model = builder->coverage->model;
    /* The rows without a match are counted from the first index. */
    bool tells_matches = packed->inner || wave->groupings.at[0].index->joins == model_all_relations(model);
    bool ok = tells_matches && wave->units.len <= MOST_UNITS &&
              (builder->has_sink = builder->has_sink || packed_sink_register(builder));
    for (size_t n = 1; ok && n < model->relations.len; n++)
        ok = choose_lookup(packed, n);
    EACH (grouped, wave->groupings)
        ok = ok && (grouping_parent(wave, grouped) || add_root(packed, grouped));
    for (size_t n = 1; ok && n < model->relations.len; n++)
        ok = !(packed->by_array & RELATION(n)) || read_lookup(packed, n);
    for (size_t i = 0; ok && i < packed->roots.len; i++)
        root_lay_out(packed, &packed->roots.at[i]);
    return ok;
}

bool builder_aggregate_packed(struct builder *builder, struct wave *wave, const char *fact, bool inner, int64_t *rows) {
    struct arena *arena = wave->arena;
    const struct model *model = builder->coverage->model;
    struct packed_aggregate packed = {.builder = builder,
                                      .wave = wave,
                                      .fact = fact,
                                      .inner = inner,
                                      .items.arena = arena,
                                      .lookups = NEW_ARRAY(arena, struct packed_lookup, model->relations.len),
                                      .lookup_columns = NEW_ARRAY(arena, size_t, model->relations.len)};
    builder->packed = &packed;
    bool ok = prepare(&packed) &&
              db_run(builder->call,
                     CONCAT(arena, "SELECT count(", PACKED_SINK, "(", buf_text(&packed.items), ")) FROM ",
                            rows_of_relation(&packed, 0),
                            builder_joins(builder, arena, model_all_relations(model) & ~packed.by_array, inner)));
    builder->packed = NULL;
    EACH (root, packed.roots) {
        ok = ok && keep_root(&packed, root);
        packed_table_free(&root->table);
    }
    EACH (root, packed.roots)
        root->grouped->decoded = ok ? root->grouped->decoded : NULL;
    *rows = packed.rows;
    return ok;
}
