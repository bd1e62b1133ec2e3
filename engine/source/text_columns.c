#include "engine/source/text_columns.h"

#include "base/grid.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/duck/text_function.h"
#include "engine/source/sniffer.h"
#include "engine/sql/types.h"

#include <string.h>

enum { VALUE, SPELLING, RULES, DATE_FORMAT, TIMESTAMP_FORMAT, ARGUMENT_COUNT };

static enum text_outcome respell_value(char **arguments, struct buf *out, struct error *err) {
    struct spelling_rules rules = {.flags = (unsigned)cell_integer(arguments[RULES]),
                                   .date_format = *arguments[DATE_FORMAT] ? arguments[DATE_FORMAT] : NULL,
                                   .timestamp_format =
                                       *arguments[TIMESTAMP_FORMAT] ? arguments[TIMESTAMP_FORMAT] : NULL};
    const char *value = trim_spaces(arguments[VALUE]);
    if (*value && !respell((enum spelling)cell_integer(arguments[SPELLING]), value, &rules, out))
        buf_add(out, value);
    return *value ? TEXT_VALUE : TEXT_NULL;
}

bool text_columns_register(struct db_call call) {
    static const struct text_function function = {
        .name = "cuboidfs_respell", .argument_count = ARGUMENT_COUNT, .compute = respell_value};
    return text_function_register(call, &function);
}

const char *text_column_respelled(struct arena *arena, const struct table_def *def,
                                  const struct column_reading *reading) {
    const char *value = sql_name(arena, reading->name);
    EACH (marker, def->csv.nulls)
        value = arena_printf(arena, "nullif(%s, %s)", value, sql_text(arena, *marker));
    return arena_printf(arena, "cuboidfs_respell(%s, '%u', '%u', %s, %s)", value, reading->spelling, reading->rules,
                        sql_text(arena, def->csv.date_format ? def->csv.date_format : ""),
                        sql_text(arena, def->csv.timestamp_format ? def->csv.timestamp_format : ""));
}

struct feeder {
    struct sniffer sniffer;
    struct buf cell;
    bool is_done;
};

static bool feed_value(struct feeder *feeder, struct sniffed_column *column, const char *text, size_t length) {
    buf_truncate(&feeder->cell, 0);
    memcpy(buf_extend(&feeder->cell, length), text, length);
    for (char *nul; (nul = memchr(feeder->cell.bytes, '\0', length));) /* it would hide the rest */
        *nul = '?';
    if (!texts_contain(feeder->sniffer.probe->def->csv.nulls, feeder->cell.bytes))
        return sniffer_learn(&feeder->sniffer, column, feeder->cell.bytes);
    column->respelled = ANY_SPELLING;
    return true;
}

static bool feed(void *context, duckdb_data_chunk chunk) {
    struct feeder *feeder = context;
    struct sniffer *sniffer = &feeder->sniffer;
    size_t before = sniffer->line, height = duckdb_data_chunk_get_size(chunk);
    EACH (column, sniffer->columns) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, (idx_t)(column - sniffer->columns.at));
        const uint64_t *validity = duckdb_vector_get_validity(vector);
        void *data = duckdb_vector_get_data(vector);
        for (size_t row = 0, length; row < height; row++) {
            if (!vector_has_value(validity, row))
                continue;
            const char *text = vector_text(data, row, &length);
            sniffer->line = before + row + 1;
            if (!feed_value(feeder, column, text, length))
                return false;
        }
    }
    sniffer->line = before + height;
    return !(feeder->is_done = sniffer_is_done(sniffer));
}

static void add_column(struct sniffer *sniffer, const struct column *own) {
    struct sniffed_column *column = sniffer_add(sniffer, own->name);
    bool is_time = type_is_time_point(own->type);
    if (type_is(own->type, KIND_JSON) || names_contain(sniffer->probe->with_own_numbers, own->name))
        column->spellings &= DECIMAL_POINT | (column->requested ? DATES : 0);
    if (is_time && !column->requested) {
        column->spellings &= DATES;
        column->is_cast = true;
    }
    if (column->rules.flags & RULE_FORMAT_2)
        return;
    column->stays_text = !is_time;
    column->rules.flags = RULE_FORMAT_2 | (type_is(own->type, KIND_TIMESTAMP) ? RULE_TO_UTC : 0);
}

