#include "engine/source/agreement.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/sql/types.h"

/* Files that read alike. */
struct kind {
    const struct file_format *format;
    const char *name; /* of one, which has rows if any does */
    size_t files, files_with_rows;
    struct map columns; /* by their names in lower case */
    bool is_linked;
};
typedef VEC(struct kind *) kinds;

#define NOTE(...) PUSH(arena, table->notes, arena_printf(arena, __VA_ARGS__))

static kinds sort_into_kinds(struct arena *arena, const struct table *table) {
    struct map by_format = {.arena = arena};
    kinds all = {0};
    struct kind *kind = NULL;
    EACH (file, table->files) {
        const struct file_format *format = (*file)->format;
        if (!format->columns.len)
            continue;
        if (!kind || kind->format != format)
            kind = map_get(&by_format, format->text);
        if (!kind) {
            map_put(&by_format, format->text, kind = NEW(arena, struct kind));
            *kind = (struct kind){.format = format, .name = (*file)->part->name, .columns.arena = arena};
            EACH (column, format->columns)
                map_put(&kind->columns, text_lower(arena, column->name), column);
            PUSH(arena, all, kind);
        }
        kind->name = (*file)->rows && !kind->files_with_rows ? (*file)->part->name : kind->name;
        kind->files++;
        kind->files_with_rows += (*file)->rows > 0;
    }
    return all;
}

/* Links a kind if it has one of these names, and adds its own. Whether that was news. */
static bool link_kind(struct kind *kind, struct map *names) {
    bool shares = !names->len;
    for (size_t i = 0; !kind->is_linked && !shares && i < kind->columns.cap; i++)
        shares = kind->columns.slots[i].key && map_get(names, kind->columns.slots[i].key);
    if (kind->is_linked || !shares)
        return false;
    for (size_t i = 0; i < kind->columns.cap; i++)
        if (kind->columns.slots[i].key)
            map_put(names, kind->columns.slots[i].key, kind);
    return kind->is_linked = true;
}

/* Of two, the stranger is the one whose names look like values. */
static bool is_more_usual(const struct kind *a, const struct kind *b) {
    int digits[2] = {0};
    for (size_t i = 0; i < 2; i++)
        EACH (column, (i ? b : a)->format->columns)
            digits[i] += column->name[0] >= '0' && column->name[0] <= '9';
    return a->files != b->files ? a->files > b->files : digits[0] < digits[1];
}

static bool check_shared_names(struct arena *arena, kinds all, struct error *err) {
    struct kind *usual = all.at[0];
    struct map names = {.arena = arena};
    EACH (kind, all)
        usual = is_more_usual(*kind, usual) ? *kind : usual;
    for (bool news = link_kind(usual, &names); news;) {
        news = false;
        EACH (kind, all)
            news |= link_kind(*kind, &names);
    }
    EACH (kind, all) {
        if ((*kind)->is_linked)
            continue;
        error_set(err, EINVAL, "%s shares no column name with %s", (*kind)->name, usual->name);
        error_hint(err, "if it lacks a header, add one; if it is another table's, move it or narrow the path");
        return false;
    }
    return true;
}

static bool check_footers(kinds all, struct error *err) {
    const char *with_total = NULL, *without = NULL;
    EACH (kind, all) {
        with_total = (*kind)->format->footer == FOOTER_IS_A_TOTAL ? (*kind)->name : with_total;
        without = (*kind)->format->footer == FOOTER_LOOKS_LIKE_DATA ? (*kind)->name : without;
    }
    if (!with_total || !without)
        return true;
    error_set(err, EINVAL, "%s ends in a total, but %s in a row of data, which \"footer\" would leave out", with_total,
              without);
    error_hint(err, "\"csv\": {\"footer\": \"total\"} leaves out only totals");
    return false;
}

/* What the files say of one column. */
struct testimony {
    const struct kind *lacking, *as_text, *typed, *with_long_integers;
    size_t files_lacking;
    const char *own_type, *gain;
    bool stays_text, was_misread;
};

static struct testimony hear(kinds all, const char *name, const char *type) {
    struct testimony heard = {0};
    EACH (each, all) {
        const struct kind *kind = *each;
        const struct column *own = map_get(&kind->columns, name);
        const struct column_reading *reading = format_reading(kind->format, name);
        const char *gain = reading ? reading->gain : NULL;
        if (!own) {
            heard.lacking = heard.lacking || !kind->files_with_rows ? heard.lacking : kind;
            heard.files_lacking += kind->files_with_rows;
        } else if (type_is(own->type, KIND_VARCHAR)) {
            heard.as_text = kind;
            heard.stays_text |= !gain;
        } else if (!text_equal(own->type, TYPE_UNSEEN)) {
            heard.typed = kind;
            heard.own_type = own->type;
        }
        heard.gain = gain ? gain : heard.gain;
        heard.with_long_integers = reading && reading->has_long_integers ? kind : heard.with_long_integers;
        heard.was_misread |= reading_was_wrong(reading, type);
    }
    return heard;
}

static void note_column(struct arena *arena, struct table *table, const struct column *column, struct testimony heard) {
    if (heard.lacking)
        NOTE("%s%s no column %s, so it is NULL there", heard.lacking->name,
             heard.files_lacking > 1 ? arena_printf(arena, " and %zu more files have", heard.files_lacking - 1)
                                     : " has",
             column->name);
    if (heard.was_misread)
        PUSH(arena, table->misread_columns, column->name);
    if (columns_find(table->requested, column->name))
        return;
    if (heard.as_text && heard.typed && type_is(column->type, KIND_VARCHAR))
        NOTE("%s makes the column %s text, though in %s it is a %s", heard.as_text->name, column->name,
             heard.typed->name, heard.own_type);
    if (heard.with_long_integers && type_is_float(column->type))
        NOTE("%s has long integers in the column %s, which as a %s are rounded; \"columns\" can give it a DECIMAL",
             heard.with_long_integers->name, column->name, column->type);
    if (heard.gain && !heard.stays_text && !text_equal(heard.gain, column->type))
        PUSH(arena, table->gains, (struct column){column->name, heard.gain});
}

bool agreement_check(struct arena *arena, struct table *table, struct error *err) {
    struct arena *passing = arena_new();
    kinds all = sort_into_kinds(passing, table);
    bool ok = !all.len || (check_shared_names(passing, all, err) && check_footers(all, err));
    if (all.len && !files_rows(table->files) && table->listing->connector != &database_connector)
        NOTE("%s has %s, so %s has no rows, and any column that \"columns\" does not name is text", all.at[0]->name,
             all.at[0]->format->footer == FOOTER_NONE ? "only a header" : "only a header and a footer",
             table->def->key);
    EACH (column, table->columns)
        if (ok && !columns_find(table->hive_columns, column->name))
            note_column(arena, table, column, hear(all, text_lower(passing, column->name), column->type));
    arena_free(passing);
    return ok;
}
