/* A CSV file's values, and what they tell of its first and last rows. */
#include "engine/source/csv_layout.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static bool is_typed(const struct sniffed_column *column) {
    return column->values && column->spellings && !column->stays_text;
}

/* Numbers where names should be: the first row may be data. A log that was cut may have that row alone. */
static bool check_header(struct csv_records *records, struct csv_layout *layout) {
    const struct probe *probe = layout->sniffer.probe;
    bool any_typed = false, is_a_lone_line = probe->def->append && !probe->rows;
    EACH (column, layout->sniffer.columns) {
        if (probe->def->append && (column->is_renamed || texts_contain(layout->options->nulls, column->name)))
            continue; /* an empty, repeated or NULL cell speaks for neither */
        if (is_typed(column) && !sniffer_fits(&layout->sniffer, column, column->name))
            return true;
        any_typed |= is_typed(column) || (is_a_lone_line && sniffer_fits(&layout->sniffer, column, column->name));
    }
    records->line = layout->header_line;
    const char *hint = probe->def->append
                           ? "each file of a log needs its header, which copytruncate does not write; or say which: "
                             "\"csv\": {\"header\": true}, or false"
                           : "say which: \"csv\": {\"header\": true}, or false; or set \"skip\" or \"delimiter\"";
    return !any_typed || layout->options->header >= 0 ||
           csv_fail(records, hint, "this could be a header or a row of data");
}

/* With a decimal point; NAN if it is no number. */
static double number_in(struct sniffer *sniffer, const struct sniffed_column *column, const char *cell) {
    struct buf *plain = &sniffer->plain[0];
    buf_truncate(plain, 0);
    unsigned numbers = column->spellings & NUMBERS;
    if (!*cell)
        return 0;
    return numbers && respell((enum spelling)(numbers & -numbers), cell, &column->rules, plain)
               ? strtod(plain->bytes, NULL)
               : NAN;
}

/* The current record is the footer's first. */
static enum footer judge_footer(struct csv_records *records, struct csv_layout *layout, const double *sums,
                                size_t rows) {
    sniffed_columns all = layout->sniffer.columns;
    bool sums_up = false, has_gaps = false;
    if (csv_is_a_total(records))
        return FOOTER_IS_A_TOTAL;
    for (size_t i = 0; i < all.len; i++) {
        const char *cell = i < records->cells.len ? trim_spaces(records->cells.at[i]) : "";
        if (*cell ? all.at[i].values && all.at[i].spellings && !sniffer_fits(&layout->sniffer, &all.at[i], cell)
                  : i >= records->cells.len && !layout->options->pad && !all.at[i].unnamed)
            return FOOTER_IS_NO_ROW;
        has_gaps |= !*cell && rows && all.at[i].values == rows;
        sums_up |= rows > 1 && sums[i] != 0 && fabs(number_in(&layout->sniffer, &all.at[i], cell) / sums[i] - 1) < 1e-9;
    }
    if (sums_up && has_gaps)
        return FOOTER_IS_NO_ROW;
    if (!sums_up)
        probe_note(layout->sniffer.probe,
                   "%s, line %zu: \"footer\" leaves out a row that looks like data; \"csv\": {\"footer\": \"total\"} "
                   "leaves out only totals",
                   records->name, records->line);
    return FOOTER_LOOKS_LIKE_DATA;
}

static bool learn_rows(struct csv_records *records, struct csv_layout *layout) {
    struct sniffer *sniffer = &layout->sniffer;
    double *sums = NEW_ARRAY(records->arena, double, sniffer->columns.len);
    size_t total_line = 0, rows = 0;
    for (csv_rewind_to_rows(records, layout); csv_next_row(records, layout); rows++) {
        total_line = layout->options->footer < 0 && csv_is_a_total(records) ? records->line : 0;
        sniffer->line = records->line;
        for (size_t i = 0; i < sniffer->columns.len; i++) {
            if (!sniffer_learn(sniffer, &sniffer->columns.at[i], records->cells.at[i]))
                return false;
            sums[i] +=
                layout->options->footer > 0 ? number_in(sniffer, &sniffer->columns.at[i], records->cells.at[i]) : 0;
        }
    }
    sniffer->probe->rows = (int64_t)rows;
    if (!records->failed && layout->end_line && layout->options->footer > 0)
        sniffer->probe->format->footer = judge_footer(records, layout, sums, rows);
    if (!records->failed && (records->line = total_line))
        return csv_fail(records, "\"csv\": {\"footer\": \"total\"} leaves out such a row in each file, and 0 keeps it",
                        "the last row looks like a total, which would be counted twice");
    return !records->failed;
}

bool csv_learn_values(struct csv_records *records, struct csv_layout *layout) {
    layout->sniffer.delimiter = records->delimiter;
    if (!learn_rows(records, layout) || !check_header(records, layout) || !sniffer_settle(&layout->sniffer))
        return false;
    layout->needs_copy |= records->irregular;
    EACH (column, layout->sniffer.columns)
        layout->needs_copy |= !csv_column_is_kept(column) || sniffed_is_respelled(column);
    return true;
}
