#include "engine/advice/proof.h"

#include "base/text.h"

/* One slice, one batch, and one cuboid for each index. */
static const struct model_coverage *imagine_coverage(struct arena *arena, struct imagined_model imagined) {
    const struct model *model = imagined.model;
    source_files files = model->relations.at[0].table->files;
    struct model_coverage *coverage = NEW(arena, struct model_coverage);
    struct slice_record slice = {.rows = files_rows(files), .file_key = "", .segment = "all"};
    struct batch batch = {.record =
                              arena_copy(arena, &(struct batch_record){.segment = "all"}, sizeof(struct batch_record)),
                          .known = model_all_relations(model),
                          .multiplied = imagined.repeats,
                          .comparable = true,
                          .current = true};
    *coverage = (struct model_coverage){.model = model,
                                        .indexes = NEW_ARRAY(arena, struct index_coverage, model->indexes.len + 1)};
    if (!files.len)
        return coverage;
    PUSH(arena, coverage->slices,
         (struct slice){.record = arena_copy(arena, &slice, sizeof slice), .file = files.at[0]});
    PUSH(arena, batch.slices, 0);
    PUSH(arena, coverage->batches, batch);
    for (size_t i = 0; i < model->indexes.len; i++) {
        struct cuboid_record record = {.rows = (int64_t)imagined.index_rows[i]};
        struct cuboid cuboid = {.record = arena_copy(arena, &record, sizeof record),
                                .batch = coverage->batches.at,
                                .joins = model->indexes.at[i].joins};
        PUSH(arena, cuboid.paths, "unbuilt");
        PUSH(arena, coverage->indexes[i].cuboids, arena_copy(arena, &cuboid, sizeof cuboid));
    }
    return coverage;
}

const struct snapshot *snapshot_imagine(struct arena *arena, const struct snapshot *real, imagined_models list) {
    struct snapshot *snapshot = arena_copy(arena, real, sizeof *real);
    struct bound_project *bound = arena_copy(arena, real->bound, sizeof *bound);
    snapshot->bound = bound;
    snapshot->coverages = NEW_ARRAY(arena, const struct model_coverage *, list.len + 1);
    bound->models = (model_entries){0};
    EACH (imagined, list) {
        snapshot->coverages[bound->models.len] = imagine_coverage(arena, *imagined);
        PUSH(arena, bound->models, (struct model_entry){.name = imagined->model->name, .model = imagined->model});
    }
    return snapshot;
}

/* An index that would answer but for its state says the most; one that lacks a dimension, the least. */
static int rank_of(enum refusal_code code) {
    static const enum refusal_code order[] = {REFUSED_UNBUILT,    REFUSED_LOOKUP_CHANGED, REFUSED_JOIN_REPEATS,
                                              REFUSED_SLOWER,     REFUSED_UNMERGEABLE,    REFUSED_FORM,
                                              REFUSED_NEEDS_ROWS, REFUSED_MEASURE,        REFUSED_DIMENSION};
    int rank = 0;
    while (rank < (int)COUNT_OF(order) && order[rank] != code)
        rank++;
    return rank;
}

static bool is_of_a_scanned_table(const struct snapshot *snapshot, const struct plan *plan, const char *index) {
    EACH (entry, snapshot->bound->models)
        for (size_t i = 0; entry->model && i < entry->model->indexes.len; i++)
            if (text_equal(entry->model->indexes.at[i].full_name, index))
                return entry->model->relations.at[0].table == plan->missed;
    return false;
}

static const char *reason_of(struct arena *arena, const struct snapshot *snapshot, const struct plan *plan) {
    const struct rejection *best = NULL;
    EACH (rejection, plan->rejected)
        if (rejection->reason.code != REFUSED_OUTRANKED &&
            (!best || rank_of(rejection->reason.code) < rank_of(best->reason.code)) &&
            (!plan->missed || is_of_a_scanned_table(snapshot, plan, rejection->index)))
            best = rejection;
    if (plan->route == ROUTE_MIXED && !plan->missed)
        return "the source supplies what is not built yet, or the edges of its range of time";
    if (best)
        return arena_printf(arena, "%s: %s", best->index, best->reason.text);
    return arena_printf(arena, "no index has %s as its fact table",
                        (plan->missed ? plan->missed : plan->scanned.at[0].table)->def->key);
}

struct verdict demand_plan(struct db_call call, const struct snapshot *real, const struct snapshot *planned,
                           const struct demand *demand) {
    struct verdict verdict = {.demand = demand};
    struct arena *arena = call.arena;
    struct error err;
    call.arena = arena_new();
    call.err = &err;
    struct query *statement = demand_bind(call, real->bound, demand, NULL);
    if (statement) {
        struct plan plan = plan_statement(
            (struct plan_request){.call = call, .snapshot = planned, .home_model = demand->home_model}, statement);
        verdict.route = plan.route;
        verdict.reads_tables = plan.indexes.len || plan.scanned.len;
        verdict.indexes = plan_summarize(arena, &plan).indexes;
        verdict.reason = plan.route != ROUTE_INDEX && verdict.reads_tables ? reason_of(arena, planned, &plan) : NULL;
    } else {
        verdict.reason = arena_text(arena, err.message);
        verdict.reads_tables = err.code == ENOTSUP;
        verdict.route = verdict.reads_tables ? ROUTE_SOURCE : ROUTE_NONE;
    }
    arena_free(call.arena);
    return verdict;
}
