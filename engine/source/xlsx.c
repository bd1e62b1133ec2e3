/* A workbook's sheet. Its cells are written out as CSV, a line for each row, and then read as any CSV file is. */
#include "base/text.h"
#include "engine/source/reader.h"
#include "engine/source/workbook.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_COLUMNS = 16384, MOST_ROWS = 1 << 20, MOST_CELLS = 1 << 30, MS_A_DAY = 86400000 };
/* Days, as workbooks count them. That of 1900 has a 29th of February. */
enum { EPOCH_FROM_1900 = 25569, EPOCH_FROM_1904 = 24107, MARCH_1900 = 61, YEAR_10000 = 2958466 };

struct sheet_cell {
    size_t row, column; /* from 1 */
    char type[sizeof "inlineStr"];
    enum number_style style;
    bool has_formula, has_value, is_phonetic;
};

/* The first pass finds the columns that are in use, and the second writes them. */
struct sheet_reader {
    struct probe *probe;
    const struct workbook *book;
    const struct sheet *sheet;
    struct sheet_cell cell;
    struct buf value, line;
    size_t first_column, last_column, last_row;
    bool has_times[MOST_COLUMNS + 1]; /* some date of the column is not at midnight, or is shown with its time */
    bool has_noted_code[MOST_COLUMNS + 1];
    FILE *out; /* NULL in the first pass */
    size_t written_rows, written_columns, errors;
};

static const char *place_of_cell(const struct sheet_reader *reader) {
    char letters[8] = "", *start = letters + sizeof letters - 1;
    for (size_t column = reader->cell.column; column; column = (column - 1) / 26)
        *--start = (char)('A' + (column - 1) % 26);
    return arena_printf(reader->book->arena, "%s, cell %s!%s%zu", reader->book->name, reader->sheet->name, start,
                        reader->cell.row);
}

static bool move_on(struct sheet_reader *reader, size_t *at, size_t given, size_t most) {
    size_t next = given ? given : *at + 1;
    if (next <= *at || next > most)
        return fail(reader->book->err, EINVAL, "%s is damaged: the cells of %s are out of order or out of bounds",
                    reader->book->name, reader->sheet->name);
    *at = next;
    return true;
}

static bool open_cell(struct sheet_reader *reader, const char **attributes) {
    const char *place = xml_attribute(attributes, "r"), *type = xml_attribute(attributes, "t");
    size_t column = 0, style = (size_t)cell_integer(xml_attribute(attributes, "s"));
    for (; place && isupper((unsigned char)*place) && column <= MOST_COLUMNS; place++)
        column = column * 26 + (size_t)(*place - 'A' + 1);
    reader->cell = (struct sheet_cell){.row = reader->cell.row, .column = reader->cell.column};
    reader->cell.style = style < reader->book->styles.len ? reader->book->styles.at[style] : STYLE_NUMBER;
    snprintf(reader->cell.type, sizeof reader->cell.type, "%s", type ? type : "n");
    buf_truncate(&reader->value, 0);
    return move_on(reader, &reader->cell.column, column, MOST_COLUMNS);
}

static bool on_open(void *context, const char *name, const char **attributes) {
    struct sheet_reader *reader = context;
    reader->cell.has_formula |= text_equal(name, "f");
    reader->cell.is_phonetic |= text_equal(name, "rPh");
    if (!text_equal(name, "row"))
        return !text_equal(name, "c") || open_cell(reader, attributes);
    reader->cell.column = 0;
    return move_on(reader, &reader->cell.row, (size_t)cell_integer(xml_attribute(attributes, "r")), MOST_ROWS);
}

static void add_clock(struct buf *out, long long ms) {
    buf_printf(out, "%02lld:%02lld:%02lld", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60);
    if (ms % 1000)
        buf_printf(out, ".%03lld", ms % 1000);
}