static bool is_in_utc(struct db_call call) {
    grid zone;
    return db_query(call, "SELECT current_setting('TimeZone')", &zone) && text_equal(zone.at[0][0], "UTC");
}

static void take_column(struct probe *probe, struct sniffed_column *column, struct column *own) {
    const char *type = sniffed_type(probe->call.arena, column);
    bool was_time = type_is_time_point(own->type);
    if (probe->def->project_format > 1) {
        own->type = type ? type : own->type;
    } else if (was_time && !column->requested) {
        column->gain = text_equal(type, own->type) ? NULL : type;
        column->respelled = column->traits & WAS_MISREAD ? column->respelled : 0;
    }
    /* Release 0.1 dropped the zones of SQLite's timestamps, and took those that JSON lacks for UTC. */
    if (probe->format->reader == &sqlite_reader)
        column->was_misread_if_zoned = was_time && (column->traits & HAS_ZONE);
    else if (probe->format->reader == &json_reader)
        column->was_misread_if_zoned =
            (column->traits & LACKS_ZONE) && (was_time || column->requested) && !is_in_utc(probe->call);
    sniffed_record(probe, column, true);
}

/* Release 0.1 gave "columns" the text as it is. That misread a value if the cast took it, and made another of it. */
static bool compare_with_plain_casts(struct probe *probe, const char *from) {
    struct arena *arena = probe->call.arena;
    EACH (reading, probe->format->readings) {
        const struct column *requested = columns_find(probe->requested, reading->name);
        if (!requested || !reading->spelling || reading->was_misread)
            continue;
        const char *cast = arena_printf(arena, "TRY_CAST(%s AS %s)", sql_name(arena, reading->name), requested->type);
        grid differing;
        if (!db_query(
                probe->call,
                arena_printf(arena,
                             "SELECT 1 FROM %s WHERE %s NOT NULL AND %s IS DISTINCT FROM TRY_CAST(%s AS %s) LIMIT 1",
                             from, cast, cast, text_column_respelled(arena, probe->def, reading), requested->type),
                &differing))
            return false;
        reading->was_misread = differing.len;
    }
    return true;
}

bool text_columns_sniff(struct probe *probe, const char *from, strings names) {
    struct arena *arena = probe->call.arena;
    struct feeder feeder = {.sniffer = sniffer_new(probe), .cell.arena = arena, .is_done = false};
    strings items = {0};
    EACH (name, names) {
        add_column(&feeder.sniffer, columns_find(probe->format->columns, *name));
        PUSH(arena, items, sql_name(arena, *name));
    }
    if (!names.len)
        return true;
    const char *query = arena_printf(arena, "SELECT %s FROM %s", text_join(arena, items, ", "), from);
    if ((!db_stream(probe->call, query, feed, &feeder) && !feeder.is_done) || !sniffer_settle(&feeder.sniffer))
        return false;
    probe->rows = feeder.is_done ? probe->rows : (int64_t)feeder.sniffer.line;
    EACH (column, feeder.sniffer.columns)
        take_column(probe, column, (struct column *)columns_find(probe->format->columns, column->name));
    return text_columns_check_requested(probe, from, names) && compare_with_plain_casts(probe, from);
}

bool text_columns_check_requested(struct probe *probe, const char *from, strings names) {
    struct arena *arena = probe->call.arena;
    EACH (requested, probe->requested) {
        const struct column_reading *reading = format_reading(probe->format, requested->name);
        const char *name = sql_name(arena, requested->name),
                   *plain = reading && reading->spelling ? text_column_respelled(arena, probe->def, reading) : name;
        grid misfits = {0};
        if (names_contain(names, requested->name) && !type_is(requested->type, KIND_VARCHAR) &&
            (probe->format->reader->open_call == csv_open_call || type_is_number(requested->type) ||
             type_is_time_point(requested->type)) &&
            !db_query(probe->call,
                      arena_printf(arena,
                                   "SELECT left(%s, 40) FROM %s WHERE %s IS NOT NULL AND TRY_CAST(%s AS %s) IS NULL "
                                   "LIMIT 1",
                                   name, from, plain, plain, requested->type),
                      &misfits))
            return false;
        if (misfits.len)
            return fail(probe->call.err, EINVAL, "%s: \"%s\" in the column %s is no %s, which \"columns\" asks for",
                        probe->file->part->name, misfits.at[0][0], requested->name, requested->type);
    }
    return true;
}
