#include "engine/source/sniffer.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <string.h>

enum { VALUES_TO_JUDGE_BY = 200, LONGEST_SHOWN = 40, DATE_LENGTH = 10 };
#define SAY_WHICH_SEPARATOR "say which: \"csv\": {\"decimal_separator\": \",\"}, or \".\""

struct sniffer sniffer_new(struct probe *probe) {
    return (struct sniffer){.probe = probe, .plain = {{.arena = probe->call.arena}, {.arena = probe->call.arena}}};
}

static unsigned spellings_for(const char *requested) {
    if (type_is(requested, KIND_VARCHAR))
        return 0;
    if (type_is_number(requested))
        return NUMBERS;
    return type_is_time_point(requested) ? DATES | SHORT_YEAR : ANY_SPELLING;
}

struct sniffed_column *sniffer_add(struct sniffer *sniffer, const char *name) {
    const struct table_def *def = sniffer->probe->def;
    const struct column *requested = columns_find(sniffer->probe->requested, name);
    const char *type = requested ? requested->type : NULL, *separator = def->csv.decimal_separator;
    struct sniffed_column column = {
        .name = name,
        .requested = type,
        .rules = {def->project_format > 1 ? RULE_FORMAT_2 : 0, def->csv.date_format, def->csv.timestamp_format}};
    column.spellings = spellings_for(type);
    if (separator)
        column.spellings &= ~(unsigned)(*separator == ',' ? DECIMAL_POINT : DECIMAL_COMMA);
    column.is_cast = type_is_number(type) || type_is_time_point(type);
    if (column.is_cast)
        column.rules.flags = RULE_FORMAT_2 | RULE_REQUESTED;
    if (type_is_timestamp(type) && !type_is(type, KIND_TIMESTAMPTZ))
        column.rules.flags |= RULE_TO_UTC;
    PUSH(sniffer->probe->call.arena, sniffer->columns, column);
    return &sniffer->columns.at[sniffer->columns.len - 1];
}

static struct example example_of(const struct sniffer *sniffer, const char *value) {
    return (struct example){.value = arena_slice(sniffer->probe->call.arena, value, text_clip(value, LONGEST_SHOWN)),
                            .line = sniffer->line};
}

static const char *place_of(const struct sniffer *sniffer, struct example example) {
    return arena_printf(sniffer->probe->call.arena, "%s, %s %zu", sniffer->probe->file->part->name,
                        sniffer->delimiter ? "line" : "row", example.line);
}

/* DuckDB reads ISO's T itself. Format 1 has it replaced all the same, since DuckDB's choice of a type depends on it. */
static bool is_plain(const struct sniffed_column *column, const char *value, const struct buf *plain) {
    bool has_t = (column->rules.flags & RULE_FORMAT_2) && plain->len > DATE_LENGTH &&
                 strncmp(value, plain->bytes, DATE_LENGTH) == 0 && value[DATE_LENGTH] == 'T';
    return has_t ? text_equal(value + DATE_LENGTH + 1, plain->bytes + DATE_LENGTH + 1)
                 : text_equal(value, plain->bytes);
}

static unsigned spellings_of(struct sniffer *sniffer, struct sniffed_column *column, const char *value, bool trimmed) {
    unsigned fitting = 0;
    for (unsigned spelling = 1, i = 0, traits; spelling < ANY_SPELLING; spelling <<= 1, i ^= 1) {
        struct buf *plain = &sniffer->plain[i];
        buf_truncate(plain, 0);
        if (!(column->spellings & spelling) ||
            !(traits = respell((enum spelling)spelling, value, &column->rules, plain)))
            continue;
        fitting |= spelling;
        column->traits |= traits;
        column->respelled |= trimmed || !is_plain(column, value, plain) ? spelling : 0;
        if (spelling & NUMBERS)
            number_range_add(&column->ranges[i], plain->bytes, plain->len);
        if (i && (fitting & spelling >> 1) && !column->doubt.value &&
            !text_equal(sniffer->plain[0].bytes, plain->bytes))
            column->doubt = example_of(sniffer, value);
    }
    return fitting;
}

