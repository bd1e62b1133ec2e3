/* From the planner's fresh rows to what deltas are made by. */
#include "engine/exec/native/compiler.h"

#include "base/text.h"
#include "engine/source/stream.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

struct portion portion_of(const struct source_file *file) {
    return file->stream ? (struct portion){.source = file->stream->lineage, .extent = file->extent}
                        : (struct portion){.source = file->version, .extent = {0, 1}};
}

static enum column_kind kind_for(const struct field *field) {
    if (field->kind && text_equal(field->kind->merge, "sum"))
        return type_is(field->type, KIND_DOUBLE) ? COLUMN_REAL : COLUMN_EXACT;
    return field->kind && text_ends(field->kind->merge, "_merge") ? COLUMN_BLOBS : COLUMN_CODES;
}

static bool add_column(struct compiler *compiler, const struct field *field) {
    struct arena *lasting = compiler->program->arena;
    struct column_spec spec = {.sql =
                                   print_expr(lasting, expr_column(compiler->arena, CUBE, field->stored, field->type)),
                               .type = arena_text(lasting, field->type),
                               .kind = kind_for(field),
                               .key = arena_text(lasting, field->stored)};
    PUSH(lasting, compiler->scan->fresh.columns, spec);
    PUSH(lasting, compiler->scan->fresh.merges, field->kind ? field->kind->merge : NULL);
    if (spec.kind == COLUMN_CODES ? type_has_codes(field->type)
                                  : spec.kind != COLUMN_EXACT || value_type_of(field->type).family == FAMILY_EXACT)
        return true;
    compiler->refusal = CONCAT(compiler->arena, "it keeps no new rows with a column of the type ", field->type);
    return false;
}

bool compile_fresh_rows(struct compiler *compiler) {
    struct arena *arena = compiler->arena, *lasting = compiler->program->arena;
    const struct fresh_rows *rows = &compiler->cuboid_scan->fresh;
    const struct join_match *match = compiler->cuboid_scan->candidate->match;
    const struct model *model = match->coverage->model;
    struct fresh_program *fresh = &compiler->scan->fresh;
    if (!rows->files.len)
        return true;
    if (compiler->scan->has_bitmaps) {
        compiler->refusal = "it cannot add new rows to so many distinct values";
        return false;
    }
    for (size_t i = 0; i < rows->files.len; i++) {
        struct portion portion = portion_of(rows->files.at[i]);
        portion.source = arena_text(lasting, portion.source);
        portion.is_surveyed = i < rows->surveyed;
        PUSH(lasting, fresh->portions, portion);
    }
    const char *key = CONCAT(arena, compiler->table_key, rows->before, rows->after);
    for (size_t n = 0; n < model->relations.len; n++) {
        const struct relation *relation = &model->relations.at[n];
        if (!(match->absorbed & RELATION(n)))
            continue;
        PUSH(lasting, fresh->tables, (size_t)(relation->table->def - match->block->bound->def->tables.at));
        key = CONCAT(arena, key, n ? relation->version : relation->table->def->reading, relation->signature);
    }
    fresh->key = digest_of(lasting, key);
    fresh->before = arena_text(lasting, rows->before);
    fresh->after = arena_text(lasting, rows->after);
    EACH (field, rows->fields)
        if (!add_column(compiler, *field))
            return false;
    return true;
}
