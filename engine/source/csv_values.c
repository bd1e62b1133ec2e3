/* How each column of a CSV file is spelled. All its values must agree; what they leave open, other columns may settle.
 */
#include "engine/source/csv_shape.h"

#include "base/text.h"

#include <string.h>

enum { SAFE_DIGITS = 18, VALUES_TO_JUDGE_BY = 200 };
#define NUMBERS (DECIMAL_POINT | DECIMAL_COMMA)
#define DATES (DAY_FIRST | MONTH_FIRST)

struct learner {
    struct csv_records *records;
    struct csv_shape *shape;
    struct buf plain[2];
};

static struct example example_of(const struct learner *learner, const char *value) {
    enum { LONGEST_SHOWN = 40 };
    return (struct example){arena_slice(learner->records->arena, value, text_clip(value, LONGEST_SHOWN)),
                            learner->records->line};
}

static unsigned spellings_of(struct learner *learner, struct csv_column *column, const char *value, bool trimmed) {
    unsigned fitting = 0;
    for (unsigned spelling = 1, i = 0; spelling < ANY_SPELLING; spelling <<= 1, i ^= 1) {
        struct buf *plain = &learner->plain[i];
        buf_truncate(plain, 0);
        if (!(column->spellings & spelling) || !respell((enum spelling)spelling, value, learner->shape->options, plain))
            continue;
        fitting |= spelling;
        column->respelled |= trimmed || !text_equal(plain->bytes, value) ? spelling : 0;
        column->has_long_integer |= (spelling & NUMBERS) && plain->len > SAFE_DIGITS;
        column->has_fraction |= (spelling & NUMBERS) && strpbrk(plain->bytes, ".eE");
        if (i && (fitting & spelling >> 1) && !column->doubt.value &&
            !text_equal(learner->plain[0].bytes, plain->bytes))
            column->doubt = example_of(learner, value);
    }
    return fitting;
}

static bool is_an_amount(struct learner *learner, const char *value) {
    value += strspn(value, "$€£¥ ");
    buf_truncate(&learner->plain[0], 0);
    buf_truncate(&learner->plain[1], 0);
    buf_append(&learner->plain[1], value, strcspn(value, "$€£¥% "));
    return respell(DECIMAL_POINT, buf_text(&learner->plain[1]), learner->shape->options, &learner->plain[0]) &&
           strlen(value) <= learner->plain[1].len + strlen(" EUR");
}

static bool is_a_date(struct learner *learner, const char *value) {
    return respell(DAY_FIRST, value, learner->shape->options, &learner->plain[0]) ||
           respell(MONTH_FIRST, value, learner->shape->options, &learner->plain[0]);
}

static void learn_value(struct learner *learner, struct csv_column *column, char *cell) {
    size_t length = strlen(cell);
    const char *value = column->spellings ? trim_spaces(cell) : cell;
    column->respelled |= length && !*value ? ANY_SPELLING : 0;
    if (!*value)
        return;
    unsigned fitting = column->spellings ? spellings_of(learner, column, value, strlen(value) != length) : 0;
    bool plain = fitting || (!column->as_text && column->values < VALUES_TO_JUDGE_BY &&
                             (is_an_amount(learner, value) || is_a_date(learner, value)));
    if (column->spellings && !fitting)
        column->odd = example_of(learner, value);
    if (fitting == DECIMAL_COMMA && !column->telling.value)
        column->telling = example_of(learner, value);
    column->plain_values += plain;
    column->spellings = fitting;
    column->values++;
}

/* `kinds` is NUMBERS or DATES. Gives those that some column can only be read by. */
static unsigned evidence_for(const struct csv_shape *shape, unsigned kinds) {
    unsigned evidence = 0;
    EACH (column, shape->columns)
        evidence |= column->values && (column->spellings & kinds) != kinds ? column->spellings & kinds : 0;
    return evidence;
}

static bool fail_in_doubt(struct learner *learner, const struct csv_column *column, const char *hint) {
    learner->records->line = column->doubt.line;
    return csv_fail(learner->records, hint, "%s in the column %s can be read in two ways", column->doubt.value,
                    column->name);
}

static bool settle(struct learner *learner, struct csv_column *column, unsigned numbers, unsigned dates) {
    const struct csv_options *options = learner->shape->options;
    /* A format such as %Y%m%d is given because its values would pass for numbers. */
    unsigned kinds = column->spellings & DATES ? DATES : NUMBERS, open = column->spellings & kinds,
             evidence = kinds == DATES ? dates : numbers;
    if (column->spellings == SHORT_YEAR)
        return fail_in_doubt(
            learner, column,
            "say how: \"csv\": {\"date_format\": \"%d/%m/%y\"}; or \"columns\": {NAME: \"VARCHAR\"} keeps it as text");
    if (open == kinds && column->doubt.value && evidence && evidence != kinds)
        open = evidence;
    else if (open == NUMBERS && !(column->respelled & DECIMAL_POINT) && learner->records->delimiter != ';' &&
             !options->decimal_separator)
        open = DECIMAL_POINT;
    else if (open == kinds && column->doubt.value)
        return fail_in_doubt(learner, column,
                             kinds == DATES ? "say which: \"csv\": {\"date_format\": \"%d/%m/%Y\"}, or \"%m/%d/%Y\""
                                            : "say which: \"csv\": {\"decimal_separator\": \",\"}, or \".\"");
    column->spellings = open & -open;
    learner->shape->needs_copy |= (column->spellings & column->respelled) != 0;
    return true;
}

