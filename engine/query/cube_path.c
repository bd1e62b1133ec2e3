#include "engine/query/cube_path.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/query/model_joins.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include "base/number.h"
#include <fnmatch.h>
#include <string.h>

static strings spelled(struct arena *arena, strings names) {
    strings encoded = {0};
    EACH (name, names)
        PUSH(arena, encoded, percent_encode(arena, *name, "/,="));
    return encoded;
}

strings cube_dimensions(struct arena *arena, const struct model_files *model) {
    return model->def ? spelled(arena, model->def->dimensions) : (strings){0};
}

/* A dimension's position, or -1. "stores.city" is also "city", if no other is. */
static ptrdiff_t find_dimension(struct arena *arena, strings dimensions, const char *written) {
    const char *name = percent_decode(arena, written);
    ptrdiff_t found = -1, count = 0;
    for (size_t i = 0; name && i < dimensions.len; i++) {
        const char *known = percent_decode(arena, dimensions.at[i]), *dot = strchr(known, '.');
        if (name_equal(known, name))
            return (ptrdiff_t)i;
        if (dot && name_equal(dot + 1, name) && !count++)
            found = (ptrdiff_t)i;
    }
    return count == 1 ? found : -1;
}

struct filter {
    ptrdiff_t dimension;
    strings values; /* still encoded */
};

static bool read_filter(struct arena *arena, strings dimensions, const char *part, struct filter *filter) {
    const char *at = strchr(part, '=');
    *filter = (struct filter){
        .dimension = at ? find_dimension(arena, dimensions, arena_slice(arena, part, (size_t)(at - part))) : -1,
        .values = {0}};
    for (; filter->dimension >= 0 && *at; at += 1 + strcspn(at + 1, ",")) {
        const char *written = arena_slice(arena, at + 1, strcspn(at + 1, ",")), *value = percent_decode(arena, written);
        if (!value || value[utf8_valid_length(value, strlen(value))])
            return false;
        PUSH(arena, filter->values, written);
    }
    return filter->dimension >= 0;
}

static bool read_grouping(struct arena *arena, strings dimensions, const char *part, positions *grouped) {
    if (text_equal(part, CUBE_TOTAL) && find_dimension(arena, dimensions, part) < 0)
        return true;
    strings names = text_split(arena, part, ",");
    EACH (name, names) {
        ptrdiff_t dimension = find_dimension(arena, dimensions, *name);
        if (dimension < 0)
            return false;
        PUSH(arena, *grouped, (size_t)dimension);
    }
    return names.len;
}

bool cube_is_filter(struct arena *arena, strings dimensions, const char *part) {
    return read_filter(arena, dimensions, part, &(struct filter){0});
}

bool cube_is_grouping(struct arena *arena, strings dimensions, const char *part) {
    return read_grouping(arena, dimensions, part, &(positions){0});
}

static bool is_a_day(const char *value) {
    return fnmatch("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]", value, 0) == 0;
}

/* Cast to the dimension's type, 1.6 would be the integer 2, and a time would be its day. NULL if it is no value. */
static const char *comparison(struct arena *arena, const struct named_expr *dimension, const char *symbol,
                              const char *written, struct error *err) {
    const char *type = dimension->fields.at[0]->type, *value = percent_decode(arena, written),
               *column = print_expr(arena, dimension->expr), *literal = sql_text(arena, value);
    if (type_is_exact_number(type) && !number_is_spelled(value)) {
        error_set(err, EINVAL, "%s takes numbers, and \"%s\" is none", dimension->name, value);
        return NULL;
    }
    if (type_is_exact_number(type))
        literal = value;
    else if (type_is(type, KIND_DATE) && !is_a_day(value))
        literal = arena_printf(arena, "TIMESTAMP %s", literal);
    else if (type_is_timestamp(type) && is_a_day(value) && text_equal(symbol, "<=")) /* all of that day */
        return arena_printf(arena, "%s < DATE %s + 1", column, literal);
    return arena_printf(arena, "%s %s %s", column, symbol, literal);
}

