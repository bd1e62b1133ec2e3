/* All that is wrong or doubtful in a project, in the order in which it is told. */
#include "engine/api/control.h"

#include "base/text.h"
#include "engine/api/internal.h"
#include "engine/status/status.h"

/* Whether there is one. */
static bool add_problem(struct arena *arena, struct findings *findings, const struct error *problem) {
    if (problem)
        PUSH(arena, findings->list, (struct finding){.problem = arena_copy(arena, problem, sizeof *problem)});
    return problem != NULL;
}

/* Takes the text out of the buffer. */
static void add_notes(struct findings *findings, struct buf *notes) {
    if (notes->len)
        PUSH(notes->arena, findings->list, (struct finding){.notes = notes->bytes});
    *notes = (struct buf){.arena = notes->arena};
}

static void check_models(const struct bound_project *bound, const char *only, struct findings *findings,
                         struct buf *notes) {
    EACH (entry, bound->models) {
        if (only && !text_equal(entry->name, only))
            continue;
        findings->model_count++;
        if (entry->model_problem && !text_equal(entry->model_problem->file, "project.json")) /* that is told already */
            add_problem(notes->arena, findings, entry->model_problem);
        add_problem(notes->arena, findings, entry->indexes_problem);
        if (entry->model && !entry->model_problem)
            notes_of_joins(bound, entry->model, notes);
    }
}

struct findings control_check(const struct session *session, const char *model, struct arena *arena) {
    struct findings findings = {0};
    struct buf notes = {.arena = arena};
    struct error err;
    struct snapshot *snapshot = session_admin_snapshot(session, "checking", ALL_TABLES, NULL, &err);
    if (!snapshot) {
        add_problem(arena, &findings, &err);
        return findings;
    }
    const struct bound_project *bound = snapshot->bound;
    findings.table_count = bound->def->tables.len;
    findings.tables_are_sound = !add_problem(arena, &findings, bound->manifest->problem);
    for (size_t i = 0; i < bound->def->tables.len; i++)
        findings.tables_are_sound &= !add_problem(arena, &findings, bound->tables[i]->problem);
    for (size_t i = 0; i < bound->def->views.len; i++)
        add_problem(arena, &findings, bound->views[i].problem);
    notes_of_project(bound, &notes);
    add_notes(&findings, &notes);

    add_problem(arena, &findings, bound->rules.problem);
    notes_of_acl(bound, &notes);
    notes_of_exposure(session->project, bound, &notes);
    add_notes(&findings, &notes);

    notes_of_gains(bound, &notes);
    check_models(bound, model, &findings, &notes);
    add_notes(&findings, &notes);
    snapshot_release(snapshot);
    return findings;
}
