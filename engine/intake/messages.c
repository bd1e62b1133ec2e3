#include "engine/intake/messages.h"

#include "base/number.h"
#include "base/text.h"
#include "engine/duck/given_rows.h"
#include "engine/duck/quote.h"
#include "engine/source/json_cursor.h"
#include "engine/source/spellings.h"
#include "engine/sql/types.h"

#include <assert.h>
#include <strings.h>

enum { PLACE, PARTITION, OFFSET, FIRST_VALUE }; /* the cells of a row that DuckDB is given */
enum { LONGEST_SHOWN = 60 };

struct target {
    const struct column *column;
    size_t name_length;
    unsigned spellings; /* that its text may have; 0 leaves it to DuckDB's cast */
    struct spelling_rules rules;
    bool is_integer, takes_json;
};

struct converter {
    struct arena *arena;
    const struct table_def *def;
    VEC(struct target) targets;
    struct buf unescaped, value, plain[2];
};

static struct target target_for(const struct table_def *def, const struct column *column) {
    const char *type = column->type, *separator = def->csv.decimal_separator;
    struct target target = {.column = column,
                            .name_length = strlen(column->name),
                            .rules = {RULE_FORMAT_2 | RULE_REQUESTED, def->csv.date_format, def->csv.timestamp_format},
                            .is_integer = type_is_integer(type),
                            .takes_json = type_is_nested(type) || type_is(type, KIND_JSON)};
    if (type_is_number(type))
        target.spellings = separator && *separator == ',' ? DECIMAL_COMMA : DECIMAL_POINT;
    else if (type_is_time_point(type))
        target.spellings = DATES;
    if (type_is_timestamp(type) && !type_is(type, KIND_TIMESTAMPTZ))
        target.rules.flags |= RULE_TO_UTC;
    return target;
}

static const char *misfit_of(struct arena *arena, const struct column *column, struct cell value, const char *why) {
    const char *shown = arena_slice(arena, value.text, MIN(value.length, (size_t)2 * LONGEST_SHOWN));
    return arena_printf(arena, "%s: \"%.*s\" %s", column->name, (int)text_clip(shown, LONGEST_SHOWN), shown,
                        why ? why : CONCAT(arena, "is no ", column->type));
}

/* A message stands alone, so no other can settle which way it is to be read. Gives a reason, or NULL. */
static const char *respell_value(struct converter *converter, const struct target *target, struct cell *value) {
    size_t ways = 0;
    if (memchr(value->text, '\0', value->length))
        return "has a NUL in it";
    buf_truncate(&converter->value, 0);
    const char *text = trim_spaces(memcpy(buf_extend(&converter->value, value->length), value->text, value->length));
    if (!*text || texts_contain(converter->def->csv.nulls, text)) {
        *value = (struct cell){0};
        return NULL;
    }
    bool is_iso = strspn(text, DIGITS) == strlen("2024") && text[strlen("2024")] == '-';
    for (unsigned spelling = 1, traits; spelling < ANY_SPELLING && !(ways && is_iso); spelling <<= 1) {
        if (!(target->spellings & spelling))
            continue;
        buf_truncate(&converter->plain[ways], 0);
        if ((traits = respell((enum spelling)spelling, text, &target->rules, &converter->plain[ways])) & LACKS_OFFSET)
            return "has a zone that gives no offset from UTC";
        ways += traits != 0;
    }
    if (ways > 1 && !text_equal(converter->plain[0].bytes, converter->plain[1].bytes))
        return "can be read in two ways; \"csv\": {\"date_format\": ...} says which";
    if (!ways && target->spellings == DATES && !is_iso && !name_listed(text, "infinity -infinity"))
        return "is no date or time";
    const char *plain = ways ? converter->plain[0].bytes : text;
    if (strlen(plain) != value->length || memcmp(plain, value->text, value->length) != 0)
        *value = cell_of(arena_text(converter->arena, plain));
    return NULL;
}

/* DuckDB would round it. */
static bool has_a_fraction(struct converter *converter, struct cell value) {
    size_t whole = 0;
    while (whole < value.length && value.text[whole] != '.' && (value.text[whole] | ' ') != 'e')
        whole++;
    if (whole == value.length)
        return false;
    const char *text = arena_slice(converter->arena, value.text, value.length);
    size_t end = strcspn(text, "eE"), last = end;
    while (last && (text[last - 1] < '1' || text[last - 1] > '9'))
        last--;
    /* The place of its last digit that is no zero: 1 for tenths, 0 for ones, -1 for tens. */
    long place = (long)last - (long)whole - (last > whole);
    return last && place > (text[end] ? strtol(text + end + 1, NULL, 10) : 0);
}