static bool fits_any(struct sniffer *sniffer, unsigned spellings, struct spelling_rules rules, const char *value) {
    for (unsigned spelling = 1; spelling < ANY_SPELLING; spelling <<= 1) {
        buf_truncate(&sniffer->plain[0], 0);
        if ((spellings & spelling) && respell((enum spelling)spelling, value, &rules, &sniffer->plain[0]))
            return true;
    }
    return false;
}

bool sniffer_fits(struct sniffer *sniffer, const struct sniffed_column *column, const char *value) {
    return fits_any(sniffer, column->spellings, column->rules, value);
}

static bool is_an_amount(struct sniffer *sniffer, const char *value) {
    amount_currency(value, &sniffer->plain[0]);
    const char *currency = buf_text(&sniffer->plain[0]);
    bool may_be_a_code = strlen(currency) == 3 && *currency >= 'A' && *currency <= 'Z' && !strchr(value, ' ');
    return !may_be_a_code && fits_any(sniffer, NUMBERS, (struct spelling_rules){.flags = RULE_REQUESTED}, value);
}

static void learn_currency(struct sniffer *sniffer, struct sniffed_column *column, const char *value) {
    amount_currency(value, &sniffer->plain[0]);
    const char *currency = buf_text(&sniffer->plain[0]);
    if (*currency && !column->currency.value)
        column->currency.value = arena_text(sniffer->probe->call.arena, currency);
    else if (*currency && !column->currency.line && !text_equal(currency, column->currency.value))
        column->currency.line = sniffer->line;
}

static bool fail_without_offset(const struct sniffer *sniffer, const struct sniffed_column *column, const char *value) {
    struct example example = example_of(sniffer, value);
    error_set(sniffer->probe->call.err, EINVAL, "%s: the zone of \"%s\" in the column %s gives no offset from UTC",
              place_of(sniffer, example), example.value, column->name);
    error_hint(sniffer->probe->call.err,
               "\"columns\": {\"%s\": \"TIMESTAMPTZ\"} reads a zone such as Europe/Zurich; VARCHAR keeps the text",
               column->name);
    return false;
}

static unsigned fit_value(struct sniffer *sniffer, struct sniffed_column *column, const char *value, bool trimmed) {
    unsigned fitting = spellings_of(sniffer, column, value, trimmed);
    if (!fitting && !column->odd.value)
        column->odd = example_of(sniffer, value);
    if (!fitting && !(column->rules.flags & RULE_FORMAT_2)) {
        column->rules.flags |= RULE_FORMAT_2;
        column->stays_text = true;
        return spellings_of(sniffer, column, value, trimmed);
    }
    /* NaN, infinity and the like are left to the cast. */
    bool is_requested = column->rules.flags & RULE_REQUESTED;
    if (!fitting && column->is_cast &&
        !fits_any(sniffer, type_is_number(column->requested) ? NUMBERS : DATES, column->rules, value))
        return column->spellings;
    if (is_requested && (fitting & NUMBERS))
        learn_currency(sniffer, column, value);
    return fitting;
}

bool sniffer_learn(struct sniffer *sniffer, struct sniffed_column *column, char *cell) {
    size_t length = strlen(cell);
    const char *value = column->spellings ? trim_spaces(cell) : cell;
    column->respelled |= (length || !sniffer->delimiter) && !*value ? ANY_SPELLING : 0;
    if (!*value)
        return true;
    if (!column->values++)
        column->first = example_of(sniffer, value);
    if (column->spellings)
        column->spellings = fit_value(sniffer, column, value, strlen(value) != length);
    if (column->spellings == DECIMAL_COMMA && !column->telling.value)
        column->telling = example_of(sniffer, value);
    column->plain_values +=
        column->spellings || (!column->requested && column->values <= VALUES_TO_JUDGE_BY &&
                              (is_an_amount(sniffer, value) || fits_any(sniffer, DATES, column->rules, value)));
    return !(column->traits & LACKS_OFFSET) || column->stays_text || fail_without_offset(sniffer, column, value);
}

bool sniffer_is_done(const struct sniffer *sniffer) {
    EACH (column, sniffer->columns)
        if (column->spellings || (!column->requested && column->values < VALUES_TO_JUDGE_BY))
            return false;
    return true;
}

