#include "engine/advice/workload.h"

#include "base/text.h"
#include "engine/exec/native/program.h"
#include "engine/query/bound_statement.h"
#include "engine/sql/hints.h"
#include "engine/sql/open_pivot.h"

#include <string.h>

/* A constant may be a grain or an ordinal, so a pattern is studied in a few of its texts. */
enum { MOST_TEXTS_OF_A_PATTERN = 4, LONGEST_LABEL = 60 };

struct workload workload_begin(struct arena *arena) {
    return (struct workload){
        .arena = arena, .by_text.arena = arena, .patterns.arena = arena, .used_indexes.arena = arena};
}

static void note_varying(struct arena *arena, struct pattern *pattern, const char *value) {
    if (!texts_contain(pattern->varying, value))
        PUSH(arena, pattern->varying, value);
}

static struct demand *add_demand(struct workload *workload, struct demand demand, strings constants) {
    struct arena *arena = workload->arena;
    struct pattern *pattern = demand.pattern;
    bool is_studied = demand.file || pattern->demands.len < MOST_TEXTS_OF_A_PATTERN;
    for (size_t i = 0; i < MIN(constants.len, pattern->constants.len); i++) {
        if (text_equal(constants.at[i], pattern->constants.at[i]))
            continue;
        note_varying(arena, pattern, pattern->constants.at[i]);
        if (is_studied)
            note_varying(arena, pattern, constants.at[i]);
    }
    if (!is_studied)
        return pattern->demands.at[0];
    struct demand *added = arena_copy(arena, &demand, sizeof demand);
    PUSH(arena, pattern->demands, added);
    PUSH(arena, workload->list, added);
    return added;
}

static void note_models(struct workload *workload, const struct tokens *tokens) {
    for (size_t i = 1; i + 1 < tokens->list.len; i++) {
        const struct token *dot = &tokens->list.at[i];
        if (!token_is_symbol(dot, '.') || dot[-1].length > strlen("'" MODELS_SCHEMA "'") ||
            !name_equal(token_value(workload->arena, dot - 1), MODELS_SCHEMA))
            continue;
        const char *name = token_value(workload->arena, dot + 1);
        if (name && !names_contain(workload->models_read, name))
            PUSH(workload->arena, workload->models_read, name);
    }
}

static const char *pattern_key(struct arena *arena, bool is_restricted, const char *query_template) {
    return CONCAT(arena, is_restricted ? "-" : "+", digest_of(arena, query_template));
}

static bool is_saved(const struct pattern *pattern) {
    return pattern && pattern->demands.len && pattern->demands.at[0]->file;
}

/* What a restricted reader wrote is never taken for an admin's, not even once an admin has opened its result. */
static struct demand *find_demand(struct workload *workload, struct demand demand) {
    struct arena *arena = workload->arena, *passing = arena_new();
    struct tokens tokens;
    struct demand *found = NULL;
    if (query_tokenize(passing, demand.sql, strlen(demand.sql), &tokens, &(struct error){0}) && tokens.list.len &&
        !hints_read(passing, &tokens).no_index) {
        struct query_template query_template = query_template_of(passing, &tokens);
        strings constants = {0};
        for (size_t i = 0; i < query_template.literals.len; i++)
            PUSH(arena, constants, query_template_literal(arena, &query_template, i));
        if (!demand.file && is_saved(map_get(&workload->patterns, pattern_key(passing, true, query_template.key))))
            demand.is_restricted = true;
        const char *pattern = pattern_key(arena, demand.is_restricted, query_template.key),
                   *text = digest_of(arena, CONCAT(passing, pattern, text_join(passing, constants, "\n")));
        note_models(workload, &tokens);
        if (!(demand.pattern = map_get(&workload->patterns, pattern)))
            map_put(&workload->patterns, pattern,
                    demand.pattern = arena_copy(arena, &(struct pattern){.key = pattern, .constants = constants},
                                                sizeof(struct pattern)));
        if (demand.file || !(found = map_get(&workload->by_text, text)))
            map_put(&workload->by_text, text, found = add_demand(workload, demand, constants));
    }
    arena_free(passing);
    return found;
}