/* A number that no calendar has stays a number, as does a duration. */
static void spell_time(struct sheet_reader *reader) {
    enum number_style style = reader->cell.style;
    double days = strtod(reader->value.bytes, NULL);
    if (style == STYLE_NUMBER || style == STYLE_DURATION || !(days >= 0 && days < YEAR_10000))
        return;
    long long ms = llround(days * MS_A_DAY), day = ms / MS_A_DAY;
    buf_truncate(&reader->value, 0);
    if (style == STYLE_TIME && day < MARCH_1900) { /* past 24 hours too, which no one means as a day of 1900 */
        add_clock(&reader->value, ms);
        return;
    }
    day -= reader->book->counts_from_1904 ? EPOCH_FROM_1904 : EPOCH_FROM_1900 - (day < MARCH_1900 - 1);
    struct tm date;
    gmtime_r(&(time_t){day * (MS_A_DAY / 1000)}, &date);
    buf_printf(&reader->value, "%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    if ((reader->has_times[reader->cell.column] |= style != STYLE_DATE || ms % MS_A_DAY)) {
        buf_byte(&reader->value, ' ');
        add_clock(&reader->value, ms % MS_A_DAY);
    }
}

/* Excel computes and shows 15 digits, and stores 0.1 as 0.10000000000000001. Long integers are ids, and stay. */
static void spell_number(struct sheet_reader *reader) {
    double number = strtod(reader->value.bytes, NULL);
    if (!strpbrk(reader->value.bytes, ".eE"))
        return;
    buf_truncate(&reader->value, 0);
    buf_printf(&reader->value, number == trunc(number) && fabs(number) < 1e18 ? "%.0f" : "%.15g", number);
}

/* NULL on failure. */
static const char *text_of_cell(struct sheet_reader *reader) {
    const char *type = reader->cell.type, *value = buf_text(&reader->value);
    bool is_saved = reader->cell.has_value && (*value || text_equal(type, "str")) &&
                    !(reader->book->was_not_computed && text_equal(value, "0"));
    if (reader->cell.has_formula && !is_saved) {
        error_set(reader->book->err, EINVAL, "%s: the formula has no saved value", place_of_cell(reader));
        error_hint(reader->book->err, "open the workbook in a spreadsheet program, and save it again");
        return NULL;
    }
    if (!*value)
        return "";
    if (text_equal(type, "s")) {
        size_t number = (size_t)cell_integer(value);
        if (number >= reader->book->shared_strings.len)
            error_set(reader->book->err, EINVAL, "%s: its text is missing from the workbook", place_of_cell(reader));
        return number < reader->book->shared_strings.len ? reader->book->shared_strings.at[number] : NULL;
    }
    if (text_equal(type, "e") && reader->out && !reader->errors++)
        probe_note(reader->probe, "%s holds %s; such cells count as empty", place_of_cell(reader), value);
    if (text_equal(type, "e"))
        return "";
    if (text_equal(type, "b"))
        return *value == '0' ? "false" : "true";
    if (text_equal(type, "n"))
        (reader->cell.style == STYLE_NUMBER ? spell_number : spell_time)(reader);
    return buf_text(&reader->value);
}

static void add_commas(struct sheet_reader *reader, size_t column) {
    for (; reader->first_column + reader->written_columns < column; reader->written_columns++)
        buf_byte(&reader->line, ',');
}

/* People store both numbers and codes as text. It matters only where two codes could be one number. */
static void note_code(struct sheet_reader *reader, const char *text) {
    size_t column = reader->cell.column;
    bool is_a_number = isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.eE")] &&
                       strchr(text, '.') == strrchr(text, '.');
    if (text_equal(reader->cell.type, "n") || reader->has_noted_code[column] || !is_a_number ||
        !(strpbrk(text, "eE") || (strchr(text, '.') && text_ends(text, "0"))))
        return;
    reader->has_noted_code[column] = true;
    probe_note(reader->probe, "%s holds the text %.40s, which may be read as a number; VARCHAR in \"columns\" keeps it",
               place_of_cell(reader), text);
}

