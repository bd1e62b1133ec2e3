#include "engine/model/corrections.h"

#include "base/text.h"
#include "engine/sql/dialect.h"

struct inquiry {
    const struct model *model;
    source_files fact_files;
};

static bool node_was_wrong(void *context, const struct expr *expr) {
    const struct inquiry *inquiry = context;
    if (expr->kind != EXPR_COLUMN)
        return dialect_was_wrong(expr, inquiry->model->time_zone);
    if (!names_contain(inquiry->model->relations.at[expr->relation].table->misread_columns, expr->text))
        return false;
    EACH (file, inquiry->fact_files)
        if (file_was_misread(inquiry->model->relations.at[0].table, *file, expr->text))
            return true;
    return expr->relation > 0;
}

bool expr_was_wrong(const struct model *model, const struct expr *expr, source_files fact_files) {
    return expr_find(expr, node_was_wrong, &(struct inquiry){.model = model, .fact_files = fact_files});
}

bool index_was_wrong(const struct model *model, const struct index *index, source_files fact_files) {
    EACH (key, index->keys)
        if (expr_was_wrong(model, (*key)->expr, fact_files))
            return true;
    EACH (state, index->states)
        EACH (argument, (*state)->args)
            if (expr_was_wrong(model, *argument, fact_files))
                return true;
    return false;
}

bool join_was_wrong(const struct model *model, const struct relation *relation) {
    source_files all = model->relations.at[0].table->files;
    EACH (key, relation->keys)
        if (expr_was_wrong(model, key->outer, all) || expr_was_wrong(model, key->own, all))
            return true;
    return false;
}