static void note(struct sniffer *sniffer, const struct sniffed_column *column, struct example example,
                 const char *effect, const char *remedy) {
    if (!column->stays_text || sniffer->delimiter)
        probe_note(sniffer->probe, "%s: \"%s\" makes the column %s %s; %s, or \"columns\": {\"%s\": \"VARCHAR\"}",
                   place_of(sniffer, example), example.value, column->name, effect, remedy, column->name);
}

static void note_text(struct sniffer *sniffer, const struct sniffed_column *column) {
    struct arena *arena = sniffer->probe->call.arena;
    const char *odd = column->odd.value;
    if (!odd || column->spellings || column->requested ||
        2 * column->plain_values <= MIN(column->values, VALUES_TO_JUDGE_BY))
        return;
    if (fits_any(sniffer, DATES, column->rules, odd))
        note(sniffer, column, column->odd, "text", "write all its dates in one order");
    else if (odd[0] != '0' || strchr(odd, '%'))
        note(sniffer, column, column->odd, "text",
             is_an_amount(sniffer, odd)
                 ? arena_printf(arena, "convert it with \"columns\": {\"%s\": \"DECIMAL(18,4)\"}", column->name)
                 : arena_printf(arena, "correct it, or set \"csv\": {\"null\": [\"%s\"]} if it means no value", odd));
}

static bool has_decimal_commas(const struct sniffer *sniffer) {
    EACH (column, sniffer->columns)
        if (column->values && column->spellings == DECIMAL_COMMA &&
            (column->ranges[0].fraction_digits || column->ranges[1].fraction_digits || column->ranges[1].has_exponent))
            return true;
    return false;
}

/* Without semicolons, 1,2 may be a list, and 192.168.100.200 is more likely an address than a number. */
static void doubt_commas(struct sniffer *sniffer, struct sniffed_column *column, bool has_decimals) {
    char delimiter = sniffer->delimiter;
    if (column->spellings != DECIMAL_COMMA || sniffer->probe->def->csv.decimal_separator ||
        (column->rules.flags & RULE_REQUESTED) || (has_decimals && delimiter && delimiter != ','))
        return;
    if (!has_decimals && delimiter != ';')
        column->spellings = 0;
    note(sniffer, column, column->telling, column->spellings ? "a number" : "text",
         "to be sure, set \"csv\": {\"decimal_separator\": \",\"}");
}

/* `kinds` is NUMBERS or DATES. Gives those that some column can only be read by. */
static unsigned evidence_for(const struct sniffer *sniffer, unsigned kinds, bool of_text_too) {
    unsigned evidence = 0;
    EACH (column, sniffer->columns)
        if (column->values && (column->spellings & kinds) != kinds && (of_text_too || !column->stays_text))
            evidence |= column->spellings & kinds;
    return evidence;
}

static bool leave_in_doubt(struct sniffer *sniffer, struct sniffed_column *column, const char *remedy) {
    column->spellings = 0;
    if (!column->stays_text && (sniffer->delimiter || column->requested)) {
        error_set(sniffer->probe->call.err, EINVAL, "%s: %s in the column %s can be read in two ways",
                  place_of(sniffer, column->doubt), column->doubt.value, column->name);
        error_hint(sniffer->probe->call.err, "%s; or \"columns\": {\"%s\": \"VARCHAR\"} keeps it as text", remedy,
                   column->name);
        return false;
    }
    if (!column->stays_text)
        note(sniffer, column, column->doubt, "text, as it can be read in two ways", remedy);
    return true;
}

