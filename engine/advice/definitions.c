#include "engine/advice/definitions.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"
#include "engine/source/column_words.h"
#include "engine/sql/types.h"

#include <string.h>

enum { MOST_NAMED = 3, LONGEST_NAME = 56 };

struct namer {
    struct arena *arena;
    const struct selection *selection;
    struct additions *additions;
    const struct draft *draft;
    const char **dimensions, **measures; /* the names of the draft's, once they are known */
};

static void add_column_words(const struct namer *namer, const struct expr *expr, strings *words) {
    if (expr->kind == EXPR_COLUMN) {
        const char *word =
            column_plain_name(namer->arena, namer->draft->model->relations.at[expr->relation].table, expr->text);
        if (!texts_contain(*words, word) && words->len < MOST_NAMED)
            PUSH(namer->arena, *words, word);
    }
    for (size_t i = 0; i < expr_operand_count(expr); i++)
        add_column_words(namer, *expr_operand(expr, i), words);
}

static const char *words_of(const struct namer *namer, const struct expr *expr) {
    strings words = {0};
    add_column_words(namer, expr, &words);
    return text_join(namer->arena, words, "_");
}

static bool has_key(json_t *object, const char *name) {
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry))
        if (name_equal(json_object_iter_key(entry), name))
            return true;
    return false;
}

static bool names_a_field(const struct namer *namer, const char *name) {
    const struct model *model = namer->draft->model;
    return model_count_columns(model, name) || named_expr_find(model->computed, name) ||
           named_expr_find(model->measures, name) || has_key(namer->additions->computed, name) ||
           has_key(namer->additions->measures, name);
}

static bool names_an_index(const struct namer *namer, const char *name) {
    EACH (index, namer->additions->indexes)
        if (name_equal(index->name, name))
            return true;
    return has_key(json_object_get(namer->draft->indexes_json, "indexes"), name) ||
           has_key(json_object_get(namer->draft->indexes_json, "groups"), name);
}

static const char *free_name(const struct namer *namer, const char *wanted,
                             bool (*is_taken)(const struct namer *, const char *)) {
    const char *base = arena_slice(namer->arena, wanted, text_clip(wanted, LONGEST_NAME)), *name = base;
    for (int number = 2; is_taken(namer, name); number++)
        name = arena_printf(namer->arena, "%s_%d", base, number);
    return name;
}

static const char *computed_name(const struct namer *namer, const struct field *field) {
    if (field->expr->kind == EXPR_COLUMN)
        return free_name(namer,
                         CONCAT(namer->arena, namer->draft->model->relations.at[field->expr->relation].alias, "_",
                                field->expr->text),
                         names_a_field);
    const char *words = words_of(namer, field->expr), *what = type_is(field->type, KIND_BOOLEAN) ? "test" : "group";
    return free_name(namer, CONCAT(namer->arena, words, "_", field->grain ? grain_unit(field->grain) : what),
                     names_a_field);
}

/* cube/ and models.NAME call stores.name just name, for as long as no other dimension is. */
static bool would_blur_a_name(const struct model *model, const struct expr *column) {
    EACH (dimension, model->dimensions)
        if (strchr(dimension->name, '.') && name_equal(strchr(dimension->name, '.') + 1, column->text))
            return true;
    return false;
}

static const char *dimension_name(struct namer *namer, const struct field *field) {
    const struct model *model = namer->draft->model;
    size_t i = 0;
    while (namer->draft->dimensions.at[i].fields.at[0] != field)
        i++;
    const struct named_expr *dimension = &namer->draft->dimensions.at[i];
    const struct expr *expr = dimension->expr;
    if (i < model->dimensions.len || namer->dimensions[i])
        return i < model->dimensions.len ? dimension->name : namer->dimensions[i];
    if (expr->kind != EXPR_COLUMN || would_blur_a_name(model, expr)) {
        namer->dimensions[i] = computed_name(namer, field);
        json_object_set_new(namer->additions->computed, namer->dimensions[i], json_string(dimension->name));
    } else if (model_count_columns(model, expr->text) > 1 || named_expr_find(model->computed, expr->text)) {
        namer->dimensions[i] = CONCAT(namer->arena, model->relations.at[expr->relation].alias, ".", expr->text);
    } else {
        namer->dimensions[i] = expr->text;
    }
    json_array_append_new(namer->additions->dimensions, json_string(namer->dimensions[i]));
    return namer->dimensions[i];
}

