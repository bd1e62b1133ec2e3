#include "engine/source/workbook.h"

#include "base/file.h"
#include "base/grid.h"
#include "base/map.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <zip.h>

enum { CHUNK = 1 << 16, MOST_SHARED_MB = 1024 };

static bool feed_member(const struct workbook *book, zip_file_t *member, struct xml *xml) {
    char bytes[CHUNK];
    for (zip_int64_t got = 1; got;) {
        if ((got = zip_fread(member, bytes, sizeof bytes)) < 0)
            return fail(book->err, EINVAL, "%s is damaged: %s", book->name, zip_file_strerror(member));
        if (!cancel_allows(book->cancel, book->err) || !xml_feed(xml, bytes, (size_t)got, !got))
            return false;
    }
    return true;
}

bool workbook_parse(const struct workbook *book, const char *member, struct xml_handlers handlers) {
    zip_file_t *file = zip_fopen(book->archive, member, ZIP_FL_NOCASE);
    if (!file)
        return fail(book->err, EINVAL, "%s is no whole workbook: %s: %s", book->name, member,
                    zip_strerror(book->archive));
    bool ok = feed_member(book, file, xml_new(book->arena, book->name, handlers, book->err));
    zip_fclose(file);
    return ok;
}

void workbook_add_text(struct buf *out, const char *text) {
    for (const char *escape; (escape = strstr(text, "_x"));) {
        bool is_whole = strspn(escape + 2, "0123456789ABCDEFabcdef") == 4 && escape[6] == '_';
        unsigned long code = is_whole ? strtoul(escape + 2, NULL, 16) : 0;
        bool is_ascii = code > 0 && code < 128; /* only control characters and the underscore need an escape */
        buf_append(out, text, (size_t)(escape - text));
        buf_byte(out, (char)(is_ascii ? code : '_'));
        text = escape + (is_ascii ? strlen("_x000D_") : 1);
    }
    buf_add(out, text);
}

static bool is_set(const char *flag) {
    return text_equal(flag, "1") || text_equal(flag, "true");
}

static bool open_in_book(void *context, const char *name, const char **attributes) {
    struct workbook *book = context;
    const char *state = xml_attribute(attributes, "state"), *title = xml_attribute(attributes, "name");
    if (text_equal(name, "workbookPr"))
        book->counts_from_1904 |= is_set(xml_attribute(attributes, "date1904"));
    if (text_equal(name, "calcPr"))
        book->was_not_computed = is_set(xml_attribute(attributes, "fullCalcOnLoad"));
    if (text_equal(name, "sheet") && title)
        PUSH(book->arena, book->sheets,
             (struct sheet){.name = arena_text(book->arena, title),
                            .relation = arena_text(book->arena, xml_attribute(attributes, "id")),
                            .is_hidden = state && !text_equal(state, "visible")});
    return true;
}

struct relations {
    struct workbook *book;
    const char *folder; /* that their targets start from */
    const char *document;
};

static bool open_relation(void *context, const char *name, const char **attributes) {
    struct relations *relations = context;
    struct workbook *book = relations->book;
    const char *type = xml_attribute(attributes, "Type"), *target = xml_attribute(attributes, "Target");
    if (!type || !target)
        return true;
    const char *member = CONCAT(book->arena, *target == '/' ? "" : relations->folder, target + (*target == '/'));
    relations->document = text_ends(type, "/officeDocument") ? member : relations->document;
    book->strings_member = text_ends(type, "/sharedStrings") ? member : book->strings_member;
    book->styles_member = text_ends(type, "/styles") ? member : book->styles_member;
    EACH (sheet, book->sheets)
        if (text_ends(type, "/worksheet") && text_equal(sheet->relation, xml_attribute(attributes, "Id")))
            sheet->member = member;
    return true;
}

static bool find_sheets(struct workbook *book) {
    struct relations relations = {.book = book, .folder = "", .document = "xl/workbook.xml"};
    struct xml_handlers of_relations = {.context = &relations, .open = open_relation};
    if (!workbook_parse(book, "_rels/.rels", of_relations) ||
        !workbook_parse(book, relations.document, (struct xml_handlers){.context = book, .open = open_in_book}))
        return false;
    const char *document = path_name(relations.document);
    relations.folder = arena_slice(book->arena, relations.document, (size_t)(document - relations.document));
    return workbook_parse(book, CONCAT(book->arena, relations.folder, "_rels/", document, ".rels"), of_relations);
}

static void close_archive(void *archive) {
    zip_discard(archive);
}

struct workbook *workbook_open(struct arena *arena, const char *path, const char *name, const struct cancel *cancel,
                               struct error *err) {
    struct workbook *book = NEW(arena, struct workbook);
    *book = (struct workbook){
        .arena = arena, .name = name, .archive = zip_open(path, ZIP_RDONLY, NULL), .cancel = cancel, .err = err};
    if (!book->archive) {
        error_set(err, EINVAL, "%s cannot be opened as a workbook", name);
        error_hint(err, "it may be half written, locked with a password, or of another format; save it as .xlsx");
        return NULL;
    }
    arena_defer(arena, close_archive, book->archive);
    return find_sheets(book) ? book : NULL;
}

static bool stop_at_value(void *found, const char *name, const char *text) {
    return !(*(bool *)found = *text && (text_equal(name, "v") || text_equal(name, "t")));
}

