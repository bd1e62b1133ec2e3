/* A model's measures. */
#include "engine/kylin/importer.h"

#include "base/document.h"
#include "base/text.h"

static const struct kind {
    const char *expressions;
    size_t least, most; /* of its parameters; only the least are used */
    const char *opening, *closing;
} kinds[] = {
    {"SUM", 1, 1, "sum(", ")"},
    {"MIN", 1, 1, "min(", ")"},
    {"MAX", 1, 1, "max(", ")"},
    {"COUNT", 1, 1, "count(", ")"},
    {"AVG", 1, 1, "avg(", ")"},
    {"COUNT_DISTINCT", 1, 1, "count(DISTINCT ", ")"},
    {"INTERSECT_COUNT", 1, SIZE_MAX, "count(DISTINCT ", ")"},
    {"PERCENTILE PERCENTILE_APPROX", 1, SIZE_MAX, "approx_quantile(", ", 0.5)"},
    {"CORR", 2, 2, "corr(", ")"},
    {"TOP_N", 1, SIZE_MAX, "sum(", ")"},
};

/* Older metadata chains them. */
static json_t *parameters_of(struct arena *arena, json_t *function) {
    json_t *list = json_in_arena(arena, json_array());
    json_array_extend(list, json_object_get(function, "parameters"));
    for (json_t *one = json_object_get(function, "parameter"); json_is_object(one);
         one = json_object_get(one, "next_parameter"))
        json_array_append(list, one);
    return list;
}

static const char *argument_sql(struct conversion *conversion, json_t *parameter) {
    const char *value = text_at(parameter, "value");
    return name_equal(text_at(parameter, "type"), "constant") && value ? value : column_sql(conversion, value);
}

static bool has_name(json_t *measures, const char *name) {
    for (void *entry = json_object_iter(measures); entry; entry = json_object_iter_next(measures, entry))
        if (name_equal(json_object_iter_key(entry), name))
            return true;
    return false;
}

static bool add(struct conversion *conversion, struct kylin_measure *measure, const char *name, const char *sql) {
    json_t *measures = json_member(conversion->model, "measures", json_object);
    const char *ours = expression_convert(conversion, sql, NULL, NULL), *free_name = name;
    for (int suffix = 2; has_name(measures, free_name); suffix++)
        free_name = arena_printf(conversion->arena, "%s_%d", name, suffix);
    if (!ours)
        return false;
    json_object_set_new(measures, free_name, json_text(ours));
    PUSH(conversion->arena, measure->names, free_name);
    return true;
}

static bool convert(struct conversion *conversion, const char *name, json_t *function, struct kylin_measure *measure) {
    struct arena *arena = conversion->arena;
    const char *expression = text_at(function, "expression"), *returns = text_at(function, "returntype");
    json_t *parameters = parameters_of(arena, function);
    size_t count = json_array_size(parameters);
    const struct kind *kind = kinds;
    strings arguments = {0};
    while (expression && kind < kinds + COUNT_OF(kinds) && !name_listed(expression, kind->expressions))
        kind++;
    if (name_equal(expression, "COUNT") &&
        (!count || name_equal(text_at(json_array_get(parameters, 0), "type"), "constant")))
        return add(conversion, measure, name, "count(*)");
    if (!expression || kind == kinds + COUNT_OF(kinds))
        return fail(conversion->importer->call.err, EINVAL, "there is no measure like %s",
                    expression ? expression : "it");
    if (count < kind->least || count > kind->most)
        return fail(conversion->importer->call.err, EINVAL, "there is no %s of %zu columns", expression, count);
    for (size_t i = 0; i < kind->least; i++)
        PUSH(arena, arguments, argument_sql(conversion, json_array_get(parameters, i)));
    for (size_t i = 1; name_equal(expression, "TOP_N") && i < count; i++) {
        const char *ranked = column_convert(conversion, text_at(json_array_get(parameters, i), "value"));
        if (!ranked)
            return false;
        PUSH(arena, measure->ranked, ranked);
    }
    const char *sql = CONCAT(arena, kind->opening, text_join(arena, arguments, ", "), kind->closing);
    if (!returns || !text_starts(text_lower(arena, returns), "hllc"))
        return add(conversion, measure, name, sql);
    leave_out(
        conversion,
        "the estimate of %s answers approx_count_distinct; count(DISTINCT) is never estimated, so it gets %s_EXACT",
        name, name);
    return add(conversion, measure, name,
               CONCAT(arena, "approx_count_distinct(", text_join(arena, arguments, ", "), ")")) &&
           add(conversion, measure, CONCAT(arena, name, "_EXACT"), sql);
}

void measures_convert(struct conversion *conversion) {
    json_t *source;
    size_t i;
    json_array_foreach (json_object_get(conversion->source, "all_measures"), i, source) {
        const char *id = id_of(conversion->arena, json_object_get(source, "id")), *name = text_at(source, "name"),
                   *comment = text_at(source, "comment");
        struct kylin_measure *measure = NEW(conversion->arena, struct kylin_measure);
        if (json_is_true(json_object_get(source, "tomb")))
            continue;
        name = name && *name ? name : CONCAT(conversion->arena, "measure_", id);
        if (!convert(conversion, name, json_object_get(source, "function"), measure)) {
            leave_out(conversion, "the measure %s: %s", name, conversion->importer->call.err->message);
            continue;
        }
        map_put(&conversion->measures, id, measure);
        if (comment && *comment)
            json_object_set_new(json_member(conversion->model, "descriptions", json_object), measure->names.at[0],
                                json_text(comment));
    }
}