/* Gives a reason, or NULL. */
static const char *take_value(struct converter *converter, const struct target *target, struct json_cursor *cursor,
                              struct cell *value) {
    struct cell written;
    enum value_kind kind = json_cursor_value(cursor, &written);
    const char *start = written.text - (kind == VALUE_TEXT), *why = NULL;
    json_cursor_skip(cursor, kind);
    *value = (struct cell){0};
    if (cursor->failed || kind == VALUE_NULL)
        return NULL;
    *value = (struct cell){start, (size_t)(cursor->at - start)};
    if (kind == VALUE_TEXT && !target->takes_json) {
        if (!(*value = json_unescape(written, &converter->unescaped)).text)
            return misfit_of(converter->arena, target->column, written, "has a wrong escape");
        if (value->text != written.text)
            value->text = arena_slice(converter->arena, value->text, value->length);
        why = target->spellings ? respell_value(converter, target, value) : NULL;
    } else if (kind == VALUE_NUMBER && target->spellings == DATES) {
        why = converter->def->csv.date_format || converter->def->csv.timestamp_format
                  ? respell_value(converter, target, value)
                  : "is a number; \"csv\": {\"timestamp_format\": \"%s\"} reads seconds since 1970";
    }
    if (!why && value->text && target->is_integer && has_a_fraction(converter, *value))
        why = "is no whole number";
    return why ? misfit_of(converter->arena, target->column, written, why) : NULL;
}

static const struct target *find_target(struct converter *converter, struct cell written) {
    struct cell key = json_unescape(written, &converter->unescaped);
    const struct target *in_another_case = NULL;
    EACH (target, converter->targets) {
        if (!key.text || target->name_length != key.length ||
            strncasecmp(target->column->name, key.text, key.length) != 0)
            continue;
        if (memcmp(target->column->name, key.text, key.length) == 0)
            return target;
        in_another_case = target;
    }
    return in_another_case;
}

/* Gives a reason, or NULL. */
static const char *take_message(struct converter *converter, struct cell bytes, struct cell *values) {
    if (!bytes.text)
        return "it has no value";
    if (utf8_valid_length(bytes.text, bytes.length) != bytes.length)
        return "it is not UTF-8 text";
    struct json_cursor cursor = {.at = bytes.text + utf8_bom_length(bytes.text, bytes.length),
                                 .end = bytes.text + bytes.length};
    struct cell key;
    const char *why = NULL;
    bool is_object = json_cursor_value(&cursor, &key) == VALUE_OBJECT, has_a_column = false;
    while (is_object && !why && json_cursor_member(&cursor, &key)) {
        const struct target *target = find_target(converter, key);
        struct cell *value = target ? &values[target - converter->targets.at] : NULL;
        has_a_column |= target != NULL;
        if (!target)
            json_cursor_skip(&cursor, json_cursor_value(&cursor, &key));
        else if (value->text)
            why = CONCAT(converter->arena, "it has the key ", target->column->name, " twice");
        else
            why = take_value(converter, target, &cursor, value);
    }
    if (!why && (!is_object || !json_cursor_ended(&cursor)))
        return "it is not one JSON object";
    return why || has_a_column ? why : "it has none of the table's columns";
}

static struct cell number_cell(struct arena *arena, int64_t number) {
    char text[NUMBER_TEXT_SIZE];
    size_t length = number_format(text, number, 0);
    return (struct cell){arena_copy(arena, text, length), length};
}

/* A nested type with DOUBLE for each of its integers. A field's name is followed by a space, unlike its type. */
static const char *with_doubles(struct arena *arena, const char *type) {
    struct buf changed = {.arena = arena};
    for (size_t length; *type; type += length) {
        length = MAX(strcspn(type, " ,()[]"), 1);
        const char *word = arena_slice(arena, type, length);
        buf_add(&changed, type[length] != ' ' && type_is_integer(word) ? "DOUBLE" : word);
    }
    return changed.bytes;
}

/* DuckDB's cast would drop it. A type's name is followed by no space, unless it has a zone. */
static const char *had_an_offset(struct arena *arena, const char *type, ptrdiff_t i) {
    bool has_plain_times = false;
    for (const char *at = type; (at = strstr(at, "TIMESTAMP")); at++)
        has_plain_times |= at[strcspn(at, " ,)[")] != ' ';
    return has_plain_times && type_is_nested(type)
               ? arena_printf(arena, " OR regexp_matches(c%td, ':\\d\\d(\\.\\d+)? ?[+-][0:]*[1-9][\\d:]*\"')", i)
               : "";
}