strings workbook_filled_sheets(const struct workbook *book) {
    strings names = {0};
    struct workbook quiet = *book; /* a damaged sheet is reported only when it is read */
    quiet.err = NEW(book->arena, struct error);
    EACH (sheet, book->sheets) {
        bool found = false;
        if (sheet->member && !sheet->is_hidden)
            workbook_parse(&quiet, sheet->member, (struct xml_handlers){.context = &found, .close = stop_at_value});
        if (found)
            PUSH(book->arena, names, sheet->name);
    }
    return names;
}

const struct sheet *workbook_sheet(const struct workbook *book, const char *name) {
    strings known = {0};
    EACH (sheet, book->sheets) {
        if (sheet->member && (name ? name_equal(sheet->name, name) : !sheet->is_hidden))
            return sheet;
        if (sheet->member)
            PUSH(book->arena, known, sheet->name);
    }
    error_set(book->err, EINVAL, name ? "%s has no sheet \"%s\"" : "%s has no visible sheet%s", book->name,
              name ? name : "");
    error_hint(book->err, "its sheets are: %s", text_join(book->arena, known, ", "));
    return NULL;
}

struct string_reader {
    struct workbook *book;
    struct buf text;
    size_t bytes;
    bool is_phonetic; /* a guide to pronunciation, which is no part of the text */
};

static bool open_in_strings(void *context, const char *name, const char **attributes) {
    ((struct string_reader *)context)->is_phonetic |= text_equal(name, "rPh");
    return true;
}

static bool close_in_strings(void *context, const char *name, const char *text) {
    struct string_reader *reader = context;
    struct workbook *book = reader->book;
    reader->is_phonetic &= !text_equal(name, "rPh");
    if (text_equal(name, "t") && !reader->is_phonetic)
        workbook_add_text(&reader->text, text);
    if (text_equal(name, "si")) {
        PUSH(book->arena, book->shared_strings, arena_text(book->arena, buf_text(&reader->text)));
        buf_truncate(&reader->text, 0);
    }
    reader->bytes += strlen(text) + 2 * sizeof(char *);
    return reader->bytes >> 20 < MOST_SHARED_MB ||
           fail(book->err, EFBIG, "%s has more than %d MB of text", book->name, MOST_SHARED_MB);
}

/* Only the first section counts. Quotes, escapes and brackets hide letters, but for an elapsed time such as [h]. */
static enum number_style style_of_code(const char *code) {
    bool has_day = false, has_clock = false, has_m = false;
    for (const char *at = code; *at && *at != ';'; at++) {
        int letter = tolower((unsigned char)*at);
        if (*at == '[' && strspn(at + 1, "hHmMsS") && at[1 + strspn(at + 1, "hHmMsS")] == ']')
            return STYLE_DURATION;
        const char *end = *at == '"' || *at == '[' ? strchr(at + 1, *at == '"' ? '"' : ']') : NULL;
        at = end ? end : at + (strchr("\\_*", *at) && at[1]);
        has_day |= letter == 'y' || letter == 'd';
        has_clock |= letter == 'h' || letter == 's';
        has_m |= letter == 'm';
    }
    if (has_clock)
        return has_day ? STYLE_TIMESTAMP : STYLE_TIME;
    return has_day || has_m ? STYLE_DATE : STYLE_NUMBER;
}

/* ECMA-376 part 1, 18.8.30. Those from 27 to 36 and from 50 to 58 are East Asia's. */
static enum number_style built_in_style(int64_t id) {
    if ((id >= 18 && id <= 21) || (id >= 32 && id <= 35) || id == 45 || id == 47)
        return STYLE_TIME;
    if ((id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58))
        return STYLE_DATE;
    if (id == 22)
        return STYLE_TIMESTAMP;
    return id == 46 ? STYLE_DURATION : STYLE_NUMBER;
}

struct style_reader {
    struct workbook *book;
    struct map codes; /* by id */
    bool is_in_codes, is_in_cell_styles;
};

static bool open_in_styles(void *context, const char *name, const char **attributes) {
    struct style_reader *reader = context;
    struct arena *arena = reader->book->arena;
    const char *id = xml_attribute(attributes, "numFmtId"), *code = id ? map_get(&reader->codes, id) : NULL;
    reader->is_in_codes |= text_equal(name, "numFmts");
    reader->is_in_cell_styles |= text_equal(name, "cellXfs");
    if (reader->is_in_codes && id)
        map_put(&reader->codes, arena_text(arena, id), arena_text(arena, xml_attribute(attributes, "formatCode")));
    if (reader->is_in_cell_styles && text_equal(name, "xf"))
        PUSH(arena, reader->book->styles, code ? style_of_code(code) : built_in_style(cell_integer(id)));
    return true;
}

static bool close_in_styles(void *context, const char *name, const char *text) {
    struct style_reader *reader = context;
    reader->is_in_codes &= !text_equal(name, "numFmts");
    reader->is_in_cell_styles &= !text_equal(name, "cellXfs");
    return true;
}

bool workbook_read_tables(struct workbook *book) {
    struct string_reader texts = {.book = book, .text.arena = book->arena};
    struct style_reader styles = {.book = book, .codes.arena = book->arena};
    struct xml_handlers of_texts = {.context = &texts, .open = open_in_strings, .close = close_in_strings},
                        of_styles = {.context = &styles, .open = open_in_styles, .close = close_in_styles};
    return (!book->strings_member || workbook_parse(book, book->strings_member, of_texts)) &&
           (!book->styles_member || workbook_parse(book, book->styles_member, of_styles));
}
