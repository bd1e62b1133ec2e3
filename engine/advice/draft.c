#include "engine/advice/draft.h"

#include "base/document.h"
#include "base/text.h"
#include "base/tidy.h"
#include "engine/duck/quote.h"
#include "engine/project/typing.h"
#include "engine/sql/print.h"

#include <string.h>

struct model *drafts_bind(const struct drafts *drafts, const char *name, json_t *json, json_t *indexes_json) {
    struct db_call call = drafts->call;
    struct model_sources sources = {.project = drafts->bound.def, .tables = drafts->bound.tables};
    struct buf model_text = {.arena = call.arena}, indexes_text = model_text;
    tidy_json(&model_text, json);
    tidy_json(&indexes_text, indexes_json);
    const struct model_def *def = model_def_parse(call.arena, "model.json", model_text.bytes, model_text.len, call.err);
    const struct indexes_def *indexes =
        def ? indexes_def_parse(call.arena, "indexes.json", indexes_text.bytes, indexes_text.len, call.err) : NULL;
    struct model *model = indexes ? model_bind(call, sources, name, def) : NULL;
    return model && model_bind_indexes(call, model, indexes) ? model : NULL;
}

static void list_fields(struct arena *arena, struct draft *draft) {
    size_t cursor = 0;
    while (draft->fields.len < draft->model->fields.len)
        PUSH(arena, draft->fields, NULL);
    for (const struct field *field; (field = map_next(&draft->model->fields, &cursor));)
        draft->fields.at[field->id] = field;
}

static void show_drafts(struct drafts *drafts) {
    struct arena *arena = drafts->call.arena;
    drafts->bound.models = (model_entries){0};
    drafts->snapshot.coverages = NEW_ARRAY(arena, const struct model_coverage *, drafts->list.len);
    EACH (draft, drafts->list) {
        drafts->snapshot.coverages[drafts->bound.models.len] = &(*draft)->coverage;
        PUSH(arena, drafts->bound.models, (struct model_entry){.name = (*draft)->name, .model = (*draft)->model});
    }
}

bool draft_rebind(struct drafts *drafts, struct draft *draft, json_t *json) {
    struct arena *arena = drafts->call.arena;
    struct model *model = drafts_bind(drafts, draft->name, json, draft->indexes_json);
    if (!model)
        return false;
    draft->json = json;
    draft->coverage.model = draft->model = model;
    draft->dimensions = model->dimensions;
    draft->measures = model->measures;
    draft->fields = (fields){0};
    draft->tried = (struct map){.arena = arena};
    list_fields(arena, draft);
    show_drafts(drafts);
    return true;
}

static struct draft *add_draft(struct drafts *drafts, struct draft begun) {
    struct draft *draft = arena_copy(drafts->call.arena, &begun, sizeof begun);
    if (!draft_rebind(drafts, draft, draft->json))
        return NULL;
    for (size_t i = 0; draft->built && i < draft->built->batches.len; i++)
        draft->repeats |= draft->built->batches.at[i].current ? draft->built->batches.at[i].multiplied : 0;
    PUSH(drafts->call.arena, drafts->list, draft);
    show_drafts(drafts);
    return draft;
}

struct draft *drafts_add(struct drafts *drafts, const char *name, json_t *json) {
    return add_draft(drafts, (struct draft){.name = name,
                                            .may_index = true,
                                            .may_define = true,
                                            .may_join = true,
                                            .json = json,
                                            .indexes_json = json_in_arena(drafts->call.arena, json_object())});
}

static json_t *load(struct db_call call, const struct definition *file) {
    struct document document = {.arena = call.arena, .file = file->file, .err = call.err};
    return file->text ? document_parse(&document, file->text, file->size).json
                      : json_in_arena(call.arena, json_object());
}

bool drafts_open(struct drafts *drafts, struct db_call call, const struct snapshot *snapshot) {
    const struct bound_project *bound = snapshot->bound;
    *drafts = (struct drafts){.call = call, .real = snapshot, .snapshot = *snapshot, .bound = *bound};
    drafts->call.err = NEW(call.arena, struct error);
    drafts->snapshot.bound = &drafts->bound;
    show_drafts(drafts);
    EACH (entry, bound->models) {
        const struct model_files *files = manifest_model(bound->manifest, entry->name);
        if (entry->model_problem || entry->indexes_problem || !entry->model)
            continue;
        if (!add_draft(drafts, (struct draft){.name = entry->name,
                                              .built = snapshot_coverage(snapshot, entry->name),
                                              .json = load(call, &files->model),
                                              .indexes_json = load(call, &files->indexes)})) {
            *call.err = *drafts->call.err;
            return false;
        }
    }
    return true;
}