static const char *measure_name(struct namer *namer, size_t i) {
    const struct named_expr *measure = &namer->draft->measures.at[i];
    if (i < namer->draft->model->measures.len || namer->measures[i])
        return i < namer->draft->model->measures.len ? measure->name : namer->measures[i];
    const char *function = text_equal(measure->expr->text, "count_star") ? "count" : measure->expr->text;
    namer->measures[i] = free_name(
        namer,
        CONCAT(namer->arena, measure->expr->distinct ? "distinct" : function, "_", words_of(namer, measure->expr)),
        names_a_field);
    json_object_set_new(namer->additions->measures, namer->measures[i], json_string(measure->name));
    return namer->measures[i];
}

/* The model's own come first. */
static strings measure_names(struct namer *namer, struct shape shape) {
    strings names = {0};
    bits named = {0};
    for (size_t i = 0; i < namer->draft->measures.len; i++) {
        bits own = {0};
        EACH (state, namer->draft->measures.at[i].fields)
            if (*state != namer->draft->model->row_count)
                bits_add(namer->arena, &own, (*state)->id);
        if (!bits_cover(shape.fields, own) || bits_cover(named, own))
            continue;
        bits_unite(namer->arena, &named, own);
        PUSH(namer->arena, names, measure_name(namer, i));
    }
    return names;
}

/* Those that neither a field nor another join implies. */
static json_t *join_names(const struct namer *namer, struct shape shape) {
    const struct model *model = namer->draft->model;
    relation_set implied = FACT;
    json_t *names = json_array();
    EACH (field, namer->draft->fields)
        implied |= bits_have(shape.fields, (*field)->id) ? (*field)->relations : 0;
    for (size_t n = model->relations.len; n-- > 1;) {
        if (!(shape.joins & ~implied & RELATION(n)))
            continue;
        json_array_insert_new(names, 0, json_string(model->relations.at[n].alias));
        implied |= model->relations.at[n].needs;
    }
    return names;
}

/* After the keys that its queries use, not those that it has besides. */
static const char *index_name(struct namer *namer, const struct proposal *proposal, fields keys) {
    bits used = {0};
    strings words = {0};
    for (size_t i = 0; i < namer->selection->needs.len; i++)
        if (namer->selection->states[i].server == proposal)
            bits_unite(namer->arena, &used, namer->selection->states[i].service.form->shape.fields);
    for (size_t i = keys.len; i-- && words.len < MOST_NAMED;) {
        const char *word = keys.at[i]->grain ? grain_unit(keys.at[i]->grain) : words_of(namer, keys.at[i]->expr);
        if ((bits_have(used, keys.at[i]->id) || !used.len) && !texts_contain(words, word))
            PUSH(namer->arena, words, word);
    }
    struct buf name = {.arena = namer->arena};
    buf_add(&name, words.len ? "by" : "total");
    while (words.len)
        buf_printf(&name, "_%s", words.at[--words.len]);
    return free_name(namer, name.bytes, names_an_index);
}

static void add_index(struct namer *namer, const struct proposal *proposal) {
    fields keys = proposal->is_unchanged ? proposal->index->keys : proposal_sorted_keys(namer->selection, proposal);
    strings dimensions = {0};
    EACH (key, keys)
        PUSH(namer->arena, dimensions, dimension_name(namer, *key));
    json_t *json = json_pack("{soso}", "dimensions", json_texts(dimensions), "measures",
                             json_texts(measure_names(namer, proposal->shape)));
    if (proposal->shape.joins != namer->additions->all_joins)
        json_object_set_new(json, "joins", join_names(namer, proposal->shape));
    struct named_proposal named = {.name =
                                       proposal->index ? proposal->index->def->name : index_name(namer, proposal, keys),
                                   .proposal = proposal,
                                   .json = json_in_arena(namer->arena, json)};
    PUSH(namer->arena, namer->additions->indexes, named);
}

