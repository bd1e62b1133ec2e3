/* cuboidfs tune: what may change, and the account of what did. */
#include "engine/advice/advice.h"

#include "base/document.h"
#include "base/text.h"
#include "engine/advice/study.h"

#include <math.h>
#include <sys/stat.h>

#define MEGABYTE ((double)(1 << 20))
#define WHOLLY_COUNTED_BYTES (1024 * MEGABYTE)
#define LEAST_BUDGET (MEGABYTE / 16) /* even an empty Parquet file takes some */
#define SHARE_OF_THE_REST (1.0 / 6)
enum { MOST_USERS_NAMED = 12 };

static double budget_of(const struct bound_project *bound) {
    double source = 0;
    for (size_t i = 0; i < bound->def->tables.len; i++)
        source += (double)table_bytes(bound->tables[i]);
    if (bound->def->settings.tune_budget_mb > 0)
        return bound->def->settings.tune_budget_mb * MEGABYTE;
    return fmax(fmin(source, WHOLLY_COUNTED_BYTES), LEAST_BUDGET) +
           SHARE_OF_THE_REST * fmax(source - WHOLLY_COUNTED_BYTES, 0);
}

static bool is_a_link(const struct status_request *request, const struct draft *draft, const char *file) {
    struct stat status;
    const char *path = CONCAT(request->arena, project_folder(request->project), "/", draft->name, "/", file);
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

/* A model gains indexes unless:
 *  (1) it answers as it was built, and so would give an older answer than the source;
 *  (2) its file is a link, whose target others may share.
 * A marked one gains fields too, unless:
 *  (3) a query reads it as a table, whose columns would change;
 *  (4) a person's index in it lists no measures, and would grow with each.
 * And it gains joins, unless:
 *  (5) a person's index in it would be built anew for that;
 *  (6) it has a filter or a join that repeats rows, so that other queries need another model anyway.
 * Gives the bytes of the marked indexes that must stay. */
static double permit_changes(const struct status_request *request, const struct workload *workload,
                             struct draft *draft) {
    const struct model *model = draft->model;
    bool is_all_marked = true, would_grow = false;
    double bytes = 0;
    draft->may_index = (!request->model || text_equal(request->model, draft->name)) && model->def->enabled &&
                       !model->def->serves_built &&                /* (1) */
                       !is_a_link(request, draft, "indexes.json"); /* (2) */
    EACH (index, model->indexes) {
        bool may_change = index->def->is_auto && index->def->enabled;
        is_all_marked &= may_change;
        would_grow |= index->def->all_measures && !may_change;
        if (index->def->is_auto && !(draft->may_index && may_change))
            bytes += (double)draft->built->indexes[index - model->indexes.at].bytes;
    }
    draft->may_define = draft->may_index && model->def->is_auto && !is_a_link(request, draft, "model.json") && /* (2) */
                        !names_contain(workload->models_read, draft->name) &&                                  /* (3) */
                        !would_grow;                                                                           /* (4) */
    draft->may_join = draft->may_define && is_all_marked &&                                                    /* (5) */
                      !model->filter && !draft->repeats;                                                       /* (6) */
    return bytes;
}

static bool has_no_mistake(const struct bound_project *bound, struct error *err) {
    const struct error *problem = bound->manifest->problem;
    for (size_t i = 0; !problem && i < bound->def->tables.len; i++)
        problem = bound->tables[i]->problem;
    EACH (entry, bound->models) {
        problem = problem ? problem : entry->model_problem;
        problem = problem ? problem : entry->indexes_problem;
    }
    if (problem)
        *err = *problem;
    return !problem;
}

static const char *size_text(struct arena *arena, double bytes) {
    return bytes < MEGABYTE ? arena_printf(arena, "%.0f kB", ceil(bytes / 1024))
                            : arena_printf(arena, "%.1f MB", bytes / MEGABYTE);
}

static void tell_list(struct buf *out, const char *heading, json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++)
        buf_printf(out, "%s%s", i ? ", " : heading, json_string_value(json_array_get(list, i)));
}

static void tell_definitions(struct buf *out, const char *what, json_t *definitions) {
    const char *name;
    json_t *sql;
    json_object_foreach (definitions, name, sql)
        buf_printf(out, "  + %s %s = %s\n", what, name, json_string_value(sql));
}

