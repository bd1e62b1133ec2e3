/* A CSV file's delimiter, header and rows. */
#include "engine/source/csv_layout.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum { SAMPLE_RECORDS = 200, LONGEST_LABEL = 64 };

static bool is_blank(const char *cell) {
    return !cell[strspn(cell, " \t")];
}

static size_t filled_width(const struct csv_records *records, size_t *filled) {
    size_t width = *filled = 0;
    for (size_t i = 0; i < records->cells.len; i++) {
        width = is_blank(records->cells.at[i]) ? width : i + 1;
        *filled += !is_blank(records->cells.at[i]);
    }
    return width;
}

struct sample {
    size_t width, agreeing; /* the commonest count of cells, and how many records have it */
    size_t most_filled, last_filled;
};

static struct sample take_sample(struct csv_records *records, size_t lines_before) {
    size_t widths[SAMPLE_RECORDS], count = 0, filled;
    struct sample sample = {0};
    csv_rewind(records, lines_before);
    while (count < SAMPLE_RECORDS && csv_next(records)) {
        sample.last_filled = MAX(sample.last_filled, filled_width(records, &filled));
        sample.most_filled = MAX(sample.most_filled, filled);
        widths[count] = records->cells.len;
        count += filled > 0;
    }
    for (size_t i = 0; i < count; i++) {
        size_t agreeing = 0;
        for (size_t j = 0; j < count; j++)
            agreeing += widths[j] == widths[i];
        if (agreeing > sample.agreeing || (agreeing == sample.agreeing && widths[i] > sample.width)) {
            sample.agreeing = agreeing;
            sample.width = widths[i];
        }
    }
    return sample;
}

/* The comma comes last, since it also turns up in numbers and in text. */
static struct sample choose_delimiter(struct csv_records *records, struct csv_layout *layout) {
    const char *candidates = layout->options->delimiter ? layout->options->delimiter : "\t;|,";
    records->delimiter = '\n';
    csv_rewind(records, layout->lines_before);
    if (csv_next(records) && text_starts(records->cells.at[0], "sep=") &&
        strlen(records->cells.at[0]) == strlen("sep=;")) { /* Excel's */
        candidates = arena_text(records->arena, records->cells.at[0] + strlen("sep="));
        layout->lines_before++;
    }
    char chosen = candidates[strlen(candidates) - 1];
    size_t best = 0;
    for (const char *candidate = candidates; *candidate; candidate++) {
        records->delimiter = *candidate;
        struct sample sample = take_sample(records, layout->lines_before);
        if (sample.width > 1 && sample.agreeing > best) {
            best = sample.agreeing;
            chosen = *candidate;
        }
    }
    records->delimiter = chosen;
    return take_sample(records, layout->lines_before);
}

static void add_column(struct csv_records *records, struct csv_layout *layout, char *written) {
    char *name = trim_spaces(written);
    for (char *c = name; (c = strchr(c, '\n'));)
        *c = ' ';
    const char *base = *name ? name : arena_printf(records->arena, "column%zu", layout->sniffer.columns.len),
               *unique = arena_text(records->arena, base);
    for (size_t i = 0, suffix = 0; i < layout->sniffer.columns.len; i++) {
        if (name_equal(layout->sniffer.columns.at[i].name, unique)) {
            unique = arena_printf(records->arena, "%s_%zu", base, ++suffix);
            i = SIZE_MAX;
        }
    }
    struct sniffed_column *column = sniffer_add(&layout->sniffer, unique);
    column->unnamed = !*name && layout->header_line;
    column->is_renamed = !text_equal(unique, name);
}

static bool has_space_after_each_delimiter(const struct csv_records *records) {
    for (size_t i = 1; i < records->cells.len; i++)
        if (records->cells.at[i][0] != ' ' || text_ends(records->cells.at[i], " "))
            return false;
    return records->cells.len > 1;
}

/* A title fills few cells, and never the last. */
static bool find_first_record(struct csv_records *records, struct csv_layout *layout, struct sample sample) {
    size_t titles = 0, filled = 0;
    csv_rewind(records, layout->lines_before);
    while (csv_next(records)) {
        size_t width = filled_width(records, &filled);
        if (filled && (layout->options->skip >= 0 || !layout->options->header ||
                       (width >= sample.last_filled && (width > 1 || records->cells.len >= sample.width)) ||
                       (2 * filled > sample.most_filled && (filled > 2 || records->cells.len == sample.width))))
            break;
        titles += filled > 0;
        filled = 0;
    }
    if (titles)
        probe_note(layout->sniffer.probe,
                   "%s: the header is taken from line %zu; \"csv\": {\"skip\": N} says otherwise", records->name,
                   records->line);
    layout->lines_before = records->line - 1;
    return filled && !records->failed;
}

