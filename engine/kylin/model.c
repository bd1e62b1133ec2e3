/* A model's tables, computed columns, dimensions, filter and partitions. */
#include "engine/kylin/importer.h"

#include "base/text.h"
#include "engine/sql/types.h"
#include "meta/model_def.h"

#include <ctype.h>
#include <string.h>

static const char *why_not(const struct conversion *conversion) {
    return conversion->importer->call.err->message;
}

static const char *name_of_table(const char *key) {
    return strchr(key, '.') ? strchr(key, '.') + 1 : key;
}

static const char *alias_of(json_t *join) {
    const char *alias = text_at(join, "alias"), *table = text_at(join, "table");
    return alias ? alias : name_of_table(table ? table : "");
}

/* Those that it can now. One may use another, in any order. Its author's text comes first, since queries spell that. */
static void convert_computed(struct conversion *conversion) {
    for (bool has_more = true; has_more;) {
        has_more = false;
        EACH (computed, conversion->computed) {
            const char *texts[] = {text_at(computed->source, "expression"),
                                   text_at(computed->source, "innerExpression")},
                       *ours = NULL;
            for (size_t i = 0; !computed->spelled_out && i < COUNT_OF(texts); i++)
                ours = texts[i] ? expression_convert(conversion, texts[i], &computed->spelled_out, NULL) : NULL;
            if (ours)
                json_object_set_new(json_member(conversion->model, "computed", json_object), computed->name,
                                    json_text(ours));
            has_more |= ours != NULL;
        }
    }
}

static const char *convert_keys(struct conversion *conversion, json_t *join) {
    struct error *err = conversion->importer->call.err;
    json_t *foreign = json_object_get(join, "foreign_key"), *primary = json_object_get(join, "primary_key"), *key;
    const char *type = text_at(join, "type");
    struct buf on = {.arena = conversion->arena};
    size_t i;
    if (json_is_object(json_object_get(join, "non_equi_join_condition")) || !json_array_size(foreign) ||
        json_array_size(foreign) != json_array_size(primary))
        error_set(err, EINVAL, "its condition is not only equalities");
    else if (type && !name_listed(type, "inner left"))
        error_set(err, EINVAL, "it is neither inner nor left");
    else if (conversion->relations.len > JOIN_LIMIT + 1)
        error_set(err, EINVAL, "a model has up to %d joins", JOIN_LIMIT);
    else
        json_array_foreach (foreign, i, key)
            buf_printf(&on, "%s%s = %s", i ? " AND " : "", column_sql(conversion, json_string_value(key)),
                       column_sql(conversion, json_string_value(json_array_get(primary, i))));
    return on.len ? expression_convert(conversion, on.bytes, NULL, NULL) : NULL;
}

static bool convert_join(struct conversion *conversion, json_t *project, json_t *source) {
    json_t *join = json_object_get(source, "join");
    const char *table = text_at(source, "table"), *alias = alias_of(source);
    if (!table)
        return fail(conversion->importer->call.err, EINVAL, "it names no table");
    PUSH(conversion->arena, conversion->relations,
         (struct kylin_relation){
             .kylin_alias = alias, .alias = alias, .table = table_described(conversion->importer, table)});
    const char *on = convert_keys(conversion, join);
    if (!on) {
        conversion->relations.len--;
        return false;
    }
    json_t *ours = json_pack("{so}", "table", json_text(table_add(conversion->importer, project, table)));
    if (!name_equal(alias, name_of_table(table)))
        json_object_set_new(ours, "alias", json_text(alias));
    json_object_update_new(ours,
                           json_pack("{ss so}", "type", name_equal(text_at(join, "type"), "left") ? "left" : "inner",
                                     "on", json_text(on)));
    json_array_append_new(json_member(conversion->model, "joins", json_array), ours);
    if (name_equal(text_at(source, "join_relation_type"), "MANY_TO_MANY"))
        leave_out(
            conversion,
            "the join of %s is many to many: while its keys repeat, only queries that make it are answered with it",
            alias);
    return true;
}

/* A join may need another, or a computed column; so it goes round until nothing more can be done. */
static void convert_joins(struct conversion *conversion, json_t *project) {
    json_t *joins = json_object_get(conversion->source, "join_tables"), *join;
    const char **reasons = NEW_ARRAY(conversion->arena, const char *, json_array_size(joins));
    bool *are_done = NEW_ARRAY(conversion->arena, bool, json_array_size(joins));
    size_t i;
    for (size_t before = 0; before != conversion->relations.len;) {
        before = conversion->relations.len;
        convert_computed(conversion);
        json_array_foreach (joins, i, join)
            if (!are_done[i] && !(are_done[i] = convert_join(conversion, project, join)))
                reasons[i] = arena_text(conversion->arena, why_not(conversion));
    }
    json_array_foreach (joins, i, join)
        if (!are_done[i])
            leave_out(conversion, "the join of %s: %s", alias_of(join), reasons[i]);
    EACH (computed, conversion->computed) {
        const char *sql = text_at(computed->source, "expression");
        if (!computed->spelled_out && !expression_convert(conversion, sql ? sql : "", NULL, NULL))
            leave_out(conversion, "the computed column %s: %s", computed->name, why_not(conversion));
    }
}