static void tell_index(const struct study *study, const struct draft *draft, const struct named_proposal *index,
                       struct buf *out) {
    demands users = study_users(study, draft->name, index->name);
    buf_printf(out, "  %c index %s, about %.0f rows and %s", index->proposal->index ? '~' : '+', index->name,
               index->proposal->rows, size_text(out->arena, index->proposal->bytes));
    tell_list(out, "\n      by ", json_object_get(index->json, "dimensions"));
    tell_list(out, "\n      of ", json_object_get(index->json, "measures"));
    for (size_t i = 0; i < MIN(users.len, MOST_USERS_NAMED); i++)
        buf_printf(out, "%s%s", i ? ", " : "\n      for ", demand_label(out->arena, users.at[i]));
    if (users.len > MOST_USERS_NAMED)
        buf_printf(out, " and %zu more", users.len - MOST_USERS_NAMED);
    buf_byte(out, '\n');
}

static void tell_revision(const struct study *study, const struct revision *revision, struct buf *account) {
    const struct additions *additions = &revision->additions;
    const struct draft *draft = additions->draft;
    struct buf out = {.arena = account->arena};
    for (size_t i = 0; i < json_array_size(additions->joins); i++)
        buf_printf(&out, "  + join %s\n",
                   json_string_value(json_object_get(json_array_get(additions->joins, i), "on")));
    tell_definitions(&out, "computed", additions->computed);
    tell_list(&out, "  + dimensions ", additions->dimensions);
    buf_add(&out, json_array_size(additions->dimensions) ? "\n" : "");
    tell_definitions(&out, "measure", additions->measures);
    EACH (index, additions->indexes)
        if (!index->proposal->is_unchanged)
            tell_index(study, draft, index, &out);
    EACH (existing, study->selection.existing)
        if ((*existing)->draft == draft &&
            !json_object_get(json_object_get(revision->indexes, "indexes"), (*existing)->index->def->name))
            buf_printf(&out, "  - index %s\n", (*existing)->index->def->name);
    if (out.len)
        buf_printf(account, "%s%s\n%s", draft->name, draft->built ? "" : " (a new model)", out.bytes);
}

static bool lacked_room(const struct selection *selection, const struct demand *demand) {
    for (size_t i = 0; i < selection->needs.len; i++)
        if (selection->needs.at[i].demand == demand && !selection->states[i].server && selection->states[i].own_ms > 0)
            return true;
    return false;
}

static bool has_no_fast_form(const struct selection *selection, const struct demand *demand) {
    for (size_t i = 0; i < selection->needs.len; i++)
        if (selection->needs.at[i].demand == demand && !selection->states[i].server)
            return true;
    return false;
}

static void tell_misses(const struct study *study, double bytes, double budget, struct buf *account) {
    struct arena *arena = account->arena;
    size_t hits = 0, asked = 0;
    EACH (verdict, study->verdicts) {
        const char *reason = verdict->reason;
        if (!verdict->reads_tables && !(reason && verdict->demand->file))
            continue;
        asked++;
        hits += !reason;
        if (reason && lacked_room(&study->selection, verdict->demand))
            reason = "its index does not fit in tune_budget_mb";
        else if (reason && has_no_fast_form(&study->selection, verdict->demand))
            reason = "an index for it would be about as slow as the source";
        if (reason)
            buf_printf(account, "%s %s: %s\n",
                       verdict->route ? "Still misses:" : "Passed over: ", demand_label(arena, verdict->demand),
                       percent_encode(arena, reason, ""));
    }
    if (study->workload->left_out)
        buf_printf(account, "Passed over:  %zu more queries, past the limit of %d\n", study->workload->left_out,
                   MOST_DEMANDS);
    buf_printf(account, "Indexes answer %zu of %zu queries, once built. The marked ones take about %s of %s.\n", hits,
               asked, size_text(arena, bytes), size_text(arena, budget));
}

bool tune(const struct status_request *request, const struct workload *workload, struct tuning *tuning) {
    struct study study;
    double budget = budget_of(request->snapshot->bound), fixed = 0;
    tuning->account = (struct buf){.arena = request->arena};
    if (!has_no_mistake(request->snapshot->bound, request->err) || !study_open(&study, request, workload, true))
        return false;
    EACH (draft, study.drafts.list)
        fixed += permit_changes(request, workload, *draft);
    study.selection.budget = budget - fixed;
    if (!study_find_needs(&study) || !study_choose(&study))
        return false;
    EACH (revision, study.revisions) {
        tell_revision(&study, revision, &tuning->account);
        definitions_list(request, revision->additions.draft, revision->model, revision->indexes, &tuning->files);
    }
    tuning->has_changes = tuning->account.len > 0;
    tell_misses(&study, fixed + selection_bytes(&study.selection), budget, &tuning->account);
    if (tuning->is_dry_run || !tuning->has_changes)
        return true;
    if (!definitions_are_current(request))
        return false;
    EACH (revision, study.revisions)
        if (!definitions_save(request, revision->additions.draft, revision->model, revision->indexes))
            return false;
    return true;
}
