#include "engine/source/json_numbers.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/number_range.h"
#include "engine/source/spellings.h"
#include "engine/sql/token.h"

#include <string.h>

/* A place for numbers in a column's type. */
struct leaf {
    size_t column, offset, length; /* of its name in the type's text */
    const char *values;            /* SQL for the list of them in a row */
    struct number_range range;
    const char *new_type;
};

struct search {
    struct arena *arena;
    size_t column;
    const char *type;
    VEC(struct leaf) leaves;
};

static const struct token *end_of_type(const struct token *token) {
    for (size_t depth = 0; token->kind != TOKEN_END; token++) {
        if (!depth && (token_is_symbol(token, ',') || token_is_symbol(token, ')')))
            break;
        depth += (size_t)token_is_symbol(token, '(') - (size_t)token_is_symbol(token, ')');
    }
    return token;
}

/* `values` is SQL for a list of values of the type that lies between the two tokens. */
static void find_leaves(struct search *search, const struct token *first, const struct token *end, const char *values) {
    struct arena *arena = search->arena;
    if (token_is_symbol(end - 1, ']')) {
        find_leaves(search, first, end - 2, arena_printf(arena, "flatten(%s)", values));
    } else if (token_is_word(first, "BIGINT DOUBLE")) {
        PUSH(arena, search->leaves,
             (struct leaf){.column = search->column,
                           .offset = (size_t)(first->start - search->type),
                           .length = first->length,
                           .values = values});
    } else if (token_is_word(first, "MAP")) {
        find_leaves(search, end_of_type(first + 2) + 1, end - 1,
                    arena_printf(arena, "flatten(list_transform(%s, lambda v: map_values(v)))", values));
    } else if (token_is_word(first, "STRUCT")) {
        for (const struct token *name = first + 2; name < end; name = end_of_type(name + 1) + 1)
            find_leaves(search, name + 1, end_of_type(name + 1),
                        arena_printf(arena, "list_transform(%s, lambda v: struct_extract(v, %s))", values,
                                     sql_text(arena, token_value(arena, name))));
    }
}

/* The columns, with each leaf's new type if it has one. */
static columns retyped(const struct search *search, columns original) {
    columns result = {0};
    EACH (column, original) {
        struct buf type = {.arena = search->arena};
        size_t copied = 0;
        EACH (leaf, search->leaves) {
            if (leaf->column != (size_t)(column - original.at) || !leaf->new_type)
                continue;
            buf_printf(&type, "%.*s%s", (int)(leaf->offset - copied), column->type + copied, leaf->new_type);
            copied = leaf->offset + leaf->length;
        }
        buf_add(&type, column->type + copied);
        PUSH(search->arena, result, (struct column){column->name, type.bytes});
    }
    return result;
}

static bool measure(void *context, duckdb_data_chunk chunk) {
    struct search *search = context;
    EACH (leaf, search->leaves) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, (idx_t)(leaf - search->leaves.at));
        const uint64_t *validity = duckdb_vector_get_validity(vector);
        for (size_t row = 0, height = duckdb_data_chunk_get_size(chunk), left; row < height; row++) {
            if (!vector_has_value(validity, row))
                continue;
            for (const char *at = vector_text(duckdb_vector_get_data(vector), row, &left); left;) {
                const char *space = memchr(at, ' ', left);
                size_t length = space ? (size_t)(space - at) : left;
                number_range_add(&leaf->range, at, length);
                at += length + (space != NULL);
                left -= length + (space != NULL);
            }
        }
    }
    return true;
}

const char *json_read_as(const struct probe *probe, const char *path, columns typed) {
    struct arena *arena = probe->call.arena;
    return arena_printf(arena,
                        "read_json(%s, format = 'auto', records = true, hive_partitioning = false, columns = %s%s)",
                        path_list_of(arena, path), columns_as_argument(arena, typed), probe->format->options);
}

static void widen(struct probe *probe, struct leaf *leaf) {
    const struct column *column = &probe->format->columns.at[leaf->column];
    bool is_bigint = column->type[leaf->offset] == 'B';
    bool outgrown = is_bigint ? leaf->range.past_bigint
                              : leaf->range.past_double || (leaf->range.past_bigint && probe->def->project_format > 1);
    leaf->new_type = outgrown ? number_range_type(probe->call.arena, &leaf->range) : NULL;
    if (!leaf->range.past_double || leaf->length != strlen(column->type))
        return;
    /* As a number, a fraction would pass through a DOUBLE on its way to a DECIMAL. */
    PUSH(probe->call.arena, probe->format->readings,
         (struct column_reading){.name = column->name,
                                 .spelling = leaf->range.fraction_digits ? DECIMAL_POINT : 0,
                                 .has_long_integers = true});
}

bool json_widen_integers(struct probe *probe, const char *path) {
    struct arena *arena = probe->call.arena;
    columns *found = &probe->format->columns;
    struct search search = {.arena = arena};
    for (; search.column < found->len; search.column++) {
        struct tokens tokens = tokenize(arena, search.type = found->at[search.column].type);
        find_leaves(&search, tokens.list.at, tokens.list.at + tokens.list.len,
                    arena_printf(arena, "[%s]", sql_name(arena, found->at[search.column].name)));
    }
    strings items = {0};
    EACH (leaf, search.leaves) {
        leaf->new_type = "VARCHAR";
        PUSH(arena, items, arena_printf(arena, "array_to_string(%s, ' ')", leaf->values));
    }
    if (items.len && !db_stream(probe->call,
                                arena_printf(arena, "SELECT %s FROM %s", text_join(arena, items, ", "),
                                             json_read_as(probe, path, retyped(&search, *found))),
                                measure, &search))
        return false;
    EACH (leaf, search.leaves)
        widen(probe, leaf);
    *found = retyped(&search, *found);
    return true;
}