size_t model_count_columns(const struct model *model, const char *name) {
    size_t count = 0;
    EACH (relation, model->relations)
        count += columns_find(relation->table->columns, name) != NULL;
    return count;
}

struct speller {
    struct arena *arena;
    const struct model *model;
    bool qualifies;
};

static struct expr *spell(void *context, struct expr *expr) {
    const struct speller *speller = context;
    struct arena *arena = speller->arena;
    if (expr->kind == EXPR_COLUMN) {
        const char *name = sql_name_if_needed(arena, expr->text),
                   *alias = sql_name_if_needed(arena, speller->model->relations.at[expr->relation].alias);
        bool qualifies = speller->qualifies || model_count_columns(speller->model, expr->text) > 1;
        return expr_sql(arena, qualifies ? CONCAT(arena, alias, ".", name) : name);
    }
    struct expr *spelled = expr_map(arena, expr, spell, context);
    for (size_t i = 0; (expr->kind == EXPR_CALL || expr->kind == EXPR_CASE) && i < spelled->args.len; i++)
        spelled->args.at[i] =
            expr_aliased(arena, expr_sql(arena, print_for_user(arena, spelled->args.at[i])), expr->args.at[i]->alias);
    return spelled;
}

const char *draft_sql(struct arena *arena, const struct model *model, struct expr *expr, bool qualifies) {
    return print_for_user(arena,
                          spell(&(struct speller){.arena = arena, .model = model, .qualifies = qualifies}, expr));
}

/* It counts only if its text binds to the same expression again. */
static const struct named_expr *try_definition(struct drafts *drafts, struct draft *draft, struct expr *expr,
                                               named_exprs *list) {
    struct arena *arena = drafts->call.arena;
    const char *key = expr_key(arena, expr, NULL);
    struct named_expr tried;
    if (!draft->may_define || map_get(&draft->tried, key))
        return NULL;
    map_put(&draft->tried, key, key);
    bool binds = (list == &draft->measures ? model_try_measure : model_try_dimension)(
        drafts->call, draft->model, draft_sql(arena, draft->model, expr, false), &tried);
    list_fields(arena, draft);
    if (!binds || !text_equal(expr_key(arena, tried.expr, NULL), key))
        return NULL;
    PUSH(arena, *list, tried);
    return &list->at[list->len - 1];
}

const struct field *draft_dimension(struct drafts *drafts, struct draft *draft, struct expr *value) {
    const char *key = expr_key(drafts->call.arena, value, NULL);
    EACH (dimension, draft->dimensions)
        if (text_equal(dimension->fields.at[0]->key, key))
            return dimension->fields.at[0];
    const struct named_expr *tried = try_definition(drafts, draft, value, &draft->dimensions);
    return tried ? tried->fields.at[0] : NULL;
}

/* The one with the fewest other states. */
static const struct named_expr *measure_with_state(const struct draft *draft, const char *key) {
    const struct named_expr *best = NULL;
    EACH (measure, draft->measures)
        EACH (state, measure->fields)
            if (text_equal((*state)->key, key) && (!best || measure->fields.len < best->fields.len))
                best = measure;
    return best;
}

const bits *draft_measure(struct drafts *drafts, struct draft *draft, struct expr *call) {
    struct arena *arena = drafts->call.arena;
    const struct measure_kind *kind =
        measure_kind_of(call, call->args.len ? typing_of(drafts->bound.typing, arena, call->args.at[0]) : NULL);
    bits *states = NEW(arena, bits);
    for (size_t i = 0; kind && i < MOST_STATES && kind->states[i]; i++) {
        const char *key = state_key(arena, kind->states[i], measure_state_args(arena, kind, call, call->filter), NULL);
        const struct named_expr *measure = measure_with_state(draft, key), *own = NULL;
        if (!measure || measure->fields.len > (kind->states[1] ? 2 : 1))
            own = try_definition(drafts, draft, call, &draft->measures);
        if (!(measure = own ? own : measure))
            return NULL;
        EACH (state, measure->fields)
            bits_add(arena, states, (*state)->id);
    }
    return kind ? states : NULL;
}
