#include "meta/model_def.h"

#include "base/document.h"
#include "base/text.h"

static struct join_def read_join(struct place place) {
    place_object(place, "table alias type on");
    return (struct join_def){
        .table = place_text(place_required(place, "table"), ""),
        .alias = place_text(place_key(place, "alias"), NULL),
        .on = place_text(place_required(place, "on"), ""),
        .left = place_choice(place_key(place, "type"), "inner left", 0) == 1,
    };
}

static named_texts read_named_texts(struct place place) {
    named_texts texts = {0};
    strings names = place_object(place, NULL);
    for (size_t i = 0; i < names.len; i++) {
        struct place item = place_required(place, names.at[i]);
        if (names_contain((strings){.at = names.at, .len = i}, names.at[i]))
            place_fail(item, "this name differs from an earlier one only in letter case");
        PUSH(place.document->arena, texts, (struct named_text){.name = names.at[i], .text = place_text(item, "")});
    }
    return texts;
}

static struct segments_def read_segments(struct place place) {
    if (!place.json)
        return (struct segments_def){0};
    place_object(place, "column every format by");
    return (struct segments_def){
        .column = place_text(place_required(place, "column"), NULL),
        .every = (enum period)place_choice(place_required(place, "every"), "day month year", 0),
        .format = place_text(place_key(place, "format"), NULL),
        .by = place_text(place_key(place, "by"), NULL),
    };
}

struct model_def *model_def_parse(struct arena *arena, const char *file, const char *text, size_t size,
                                  struct error *err) {
    struct document document = {.arena = arena, .file = file, .err = err};
    struct place root = document_parse(&document, text, size), joins = place_key(root, "joins");
    place_object(root, "$schema fact joins computed dimensions measures segments priority enabled refresh freshness "
                       "description descriptions filter auto");

    struct model_def *model = NEW(arena, struct model_def);
    model->fact = place_text(place_required(root, "fact"), "");
    model->filter = place_text(place_key(root, "filter"), NULL);
    if (place_array(joins) > JOIN_LIMIT)
        place_fail(joins, "%zu joins are more than the limit of %d", place_array(joins), JOIN_LIMIT);
    for (size_t i = 0; i < place_array(joins); i++)
        PUSH(arena, model->joins, read_join(place_item(joins, i)));
    model->computed = read_named_texts(place_key(root, "computed"));
    model->dimensions = place_texts(place_key(root, "dimensions"));
    model->measures = read_named_texts(place_key(root, "measures"));
    model->description = place_text(place_key(root, "description"), NULL);
    model->descriptions = read_named_texts(place_key(root, "descriptions"));
    model->segments = read_segments(place_key(root, "segments"));
    model->priority = place_integer(place_key(root, "priority"), INT32_MIN, INT32_MAX, 0);
    model->enabled = place_bool(place_key(root, "enabled"), true);
    model->is_auto = place_bool(place_key(root, "auto"), false);
    model->manual_refresh = place_choice(place_key(root, "refresh"), "auto manual", 0) == 1;
    model->serves_built = place_choice(place_key(root, "freshness"), "exact built", 0) == 1;
    return document.failed ? NULL : model;
}
