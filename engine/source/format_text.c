#include "engine/source/format_text.h"

#include "base/document.h"
#include "base/text.h"
#include "engine/source/reader.h"

/* The parts of the text. Columns are arrays; after them come the readings, as objects, and the footer, as a number. */
enum { READER, OPTIONS, COPIED, NOTES, COLUMNS };

const char *format_to_text(struct arena *arena, const struct file_format *format) {
    json_t *json = json_pack("[ssb[]]", format->reader ? format->reader->name : "",
                             format->options ? format->options : "", format->copied);
    EACH (note, format->notes)
        json_array_append_new(json_array_get(json, NOTES), json_string(*note));
    EACH (column, format->columns)
        json_array_append_new(json, json_pack("[ss]", column->name, column->type));
    EACH (reading, format->readings)
        json_array_append_new(json, json_pack("{ss si si sb sb ss* sb}", "name", reading->name, "spelling",
                                              reading->spelling, "rules", reading->rules, "misread",
                                              reading->was_misread, "long", reading->has_long_integers, "gain",
                                              reading->gain, "misread if zoned", reading->was_misread_if_zoned));
    if (format->footer)
        json_array_append_new(json, json_integer(format->footer));
    struct buf text = {.arena = arena};
    json_append(&text, json, JSON_COMPACT);
    json_decref(json);
    return buf_text(&text);
}

static const char *text_at(const json_t *array, size_t i) {
    return json_string_value(json_array_get(array, i));
}

static struct column_reading reading_from_json(const json_t *json) {
    return (struct column_reading){.name = json_string_value(json_object_get(json, "name")),
                                   .spelling = (unsigned)json_integer_value(json_object_get(json, "spelling")),
                                   .rules = (unsigned)json_integer_value(json_object_get(json, "rules")),
                                   .was_misread = json_is_true(json_object_get(json, "misread")),
                                   .has_long_integers = json_is_true(json_object_get(json, "long")),
                                   .gain = json_string_value(json_object_get(json, "gain")),
                                   .was_misread_if_zoned = json_is_true(json_object_get(json, "misread if zoned"))};
}

struct file_format *format_from_text(struct arena *arena, const char *text) {
    json_t *json = json_in_arena(arena, json_loads(text, 0, NULL));
    struct file_format *format = NEW(arena, struct file_format);
    format->text = arena_text(arena, text);
    format->reader = reader_named(text_at(json, READER));
    format->options = text_at(json, OPTIONS);
    format->copied = json_is_true(json_array_get(json, COPIED));
    for (size_t i = 0; i < json_array_size(json_array_get(json, NOTES)); i++)
        PUSH(arena, format->notes, text_at(json_array_get(json, NOTES), i));
    for (size_t i = COLUMNS; i < json_array_size(json); i++) {
        const json_t *part = json_array_get(json, i);
        if (json_is_array(part))
            PUSH(arena, format->columns, (struct column){text_at(part, 0), text_at(part, 1)});
        else if (json_is_object(part))
            PUSH(arena, format->readings, reading_from_json(part));
        else
            format->footer = (enum footer)json_integer_value(part);
    }
    return format;
}