static bool settle(struct sniffer *sniffer, struct sniffed_column *column, unsigned evidence) {
    /* A format such as %Y%m%d is given because its values would pass for numbers. */
    unsigned kinds = column->spellings & DATES ? DATES : NUMBERS, open = column->spellings & kinds;
    evidence &= kinds;
    if (column->spellings == SHORT_YEAR) {
        column->doubt = column->first;
        return leave_in_doubt(sniffer, column, "say how: \"csv\": {\"date_format\": \"%d/%m/%y\"}");
    }
    /* A CSV file is written in one locale. Elsewhere, a program may have put a plain 1.250 beside a person's 3,7. */
    bool is_plain_beside_commas = !sniffer->delimiter && open == NUMBERS && column->doubt.value &&
                                  evidence == DECIMAL_COMMA && !(column->respelled & DECIMAL_POINT);
    if (is_plain_beside_commas && !column->requested)
        return leave_in_doubt(sniffer, column, SAY_WHICH_SEPARATOR);
    if (is_plain_beside_commas)
        probe_note(sniffer->probe, "%s: %s in the column %s is read with a decimal point, unlike another column; %s",
                   place_of(sniffer, column->doubt), column->doubt.value, column->name, SAY_WHICH_SEPARATOR);
    if (open == kinds && column->doubt.value && evidence && evidence != kinds && !is_plain_beside_commas)
        open = evidence;
    else if (open == NUMBERS &&
             ((column->traits & IMPLIES_POINT) || (!(column->respelled & DECIMAL_POINT) && sniffer->delimiter != ';')))
        open = DECIMAL_POINT;
    else if (open == kinds && column->doubt.value)
        return leave_in_doubt(sniffer, column,
                              kinds == DATES ? "say which: \"csv\": {\"date_format\": \"%d/%m/%Y\"}, or \"%m/%d/%Y\""
                                             : SAY_WHICH_SEPARATOR);
    column->spellings = open & -open;
    return true;
}

static void note_rounding(struct sniffer *sniffer, const struct sniffed_column *column) {
    int digits = column->ranges[column->spellings == DECIMAL_COMMA].fraction_digits;
    if (type_is_decimal(column->requested) && (column->spellings & NUMBERS) && digits > type_scale(column->requested))
        probe_note(sniffer->probe, "%s: the column %s has up to %d decimals, which %s in \"columns\" rounds",
                   sniffer->probe->file->part->name, column->name, digits, column->requested);
}

bool sniffer_settle(struct sniffer *sniffer) {
    bool has_decimals = has_decimal_commas(sniffer);
    EACH (column, sniffer->columns)
        doubt_commas(sniffer, column, has_decimals);
    unsigned evidence[] = {evidence_for(sniffer, NUMBERS, false) | evidence_for(sniffer, DATES, false),
                           evidence_for(sniffer, NUMBERS, true) | evidence_for(sniffer, DATES, true)};
    EACH (column, sniffer->columns) {
        column->spellings = column->values || column->requested ? column->spellings : 0;
        note_text(sniffer, column);
        if (column->currency.line)
            probe_note(sniffer->probe, "%s: the column %s has another currency than %s, and loses both",
                       place_of(sniffer, column->currency), column->name, column->currency.value);
        if (column->spellings && !settle(sniffer, column, evidence[column->stays_text || column->requested]))
            return false;
        note_rounding(sniffer, column);
        if (column->stays_text) {
            column->gain = sniffed_type(sniffer->probe->call.arena, column);
            column->spellings = 0;
        }
    }
    return true;
}

const char *sniffed_type(struct arena *arena, const struct sniffed_column *column) {
    if (column->spellings & NUMBERS)
        return number_range_type(arena, &column->ranges[column->spellings == DECIMAL_COMMA]);
    if (!column->spellings)
        return NULL;
    if (column->traits & (HAS_ZONE | HAS_FORMATS_ZONE))
        return TYPE_TIMESTAMPTZ;
    return column->traits & HAS_TIME ? "TIMESTAMP" : "DATE";
}

void sniffed_record(struct probe *probe, const struct sniffed_column *column, bool respells_in_scan) {
    struct column_reading reading = {
        .name = column->name,
        .spelling = respells_in_scan && sniffed_is_respelled(column) ? column->spellings : 0,
        .was_misread =
            (column->spellings & DATES) && (column->traits & WAS_MISREAD) && !type_is(column->requested, KIND_DATE),
        .has_long_integers =
            (column->spellings & NUMBERS) && column->ranges[column->spellings == DECIMAL_COMMA].past_double,
        .gain = column->requested || type_is(column->gain, KIND_VARCHAR) ? NULL : column->gain,
        .was_misread_if_zoned = column->was_misread_if_zoned};
    reading.rules = reading.spelling ? column->rules.flags : 0;
    if (reading.spelling || reading.was_misread || reading.was_misread_if_zoned || reading.has_long_integers ||
        reading.gain)
        PUSH(probe->call.arena, probe->format->readings, reading);
}