/* The other columns are looked at if an index has them. */
static void convert_columns(struct conversion *conversion) {
    json_t *dimensions = json_member(conversion->model, "dimensions", json_array), *column;
    size_t i;
    json_array_foreach (json_object_get(conversion->source, "all_named_columns"), i, column) {
        const char *reference = text_at(column, "column"), *status = text_at(column, "status"), *ours;
        if (!reference || name_equal(status, "TOMB"))
            continue;
        map_put(&conversion->columns, id_of(conversion->arena, json_object_get(column, "id")), reference);
        if (name_equal(status, "DIMENSION") && (ours = column_convert(conversion, reference)))
            add_once(dimensions, ours);
        else if (name_equal(status, "DIMENSION"))
            leave_out(conversion, "the column %s: %s", reference, why_not(conversion));
    }
}

static void convert_filter(struct conversion *conversion) {
    const char *condition = text_at(conversion->source, "filter_condition"), *ours, *type;
    if (!condition || !condition[strspn(condition, " \t\r\n")])
        return;
    if (!(ours = expression_convert(conversion, condition, NULL, &type)))
        leave_out(conversion, "the filter, so all rows are built: %s", why_not(conversion));
    else if (type && !text_equal(type, "BOOLEAN"))
        leave_out(conversion, "the filter, so all rows are built: it is no condition");
    else
        json_object_set_new(conversion->model, "filter", json_text(ours));
}

/* Java's pattern as strptime's; NULL if it has other fields. */
static const char *date_format_for(struct arena *arena, const char *pattern) {
    static const char *const fields[][2] = {{"yyyy", "%Y"}, {"MM", "%m"},  {"dd", "%d"}, {"HH", "%H"}, {"mm", "%M"},
                                            {"ss", "%S"},   {"SSS", "%g"}, {"'T'", "T"}, {"'Z'", "Z"}};
    struct buf format = {.arena = arena};
    for (const char *at = pattern; *at;) {
        size_t i = 0;
        while (i < COUNT_OF(fields) && !text_starts(at, fields[i][0]))
            i++;
        if (i == COUNT_OF(fields) && (isalpha((unsigned char)*at) || strchr("%'", *at)))
            return NULL;
        buf_add(&format, i < COUNT_OF(fields) ? fields[i][1] : (char[]){*at, '\0'});
        at += i < COUNT_OF(fields) ? strlen(fields[i][0]) : 1;
    }
    return format.bytes;
}

static void convert_second_level(struct conversion *conversion, json_t *segments) {
    json_t *column;
    size_t i;
    json_array_foreach (json_object_get(json_object_get(conversion->source, "multi_partition_desc"), "columns"), i,
                        column) {
        const char *ours = i ? NULL : column_convert(conversion, json_string_value(column));
        if (ours)
            json_object_set_new(segments, "by", json_text(ours));
        else
            leave_out(conversion, "the partitions by %s: %s", id_of(conversion->arena, column),
                      i ? "segments have two levels at most" : why_not(conversion));
    }
}

static void convert_partitions(struct conversion *conversion) {
    json_t *partitions = json_object_get(conversion->source, "partition_desc");
    const char *reference = text_at(partitions, "partition_date_column"),
               *pattern = text_at(partitions, "partition_date_format"), *type = NULL,
               *format = date_format_for(conversion->arena, pattern ? pattern : "yyyy-MM-dd"), *ours;
    if (!reference || !*reference)
        return;
    if (!(ours = column_convert(conversion, reference)) ||
        !expression_convert(conversion, column_sql(conversion, reference), NULL, &type)) {
        leave_out(conversion, "the partitions by %s: %s", reference, why_not(conversion));
        return;
    }
    if (!format && !type_is_time_point(type)) {
        leave_out(conversion, "the partitions by %s: the format \"%s\" is not supported", reference, pattern);
        return;
    }
    json_t *segments =
        json_pack("{so ss}", "column", json_text(ours), "every", text_equal(format, "%Y") ? "year" : "month");
    if (!type_is_time_point(type))
        json_object_set_new(segments, "format", json_text(format));
    convert_second_level(conversion, segments);
    json_object_set_new(conversion->model, "segments", segments);
}

bool model_convert(struct conversion *conversion, json_t *project) {
    const char *fact = text_at(conversion->source, "fact_table"),
               *alias = text_at(conversion->source, "fact_table_alias"),
               *description = text_at(conversion->source, "description");
    json_t *computed;
    size_t i;
    if (!fact || !*name_of_table(fact)) {
        leave_out(conversion, "the whole model, since it has no fact_table");
        return false;
    }
    if (description && *description)
        json_object_set_new(conversion->model, "description", json_text(description));
    json_object_set_new(conversion->model, "fact", json_text(table_add(conversion->importer, project, fact)));
    json_member(conversion->model, "joins", json_array);
    PUSH(conversion->arena, conversion->relations,
         (struct kylin_relation){.kylin_alias = alias ? alias : name_of_table(fact),
                                 .alias = name_of_table(fact),
                                 .table = table_described(conversion->importer, fact)});
    json_array_foreach (json_object_get(conversion->source, "computed_columns"), i, computed)
        if (text_at(computed, "columnName"))
            PUSH(conversion->arena, conversion->computed,
                 (struct kylin_computed){.name = text_at(computed, "columnName"), .source = computed});
    convert_joins(conversion, project);
    convert_columns(conversion);
    measures_convert(conversion);
    convert_filter(conversion);
    convert_partitions(conversion);
    if (name_listed(text_at(conversion->source, "model_type") ? text_at(conversion->source, "model_type") : "batch",
                    "streaming hybrid"))
        leave_out(conversion, "its stream; the model reads the table's files");
    return true;
}