/* Numbers where names should be: the first row may be data. */
static bool check_header(struct learner *learner) {
    const struct csv_shape *shape = learner->shape;
    bool any_typed = false;
    EACH (column, shape->columns) {
        unsigned spelling = column->values ? column->spellings & -column->spellings : 0;
        if (spelling && !respell((enum spelling)spelling, column->name, shape->options, &learner->plain[0]))
            return true;
        any_typed |= spelling != 0;
    }
    learner->records->line = shape->header_line;
    return !any_typed || shape->options->header >= 0 ||
           csv_fail(learner->records,
                    "say which: \"csv\": {\"header\": true}, or false; or set \"skip\" or \"delimiter\"",
                    "this could be a header or a row of data");
}

static void note(struct learner *learner, const struct csv_column *column, struct example example, const char *effect,
                 const char *remedy) {
    struct arena *arena = learner->records->arena;
    PUSH(arena, learner->shape->notes,
         arena_printf(arena, "%s, line %zu: \"%s\" makes the column %s %s; %s, or \"columns\": {\"%s\": \"VARCHAR\"}",
                      learner->records->name, example.line, example.value, column->name, effect, remedy, column->name));
}

static void note_text(struct learner *learner, const struct csv_column *column) {
    const char *odd = column->odd.value;
    if (!odd || 2 * column->plain_values <= MIN(column->values, VALUES_TO_JUDGE_BY))
        return;
    if (is_a_date(learner, odd))
        note(learner, column, column->odd, "text", "write all its dates in one order");
    else if (odd[0] != '0')
        note(learner, column, column->odd, "text",
             is_an_amount(learner, odd)
                 ? "save it as plain numbers"
                 : arena_printf(learner->records->arena,
                                "correct it, or set \"csv\": {\"null\": [\"%s\"]} if it means no value", odd));
}

static bool has_decimal_commas(const struct csv_shape *shape) {
    EACH (column, shape->columns)
        if (column->values && column->spellings == DECIMAL_COMMA && column->has_fraction)
            return true;
    return false;
}

/* Without semicolons, 1,2 may be a list, and 192.168.100.200 is more likely an address than a number. */
static void doubt_commas(struct learner *learner, struct csv_column *column, bool has_decimals) {
    char delimiter = learner->records->delimiter;
    if (column->spellings != DECIMAL_COMMA || learner->shape->options->decimal_separator ||
        (has_decimals && delimiter != ','))
        return;
    if (!has_decimals && delimiter != ';')
        column->spellings = 0;
    note(learner, column, column->telling, column->spellings ? "a number" : "text",
         "to be sure, set \"csv\": {\"decimal_separator\": \",\"}");
}

static bool is_a_total(const struct csv_records *records) {
    size_t first = 0;
    while (!*records->cells.at[first] && first + 1 < records->cells.len)
        first++;
    return name_listed(records->cells.at[first], "total totals total: sum summe gesamt") ||
           name_equal(records->cells.at[first], "grand total");
}

bool csv_learn_spellings(struct csv_records *records, struct csv_shape *shape, const struct table_def *def) {
    struct learner learner = {records, shape, {{.arena = records->arena}, {.arena = records->arena}}};
    const char *separator = def->csv.decimal_separator;
    EACH (column, shape->columns) {
        EACH (given, def->column_types)
            column->as_text |= name_equal(given->name, column->name) && name_listed(given->text, "VARCHAR TEXT STRING");
        column->spellings = column->as_text ? 0
                                            : ANY_SPELLING & ~(unsigned)(!separator          ? 0
                                                                         : *separator == ',' ? DECIMAL_POINT
                                                                                             : DECIMAL_COMMA);
    }
    csv_rewind_to_rows(records, shape);
    size_t total_line = 0;
    while (csv_next_row(records, shape)) {
        total_line = is_a_total(records) && def->csv.footer < 0 ? records->line : 0;
        for (size_t i = 0; i < shape->columns.len; i++) {
            struct csv_column *column = &shape->columns.at[i];
            if (!column->values && *records->cells.at[i])
                column->first = example_of(&learner, records->cells.at[i]);
            learn_value(&learner, column, records->cells.at[i]);
        }
    }
    if (!records->failed && (records->line = total_line))
        return csv_fail(records, "\"csv\": {\"footer\": 1} leaves it out, and 0 keeps it",
                        "the last row looks like a total, which would be counted twice");
    shape->needs_copy |= records->irregular;
    if (records->failed || !check_header(&learner))
        return false;
    bool has_decimals = has_decimal_commas(shape);
    EACH (column, shape->columns)
        doubt_commas(&learner, column, has_decimals);
    unsigned numbers = evidence_for(shape, NUMBERS), dates = evidence_for(shape, DATES);
    EACH (column, shape->columns) {
        shape->needs_copy |= !csv_column_is_kept(column);
        column->doubt = column->spellings == SHORT_YEAR ? column->first : column->doubt;
        column->spellings = column->values ? column->spellings : 0;
        note_text(&learner, column);
        if (column->spellings && !settle(&learner, column, numbers, dates))
            return false;
    }
    return true;
}