static bool close_cell(struct sheet_reader *reader) {
    const char *text = text_of_cell(reader);
    if (!text || !*text)
        return text;
    reader->first_column = MIN(reader->first_column, reader->cell.column);
    reader->last_column = MAX(reader->last_column, reader->cell.column);
    reader->last_row = reader->cell.row;
    if (reader->out) {
        note_code(reader, text);
        add_commas(reader, reader->cell.column);
        buf_quoted(&reader->line, '"', text);
    }
    return true;
}

static bool close_row(struct sheet_reader *reader) {
    if (!reader->line.len)
        return true;
    while (++reader->written_rows < reader->cell.row)
        fputc('\n', reader->out);
    add_commas(reader, reader->last_column);
    buf_byte(&reader->line, '\n');
    bool ok = fwrite(reader->line.bytes, 1, reader->line.len, reader->out) == reader->line.len;
    buf_truncate(&reader->line, reader->written_columns = 0);
    return ok || fail_errno(reader->book->err, "cannot convert %s", reader->book->name);
}

static bool on_close(void *context, const char *name, const char *text) {
    struct sheet_reader *reader = context;
    reader->cell.is_phonetic &= !text_equal(name, "rPh");
    if (text_equal(name, "v") || (text_equal(name, "t") && !reader->cell.is_phonetic)) {
        reader->cell.has_value = true;
        workbook_add_text(&reader->value, text);
    }
    if (text_equal(name, "row"))
        return close_row(reader);
    return !text_equal(name, "c") || close_cell(reader);
}

/* The first sheet may be a cover, with the data behind it. */
static void note_other_sheets(const struct sheet_reader *reader) {
    strings filled = workbook_filled_sheets(reader->book);
    if (filled.len > 1 || (filled.len && !text_equal(filled.at[0], reader->sheet->name)))
        probe_note(reader->probe, "%s has values on the sheets %s; %s is read, and \"sheet\" names another",
                   reader->book->name, text_join(reader->book->arena, filled, ", "), reader->sheet->name);
}

static bool write_sheet(struct probe *probe, struct arena *arena, const char *path) {
    const struct part *file = probe->file->part;
    struct error *err = probe->call.err;
    struct workbook *book = workbook_open(arena, file->path, file->name, probe->call.cancel, err);
    struct sheet_reader *reader = NEW(arena, struct sheet_reader);
    struct xml_handlers handlers = {.context = reader, .open = on_open, .close = on_close};
    reader->probe = probe;
    reader->book = book;
    reader->value.arena = reader->line.arena = arena;
    reader->first_column = MOST_COLUMNS;
    if (!book || !(reader->sheet = workbook_sheet(book, probe->def->sheet)) || !workbook_read_tables(book) ||
        !workbook_parse(book, reader->sheet->member, handlers))
        return false;
    if (reader->last_row * (reader->last_column + 1 - reader->first_column) > MOST_CELLS)
        return fail(err, EFBIG, "%s: %s spans more than %d cells", file->name, reader->sheet->name, MOST_CELLS);
    if (!probe->def->sheet)
        note_other_sheets(reader);
    reader->cell = (struct sheet_cell){0};
    if (!(reader->out = fopen(path, "we")))
        return fail_errno(err, "cannot convert %s", file->name);
    bool ok = workbook_parse(book, reader->sheet->member, handlers);
    return (fclose(reader->out) == 0 || fail_errno(err, "cannot convert %s", file->name)) && ok;
}

static bool probe_file(struct probe *probe) {
    const char *draft = probe_draft_path(probe);
    if (!draft)
        return false;
    struct table_def *def = arena_copy(probe->call.arena, probe->def, sizeof *def);
    def->csv.delimiter = ",";
    def->csv.decimal_separator = "."; /* as its own numbers are written */
    def->csv.encoding = def->csv.escape = NULL;
    probe->def = def;
    struct arena *passing = arena_new();
    const char *path = arena_printf(probe->call.arena, "%s.csv", draft);
    bool ok = write_sheet(probe, passing, path);
    arena_free(passing);
    ok = ok && csv_probe_converted(probe, path);
    unlink(path);
    return ok;
}

const struct reader xlsx_reader = {.name = "xlsx", .probe = probe_file, .open_call = csv_open_call};
