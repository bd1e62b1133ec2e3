#include "engine/advice/advice.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/advice/estimate.h"
#include "engine/exec/native/program.h"
#include "engine/sql/guard.h"
#include "meta/document.h"
#include "meta/tidy.h"
#include "meta/usage.h"

#include <math.h>
#include <string.h>

#define SHARE_OF_SOURCE (1.0 / 6)
#define SOURCE_ROWS_A_MS 100000.0 /* for a query that has no measured time */
#define LARGEST_SHARE_OF_ROWS 0.5 /* past which an index saves too little */
enum { LEAST_BUDGET = 16 << 20, MOST_TEMPLATES = 500, SMALL_INDEX_ROWS = 50000 };

/* Queries that differ only in their constants. */
struct demand {
    const char *sql;
    double ms;
    size_t runs, untimed;
};

struct proposal {
    struct index_requirement requirement;
    struct estimate size;
    struct demand demand;
};

struct adviser {
    const struct status_request *request;
    struct arena *arena;
    const struct model_coverage *coverage;
    struct map by_template, used;
    bool has_history;
    VEC(struct demand *) demands;
    VEC(struct proposal) proposals;
    struct estimator estimator;
};

static void add_demand(struct adviser *adviser, const char *sql, double ms) {
    struct tokens tokens = tokenize(adviser->arena, sql);
    const char *key = query_template_of(adviser->arena, &tokens).key;
    struct demand *demand = map_get(&adviser->by_template, key);
    if (!demand) {
        map_put(&adviser->by_template, key,
                demand = arena_copy(adviser->arena, &(struct demand){.sql = sql}, sizeof *demand));
        PUSH(adviser->arena, adviser->demands, demand);
    }
    demand->ms += ms;
    demand->runs++;
    demand->untimed += ms == 0;
}