struct additions additions_for(const struct selection *selection, struct draft *draft, proposals list) {
    struct arena *arena = selection->arena;
    const struct model *model = draft->model;
    relation_set before = draft->built ? model_all_relations(draft->built->model) : FACT;
    struct additions additions = {.draft = draft,
                                  .joins = json_in_arena(arena, json_array()),
                                  .computed = json_in_arena(arena, json_object()),
                                  .dimensions = json_in_arena(arena, json_array()),
                                  .measures = json_in_arena(arena, json_object()),
                                  .all_joins = before | model->segmenting.relations};
    struct namer namer = {.arena = arena,
                          .selection = selection,
                          .additions = &additions,
                          .draft = draft,
                          .dimensions = NEW_ARRAY(arena, const char *, draft->dimensions.len + 1),
                          .measures = NEW_ARRAY(arena, const char *, draft->measures.len + 1)};
    EACH (proposal, list)
        additions.all_joins |= (*proposal)->draft == draft ? (*proposal)->shape.joins : 0;
    for (size_t n = 1; n < model->relations.len; n++)
        if (additions.all_joins & ~before & RELATION(n))
            json_array_append(additions.joins,
                              json_array_get(json_object_get(draft->json, "joins"),
                                             (size_t)(model->relations.at[n].def - model->def->joins.at)));
    EACH (proposal, list)
        if ((*proposal)->draft == draft)
            add_index(&namer, *proposal);
    return additions;
}

json_t *additions_model(struct arena *arena, const struct additions *additions) {
    const struct draft *draft = additions->draft;
    json_t *model = json_in_arena(arena, json_deep_copy(draft->json)), *joins = json_object_get(model, "joins");
    size_t joins_before = draft->built ? draft->built->model->def->joins.len : 0;
    bool has_tried_joins = json_array_size(joins) > joins_before;
    while (json_array_size(joins) > joins_before)
        json_array_remove(joins, joins_before);
    if (json_array_size(additions->joins))
        json_array_extend(joins, additions->joins);
    else if (has_tried_joins && !joins_before)
        json_object_del(model, "joins");
    if (json_object_size(additions->computed))
        json_object_update(json_member(model, "computed", json_object), additions->computed);
    if (json_array_size(additions->dimensions))
        json_array_extend(json_member(model, "dimensions", json_array), additions->dimensions);
    if (json_object_size(additions->measures))
        json_object_update(json_member(model, "measures", json_object), additions->measures);
    return model;
}

bool definitions_are_current(const struct status_request *request) {
    const struct manifest *now = project_state(request->project, request->arena)->manifest;
    return (now && text_equal(now->stamp, request->snapshot->bound->manifest->stamp)) ||
           fail(request->err, EAGAIN, "the project changed meanwhile; try again");
}

static void add_if_changed(const struct status_request *request, const struct definition *file, json_t *json,
                           named_texts *changed) {
    struct document document = {.arena = request->arena, .file = file->file, .err = request->err};
    struct buf text = {.arena = request->arena};
    if (file->text ? json_equal(document_parse(&document, file->text, file->size).json, json) : !json_object_size(json))
        return;
    tidy_json(&text, json);
    PUSH(request->arena, *changed, (struct named_text){.name = file->file, .text = text.bytes});
}

/* A model only gains, so its old indexes still bind while the new ones are being written. */
void definitions_list(const struct status_request *request, const struct draft *draft, json_t *model, json_t *indexes,
                      named_texts *changed) {
    struct arena *arena = request->arena;
    const struct model_files *files = manifest_model(request->snapshot->bound->manifest, draft->name);
    struct model_files added = {.model.file = path_join(arena, draft->name, "model.json"),
                                .indexes.file = path_join(arena, draft->name, "indexes.json")};
    files = draft->built ? files : &added;
    add_if_changed(request, &files->model, model, changed);
    add_if_changed(request, &files->indexes, indexes, changed);
}

bool definitions_save(const struct status_request *request, const struct draft *draft, json_t *model, json_t *indexes) {
    const char *folder = project_folder(request->project);
    named_texts changed = {0};
    definitions_list(request, draft, model, indexes, &changed);
    bool ok = folder_make(path_join(request->arena, folder, draft->name), 0777, request->err);
    EACH (file, changed)
        ok = ok &&
             file_replace(path_join(request->arena, folder, file->name), file->text, strlen(file->text), request->err);
    return ok;
}