/* DuckDB's cast would round a fraction, and make infinity of a large number. */
static const char *was_bent(struct arena *arena, const char *type, ptrdiff_t i) {
    const char *exact = type_is_nested(type) ? with_doubles(arena, type) : type;
    if (!text_equal(exact, type))
        return arena_printf(arena, " OR CAST(v%td AS %s) <> TRY(CAST(CAST(c%td AS JSON) AS %s))", i, exact, i, exact);
    return name_listed(type, "FLOAT DOUBLE") ? arena_printf(arena, " OR isinf(v%td) AND c%td NOT ILIKE '%%inf%%'", i, i)
                                             : "";
}

/* The last column is the place of the first value that does not convert, or NULL. */
static const char *conversion_sql(const struct converter *converter) {
    struct arena *arena = converter->arena;
    struct buf items = {.arena = arena}, tests = items, names = items;
    EACH (target, converter->targets) {
        ptrdiff_t i = FIRST_VALUE + (target - converter->targets.at);
        const char *type = target->column->type;
        if (type_is_nested(type))
            buf_printf(&items, ", TRY(CAST(CAST(c%td AS JSON) AS %s)) AS v%td", i, type, i);
        else
            buf_printf(&items, ", TRY_CAST(c%td AS %s) AS v%td", i, type, i);
        buf_printf(&tests, " WHEN v%td IS NULL AND c%td NOT NULL%s%s THEN %td", i, i, was_bent(arena, type, i),
                   had_an_offset(arena, type, i), i);
        buf_printf(&names, ", CAST(v%td AS %s) AS %s", i, type_is_nested(type) ? type : type_in_parquet(type),
                   sql_name(arena, target->column->name));
    }
    return arena_printf(arena,
                        "CREATE OR REPLACE TABLE converted AS SELECT CAST(c%d AS BIGINT) AS \"#place\", CAST(c%d AS "
                        "INTEGER) AS " PARTITION_COLUMN ", CAST(c%d AS BIGINT) AS " OFFSET_COLUMN
                        "%s, CASE%s END AS \"#misfit\" FROM (SELECT *%s FROM %s);"
                        " CREATE OR REPLACE VIEW " ROWS_TABLE
                        " AS SELECT * EXCLUDE (\"#place\", \"#misfit\") FROM converted WHERE \"#misfit\" IS NULL",
                        PLACE, PARTITION, OFFSET, buf_text(&names), buf_text(&tests), buf_text(&items),
                        given_rows_sql(arena, 0));
}

bool messages_convert(struct db_call call, const struct table_def *def, columns typed, messages all) {
    struct arena *arena = call.arena;
    struct buf empty = {.arena = arena};
    struct converter converter = {
        .arena = arena, .def = def, .unescaped = empty, .value = empty, .plain = {empty, empty}};
    size_t width = FIRST_VALUE + typed.len;
    struct cell *cells = NEW_ARRAY(arena, struct cell, (all.len * width)), *row = cells;
    size_t *given = NEW_ARRAY(arena, size_t, all.len + 1), given_count = 0;
    EACH (column, typed)
        PUSH(arena, converter.targets, target_for(def, column));
    EACH (message, all) {
        memset(row, 0, width * sizeof *row);
        if ((message->misfit = take_message(&converter, message->bytes, row + FIRST_VALUE)))
            continue;
        row[PLACE] = number_cell(arena, (int64_t)given_count);
        row[PARTITION] = number_cell(arena, message->partition);
        row[OFFSET] = number_cell(arena, message->offset);
        given[given_count++] = (size_t)(message - all.at);
        row += width;
    }
    grid misfits;
    call.given = &(struct given_rows){.width = width, .count = given_count, .cells = cells};
    if (!db_stream(call, conversion_sql(&converter), NULL, NULL) ||
        !db_query(call, "SELECT \"#place\", \"#misfit\" FROM converted WHERE \"#misfit\" NOT NULL", &misfits))
        return false;
    EACH (misfit, misfits) {
        assert(all.at);
        size_t place = (size_t)cell_integer((*misfit)[0]), cell = (size_t)cell_integer((*misfit)[1]);
        all.at[given[place]].misfit =
            misfit_of(arena, &typed.at[cell - FIRST_VALUE], cells[place * width + cell], NULL);
    }
    return true;
}