static void read_saved_queries(struct adviser *adviser, const char *folder) {
    strings names = {0};
    struct error ignored;
    folder_list(adviser->arena, folder, &names, &ignored);
    EACH (name, names) {
        const char *path = path_join(adviser->arena, folder, *name);
        struct buf sql = {.arena = adviser->arena};
        struct stat status;
        if (**name == '.' || lstat(path, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            read_saved_queries(adviser, path);
        else if (S_ISREG(status.st_mode) && text_ends(*name, ".sql") && file_read(path, SQL_SIZE_LIMIT, &sql, &ignored))
            add_demand(adviser, buf_text(&sql), 0);
    }
}

static bool read_demands(struct adviser *adviser) {
    const struct status_request *request = adviser->request;
    query_records history = {0};
    if (!status_all_history(request, &history))
        return false;
    read_saved_queries(adviser, project_folder(request->project));
    adviser->has_history = history.len > 0;
    for (size_t i = history.len; i--;) {
        strings indexes = text_split(adviser->arena, history.at[i].indexes, "\n");
        EACH (index, indexes)
            map_put(&adviser->used, *index, *index);
        if (!history.at[i].error && text_equal(history.at[i].route, "source"))
            add_demand(adviser, history.at[i].sql, (double)history.at[i].microseconds / 1000);
    }
    return true;
}

static bool lists(required_fields list, const char *name) {
    EACH (wanted, list)
        if (text_equal(wanted->name, name))
            return true;
    return false;
}

static bool lists_all(required_fields list, required_fields others) {
    EACH (other, others)
        if (!lists(list, other->name))
            return false;
    return true;
}

static void absorb(struct arena *arena, struct proposal *into, const struct proposal *other) {
    EACH (measure, other->requirement.measures)
        if (!lists(into->requirement.measures, measure->name))
            PUSH(arena, into->requirement.measures, *measure);
    into->demand.ms += other->demand.ms;
    into->demand.runs += other->demand.runs;
}

static int compare_most_dimensions(const void *a, const void *b) {
    size_t x = ((const struct proposal *)a)->requirement.dimensions.len,
           y = ((const struct proposal *)b)->requirement.dimensions.len;
    return (x < y) - (x > y);
}

/* One index serves two requirements if it has the dimensions of both, and is no larger than the lesser or is small
 * anyway. */
static bool merge_proposals(struct adviser *adviser) {
    if (adviser->proposals.len)
        qsort(adviser->proposals.at, adviser->proposals.len, sizeof *adviser->proposals.at, compare_most_dimensions);
    size_t kept = 0;
    EACH (proposal, adviser->proposals) {
        if (!estimate_index(&adviser->estimator, &proposal->requirement, &proposal->size))
            return false;
        proposal->demand.ms += (double)proposal->demand.untimed * proposal->size.source_rows / SOURCE_ROWS_A_MS;
        struct proposal *wider = adviser->proposals.at, *end = wider + kept;
        while (wider < end && !(lists_all(wider->requirement.dimensions, proposal->requirement.dimensions) &&
                                wider->size.rows <= fmax(2 * proposal->size.rows, SMALL_INDEX_ROWS)))
            wider++;
        if (wider == end) {
            if (proposal->size.rows <= LARGEST_SHARE_OF_ROWS * proposal->size.source_rows)
                adviser->proposals.at[kept++] = *proposal;
            continue;
        }
        absorb(adviser->arena, wider, proposal);
        if (!estimate_index(&adviser->estimator, &wider->requirement, &wider->size))
            return false;
    }
    adviser->proposals.len = kept;
    return true;
}

static bool propose(struct adviser *adviser) {
    const struct status_request *request = adviser->request;
    struct error unbound;
    struct db_call call = {
        .db = request->snapshot->bound->binder, .arena = adviser->arena, .cancel = request->cancel, .err = &unbound};
    for (size_t i = 0; i < MIN(adviser->demands.len, MOST_TEMPLATES); i++) {
        index_requirements found =
            requirements_of(call, request->snapshot, adviser->coverage, adviser->demands.at[i]->sql);
        EACH (requirement, found) {
            if (requirement->served_by)
                map_put(&adviser->used, requirement->served_by->full_name, requirement->served_by);
            else
                PUSH(adviser->arena, adviser->proposals,
                     (struct proposal){.requirement = *requirement, .demand = *adviser->demands.at[i]});
        }
    }
    return cancel_allows(request->cancel, request->err) && merge_proposals(adviser);
}

static int compare_best_value(const void *left, const void *right) {
    const struct proposal *a = left, *b = right;
    double x = a->demand.ms / (a->size.bytes + 1), y = b->demand.ms / (b->size.bytes + 1);
    return (x < y) - (x > y);
}

static const char *index_name(struct adviser *adviser, json_t *added, strings dimensions) {
    enum { MOST_NAMED = 3 };
    strings words = {0};
    for (size_t i = dimensions.len - MIN(dimensions.len, MOST_NAMED); i < dimensions.len; i++)
        PUSH(adviser->arena, words,
             strchr(dimensions.at[i], '.') ? strchr(dimensions.at[i], '.') + 1 : dimensions.at[i]);
    char *base = words.len ? arena_printf(adviser->arena, "by_%s", text_join(adviser->arena, words, "_"))
                           : arena_text(adviser->arena, "total");
    for (char *c = base; (c = strpbrk(c, " :/"));)
        *c = '_';
    for (int number = 1;; number++) {
        const char *name = number == 1 ? base : arena_printf(adviser->arena, "%s_%d", base, number);
        bool taken = json_object_get(added, name);
        EACH (index, adviser->coverage->model->indexes)
            taken |= name_equal(index->def->name, name);
        if (!taken)
            return name;
    }
}

static strings note_new(struct arena *arena, required_fields list, json_t *names, json_t *definitions) {
    strings all = {0};
    EACH (wanted, list) {
        PUSH(arena, all, wanted->name);
        bool noted = false;
        for (size_t i = 0; i < json_array_size(names); i++)
            noted |= text_equal(json_string_value(json_array_get(names, i)), wanted->name);
        if (wanted->is_new && names && !noted)
            json_array_append_new(names, json_string(wanted->name));
        if (wanted->sql)
            json_object_set_new(definitions, wanted->name, json_string(wanted->sql));
    }
    return all;
}

static void write_proposal(struct adviser *adviser, const struct proposal *proposal, json_t *advice, bool fits) {
    json_t *passing = json_in_arena(adviser->arena, json_object()), *model = fits ? advice : passing;
    strings dimensions =
        note_new(adviser->arena, proposal->requirement.dimensions, json_member(model, "add_dimensions", json_array),
                 json_member(model, "add_computed", json_object));
    strings measures =
        note_new(adviser->arena, proposal->requirement.measures, NULL, json_member(model, "add_measures", json_object));
    json_t *indexes = json_object_get(advice, fits ? "add_indexes" : "over_budget");
    json_object_set_new(indexes, index_name(adviser, indexes, dimensions),
                        json_pack("{sosososIsIsI}", "dimensions", json_texts(dimensions), "measures",
                                  json_texts(measures), "queries", json_integer((json_int_t)proposal->demand.runs),
                                  "saves_ms", (json_int_t)ceil(proposal->demand.ms), "rows",
                                  (json_int_t)proposal->size.rows, "bytes", (json_int_t)proposal->size.bytes));
}

static double budget_of(const struct adviser *adviser) {
    double source = (double)table_bytes(adviser->coverage->model->relations.at[0].table);
    double given = adviser->request->snapshot->bound->def->settings.advice_budget_mb;
    return given > 0 ? given * (1 << 20) : fmax(source * SHARE_OF_SOURCE, LEAST_BUDGET);
}

json_t *advice_make(const struct status_request *request) {
    struct arena *arena = request->arena;
    const struct model_coverage *coverage = snapshot_coverage(request->snapshot, request->model);
    if (!coverage) {
        error_set(request->err, EINVAL, "%s has no good model.json; see model.error", request->model);
        return NULL;
    }
    struct adviser adviser = {
        .request = request,
        .arena = arena,
        .coverage = coverage,
        .by_template.arena = arena,
        .used.arena = arena,
        .estimator = {
            {.db = request->snapshot->bound->runner, .arena = arena, .cancel = request->cancel, .err = request->err},
            coverage->model,
            {.arena = arena}}};
    if (!read_demands(&adviser) || !propose(&adviser))
        return NULL;
    double budget = budget_of(&adviser), left = budget;
    json_t *advice =
        json_in_arena(arena, json_pack("{sIs{}s[]s{}s{}s[]s{}}", "budget_bytes", (json_int_t)budget, "add_computed",
                                       "add_dimensions", "add_measures", "add_indexes", "drop_indexes", "over_budget"));
    for (size_t i = 0; i < coverage->model->indexes.len; i++) {
        const struct index *index = &coverage->model->indexes.at[i];
        /* With no queries to go by, nothing is known to be unused. A group's indexes come and go together. */
        if (adviser.has_history && (adviser.used.len || adviser.proposals.len) &&
            !map_get(&adviser.used, index->full_name) && text_starts(index->def->path, "indexes") &&
            index->def->enabled)
            json_array_append_new(json_object_get(advice, "drop_indexes"), json_string(index->def->name));
        else
            left -= (double)coverage->indexes[i].bytes;
    }
    if (adviser.proposals.len)
        qsort(adviser.proposals.at, adviser.proposals.len, sizeof *adviser.proposals.at, compare_best_value);
    EACH (proposal, adviser.proposals) {
        write_proposal(&adviser, proposal, advice, proposal->size.bytes <= left);
        left -= proposal->size.bytes <= left ? proposal->size.bytes : 0;
    }
    return advice;
}

bool advice_write(const struct status_request *request, struct buf *out) {
    json_t *advice = advice_make(request);
    if (advice)
        tidy_json(out, advice);
    return advice;
}