static const char *test_for(struct arena *arena, const struct named_expr *dimension, const char *written,
                            struct error *err) {
    const char *type = dimension->fields.at[0]->type,
               *dots = type_is_number(type) || type_is_time_point(type) || type_is(type, KIND_TIME)
                           ? strstr(written, "..")
                           : NULL;
    if (text_equal(written, "NULL") || (dots && text_equal(written, "..")))
        return arena_printf(arena, "%s IS %sNULL", print_expr(arena, dimension->expr), dots ? "NOT " : "");
    if (!dots)
        return comparison(arena, dimension, "=", written, err);
    const char *low = dots > written ? comparison(arena, dimension,
                                                  ">=", arena_slice(arena, written, (size_t)(dots - written)), err)
                                     : "",
               *high = low && dots[2] ? comparison(arena, dimension, "<=", dots + 2, err) : "";
    return low && high ? arena_printf(arena, "%s%s%s", low, *low && *high ? " AND " : "", high) : NULL;
}

static bool add_filter(struct buf *where, const struct named_expr *dimension, strings values, struct error *err) {
    strings tests = {0};
    EACH (value, values) {
        PUSH(where->arena, tests, test_for(where->arena, dimension, *value, err));
        if (!tests.at[tests.len - 1])
            return false;
    }
    buf_printf(where, "%s(%s)", where->len ? " AND " : " WHERE ", text_join(where->arena, tests, " OR "));
    return true;
}

strings cube_dimensions_seen(struct arena *arena, const struct bound_project *bound, const struct model *model) {
    strings names = {0};
    EACH (dimension, model->dimensions)
        if (model_shows(bound, model, dimension->expr))
            PUSH(arena, names, dimension->name);
    return spelled(arena, names);
}

const char *cube_sql(struct arena *arena, const struct bound_project *bound, const struct model *model,
                     const char *path, struct error *err) {
    strings dimensions = spelled(arena, model->def->dimensions), parts = text_split(arena, path, "/"), items = {0},
            ordinals = {0};
    struct buf where = {.arena = arena};
    positions grouped = {0};
    if (model->filter && !model_check_open(bound, model, err))
        return NULL;
    for (size_t i = 0; i < parts.len; i++) {
        struct filter filter = {0};
        if (i + 1 < parts.len ? !read_filter(arena, dimensions, parts.at[i], &filter)
                              : !read_grouping(arena, dimensions, parts.at[i], &grouped)) {
            error_set(err, EINVAL, "%s does not name dimensions of the model that is serving; see model.error",
                      parts.at[i]);
            return NULL;
        }
        if (filter.values.len && !add_filter(&where, &model->dimensions.at[filter.dimension], filter.values, err))
            return NULL;
    }
    EACH (number, grouped) {
        const struct named_expr *dimension = &model->dimensions.at[*number];
        PUSH(arena, items,
             arena_printf(arena, "%s AS %s", print_expr(arena, dimension->expr), sql_name(arena, dimension->name)));
        PUSH(arena, ordinals, arena_printf(arena, "%zu", items.len));
    }
    PUSH(arena, items, "count(*) AS \"count\"");
    EACH (measure, model->measures)
        if (model_shows(bound, model, measure->expr))
            PUSH(arena, items,
                 arena_printf(arena, "%s AS %s", print_expr(arena, measure->expr), sql_name(arena, measure->name)));
    const char *keys = text_join(arena, ordinals, ", ");
    return arena_printf(arena, "SELECT /*+ no_limit */ %s FROM %s%s%s", text_join(arena, items, ", "),
                        model_joins_sql(arena, bound, model), buf_text(&where),
                        ordinals.len ? arena_printf(arena, " GROUP BY %s ORDER BY %s", keys, keys) : "");
}