static void find_footer(struct csv_records *records, struct csv_layout *layout) {
    size_t length = (size_t)layout->options->footer, *latest = NEW_ARRAY(records->arena, size_t, length), count = 0,
           filled;
    for (csv_rewind_to_rows(records, layout); csv_next(records);)
        if (filled_width(records, &filled))
            latest[count++ % length] = records->line;
    layout->end_line = latest[count < length ? 0 : count % length];
    layout->needs_copy = true;
}

enum label { LABEL_OF_DATA, LABEL_STARTS_AS_A_TOTAL, LABEL_OF_A_TOTAL };

static enum label judge_label(const struct csv_records *records) {
    size_t first = 0;
    while (is_blank(records->cells.at[first]) && first + 1 < records->cells.len)
        first++;
    char text[LONGEST_LABEL];
    snprintf(text, sizeof text, "%s", records->cells.at[first]);
    char *word = trim_spaces(text);
    word += strncasecmp(word, "grand ", strlen("grand ")) == 0 ? strlen("grand ") : 0;
    char *end = word + strcspn(word, " :");
    bool has_more = end[strspn(end, " :")];
    *end = '\0';
    if (!name_listed(word, "total totals sum summe gesamt"))
        return LABEL_OF_DATA;
    return has_more ? LABEL_STARTS_AS_A_TOTAL : LABEL_OF_A_TOTAL;
}

bool csv_is_a_total(const struct csv_records *records) {
    return judge_label(records) == LABEL_OF_A_TOTAL;
}

/* "Total Energies" is a company, so a longer label only gets a note. */
static void find_total(struct csv_records *records, struct csv_layout *layout) {
    size_t line = 0, filled;
    enum label label = LABEL_OF_DATA;
    for (csv_rewind_to_rows(records, layout); csv_next(records);) {
        if (filled_width(records, &filled)) {
            line = records->line;
            label = judge_label(records);
        }
    }
    if (label == LABEL_STARTS_AS_A_TOTAL)
        probe_note(
            layout->sniffer.probe,
            "%s, line %zu: the last row counts as data; if it is a total, \"csv\": {\"footer\": 1} leaves it out",
            records->name, line);
    layout->end_line = label == LABEL_OF_A_TOTAL ? line : 0;
    layout->needs_copy |= label == LABEL_OF_A_TOTAL;
}

bool csv_find_layout(struct csv_records *records, struct csv_layout *layout) {
    layout->lines_before = (size_t)MAX(layout->options->skip, 0);
    struct sample sample = choose_delimiter(records, layout);
    if (!find_first_record(records, layout, sample))
        return !records->failed;
    if ((records->skips_spaces = has_space_after_each_delimiter(records))) {
        csv_rewind(records, layout->lines_before);
        csv_next(records);
    }
    layout->header_line = layout->options->header ? records->line : 0;
    layout->needs_copy |= layout->lines_before > 0;
    EACH (cell, records->cells)
        add_column(records, layout, layout->header_line ? *cell : (char[]){""});
    if (layout->options->footer > 0)
        find_footer(records, layout);
    else if (layout->options->drops_totals)
        find_total(records, layout);
    return !records->failed;
}

void csv_rewind_to_rows(struct csv_records *records, const struct csv_layout *layout) {
    csv_rewind(records, layout->lines_before);
    if (layout->header_line)
        csv_next(records);
}

static bool repeats_header(const struct csv_records *records, const struct csv_layout *layout) {
    for (size_t i = 0; i < layout->sniffer.columns.len; i++)
        if (!text_equal(records->cells.at[i], layout->sniffer.columns.at[i].name))
            return false;
    return layout->sniffer.columns.len > 1;
}

bool csv_next_row(struct csv_records *records, struct csv_layout *layout) {
    size_t filled = 0, width = 0, named = layout->sniffer.columns.len;
    while (!filled && csv_next(records) && records->line != layout->end_line) {
        width = filled_width(records, &filled);
        layout->needs_copy |= !filled || records->cells.len != layout->sniffer.columns.len;
    }
    while (named && layout->sniffer.columns.at[named - 1].unnamed)
        named--;
    if (!filled)
        return false;
    if (width > layout->sniffer.columns.len)
        return csv_fail(
            records,
            "put quotes around a value that holds the delimiter, or set \"delimiter\" or \"skip\" under \"csv\"",
            "the row has %zu cells, but the header has %zu", width, layout->sniffer.columns.len);
    if (records->cells.len < named && !layout->options->pad)
        return csv_fail(records,
                        "if rows leave out their last cells, set \"csv\": {\"pad\": true}; {\"footer\": N} leaves out "
                        "the last N rows",
                        "the row has %zu cells, but the header has %zu", records->cells.len, named);
    while (records->cells.len < layout->sniffer.columns.len)
        PUSH(records->arena, records->cells, records->text.bytes + records->text.len);
    for (size_t i = 0; i < layout->sniffer.columns.len; i++)
        if (texts_contain(layout->options->nulls, records->cells.at[i]) && (layout->needs_copy = true))
            records->cells.at[i][0] = '\0';
    return !repeats_header(records, layout) ||
           csv_fail(records, "remove the line, or keep the parts as files of their own", "the header comes again");
}