void workload_add_saved(struct workload *workload, struct demand saved, strings varying) {
    struct demand *demand = find_demand(workload, saved);
    for (size_t i = 0; demand && i < varying.len; i++)
        note_varying(workload->arena, demand->pattern, varying.at[i]);
}

static int compare_most_wanted(const void *left, const void *right) {
    const struct demand *a = *(struct demand *const *)left, *b = *(struct demand *const *)right;
    if (!a->file != !b->file)
        return a->file ? -1 : 1;
    if (a->runs != b->runs)
        return a->runs > b->runs ? -1 : 1;
    return a->missed_ms != b->missed_ms ? (a->missed_ms < b->missed_ms) - (a->missed_ms > b->missed_ms)
                                        : strcmp(a->sql, b->sql);
}

static void add_record(struct workload *workload, const struct bound_project *bound,
                       const struct query_record *record) {
    strings indexes = text_split(workload->arena, record->indexes, "\n");
    EACH (index, indexes)
        map_put(&workload->used_indexes, *index, *index);
    struct principal reader = usage_reader(record);
    struct demand asked = {
        .sql = record->sql, .home_model = record->model, .is_restricted = !access_sees_all(bound, &reader)};
    struct demand *demand = record->error || !record->route ? NULL : find_demand(workload, asked);
    if (!demand)
        return;
    demand->runs++;
    demand->last_at = MAX(demand->last_at, record->at);
    if (text_equal(record->route, "index"))
        return;
    demand->misses++;
    demand->missed_ms += (double)record->microseconds / 1000;
}

bool workload_add_history(struct workload *workload, const struct status_request *request) {
    query_records history = {0};
    if (!status_all_history(request, &history))
        return false;
    workload->has_history = history.len > 0;
    for (size_t i = history.len; i--;)
        add_record(workload, request->snapshot->bound, &history.at[i]);
    if (workload->list.len <= MOST_DEMANDS)
        return true;
    qsort(workload->list.at, workload->list.len, sizeof(void *), compare_most_wanted);
    workload->left_out = workload->list.len - MOST_DEMANDS;
    workload->list.len = MOST_DEMANDS;
    return true;
}

/* Whatever its values are, a PIVOT needs the same of an index. */
static const char *with_pivot_closed(struct arena *arena, const struct tokens *tokens) {
    open_columns list = open_pivot_columns(arena, tokens);
    EACH (column, list)
        PUSH(arena, column->values, PIVOT_PLACEHOLDER);
    return list.len ? open_pivot_closed(arena, tokens, list) : NULL;
}

struct query *demand_bind(struct db_call call, const struct bound_project *bound, const struct demand *demand,
                          bool *reads_clock) {
    struct tokens *tokens = NEW(call.arena, struct tokens);
    struct bound_statement statement;
    const char *home = bound_model(bound, demand->home_model) ? demand->home_model : NULL;
    if (!query_tokenize(call.arena, demand->sql, strlen(demand->sql), tokens, call.err) ||
        !query_bind(call, bound, home, tokens, &statement))
        return NULL;
    const char *closed = statement.parsed.pivots ? with_pivot_closed(call.arena, tokens) : NULL;
    if (closed && !query_bind_text(call, bound, home, closed, &statement))
        return NULL;
    if (!statement.parsed.tree) {
        error_set(call.err, ENOTSUP, "%s cannot be matched", statement.parsed.unsupported);
        return NULL;
    }
    if (reads_clock)
        *reads_clock = statement.parsed.mentions.varies;
    parse_pin_inner_names(call, statement.parsed.tree);
    return statement.parsed.tree;
}

const char *demand_label(struct arena *arena, const struct demand *demand) {
    if (demand->file)
        return percent_encode(arena, demand->file, "");
    const char *line = text_join(arena, text_split(arena, demand->sql, " \t\r\n"), " ");
    size_t length = text_clip(line, LONGEST_LABEL);
    char *label = arena_printf(arena, "\"%.*s%s\"", (int)length, line, line[length] ? "..." : "");
    for (char *c = label; *c; c++) /* it goes to an admin's terminal */
        *c = (char)((unsigned char)*c < ' ' ? '?' : *c);
    return label;
}
