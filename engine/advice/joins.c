#include "engine/advice/joins.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"
#include "engine/duck/quote.h"
#include "engine/plan/match.h"
#include "engine/source/column_words.h"
#include "engine/sql/types.h"

enum { FIRST_ROWS = 100000, FEWEST_ROWS_OF_A_LOOKUP_TO_MODEL = 100000 };

struct learner {
    struct join_finder *finder;
    struct arena *arena;
    const struct block *block;
    bool plainly;
};

static bool repeats(struct join_finder *finder, const char *rows, const char *names) {
    grid found;
    const char *sql = arena_printf(finder->call.arena,
                                   "SELECT 1 FROM (SELECT %s FROM %s) WHERE COLUMNS(*) IS NOT NULL GROUP BY %s "
                                   "HAVING count(*) > 1 LIMIT 1",
                                   names, rows, names);
    return !db_query(finder->call, sql, &found) || found.len;
}

/* Each equality has the lookup's column second. The first rows tell most columns that are no key. */
static bool is_key(struct learner *learner, const struct table *table, exprs equalities) {
    struct join_finder *finder = learner->finder;
    struct arena *arena = learner->arena;
    strings list = {0};
    EACH (equality, equalities)
        if (!texts_contain(list, sql_name(arena, (*equality)->args.at[1]->text)))
            PUSH(arena, list, sql_name(arena, (*equality)->args.at[1]->text));
    texts_sort(list);
    const char *names = text_join(arena, list, ", "), *rows = table_sql_name(arena, table),
               *key = CONCAT(arena, rows, names);
    if (!map_get(&finder->keys, key)) {
        bool is = !repeats(finder, arena_printf(arena, "%s LIMIT %d", rows, FIRST_ROWS), names) &&
                  (files_rows(table->files) <= FIRST_ROWS || !repeats(finder, rows, names));
        map_put(&finder->keys, key, arena_copy(arena, &is, sizeof is));
    }
    return *(bool *)map_get(&finder->keys, key);
}

/* A conversion may fail on a row that the query has filtered out, or make two keys equal. */
static bool is_safe_key(const struct learner *learner, struct expr *outer, const struct expr *own) {
    enum grain grain;
    const struct expr *column = period_subject(outer, &grain);
    if (column->kind != EXPR_COLUMN || (grain && (learner->plainly || !type_is_time_point(column->type))))
        return false;
    const char *type = typing_of(learner->block->bound->typing, learner->arena, outer);
    return text_equal(type, own->type) || (type_is_integer(type) && type_is_integer(own->type));
}

static exprs equalities_of(struct learner *learner, exprs conditions, size_t relation, bits joined) {
    exprs found = {0};
    EACH (condition, conditions) {
        for (size_t side = 0; expr_is(*condition, EXPR_OPERATOR, "=") && side < 2; side++) {
            struct expr *own = (*condition)->args.at[side], *outer = (*condition)->args.at[!side];
            if (own->kind == EXPR_COLUMN && own->relation == relation && is_safe_key(learner, outer, own) &&
                bits_have(joined, expr_find_kind(outer, EXPR_COLUMN)->relation))
                PUSH(learner->arena, found, OPERATOR(learner->arena, "=", outer, own));
        }
    }
    return found;
}

/* The fewest equalities by which the joined relations look input i up; none if they do not. */
static exprs lookup_keys(struct learner *learner, inputs list, exprs conjuncts, size_t i, bits joined) {
    const struct input *input = &list.at[i];
    if (!input->from || !input->table)
        return (exprs){0};
    exprs all = equalities_of(learner, input->left ? input->on : conjuncts, FIRST_INPUT + i, joined);
    if (!all.len || (input->left && all.len != input->on.len) || !is_key(learner, input->table, all))
        return (exprs){0};
    for (size_t last = all.len; !input->left && all.len > 1 && last--;) {
        exprs fewer = {0};
        for (size_t k = 0; k < all.len; k++)
            if (k != last)
                PUSH(learner->arena, fewer, all.at[k]);
        all = is_key(learner, input->table, fewer) ? fewer : all;
    }
    return all;
}

struct star_join {
    size_t fact;
    bits members; /* by their relations' numbers */
    int64_t rows; /* of them all */
    int64_t fact_rows;
};

static struct star_join star_around(struct learner *learner, size_t fact, bits taken) {
    const struct block *block = learner->block;
    int64_t fact_rows = files_rows(block->inputs.at[fact].table->files);
    struct star_join star = {.fact = fact, .rows = fact_rows, .fact_rows = fact_rows};
    bits_add(learner->arena, &star.members, FIRST_INPUT + fact);
    for (bool grew = !block->inputs.at[fact].left; grew;) {
        grew = false;
        for (size_t i = 0; i < block->inputs.len; i++) {
            if (bits_have(star.members, FIRST_INPUT + i) || bits_have(taken, FIRST_INPUT + i) ||
                !lookup_keys(learner, block->inputs, block->conjuncts, i, star.members).len)
                continue;
            bits_add(learner->arena, &star.members, FIRST_INPUT + i);
            star.rows += files_rows(block->inputs.at[i].table->files);
            grew = true;
        }
    }
    return star;
}

/* Of two tables that look each other up, the smaller makes the smaller indexes. It has no members if none is left. */
static struct star_join largest_star(struct learner *learner, bits taken) {
    inputs list = learner->block->inputs;
    struct star_join best = {.rows = -1};
    for (size_t i = 0; i < list.len; i++) {
        if (!list.at[i].from || !list.at[i].table || bits_have(taken, FIRST_INPUT + i))
            continue;
        struct star_join star = star_around(learner, i, taken);
        if (star.rows > best.rows || (star.rows == best.rows && star.fact_rows < best.fact_rows))
            best = star;
    }
    return best;
}

static bool is_in_models(const struct bound_project *bound, const struct table *table, bool as_fact) {
    EACH (entry, bound->models)
        for (size_t n = 0; entry->model && n < entry->model->relations.len; n++)
            if (entry->model->relations.at[n].table == table && !n == as_fact)
                return true;
    return false;
}

static bool has_alias(const struct model *model, const char *alias) {
    EACH (relation, model->relations)
        if (name_equal(relation->alias, alias))
            return true;
    return false;
}

/* A table's first role has its name; another is called after the column that refers to it. */
static const char *alias_for(struct arena *arena, const struct model *model, const struct table *table,
                             const struct expr *outer) {
    const struct expr *column = expr_find_kind(outer, EXPR_COLUMN);
    const struct relation *parent = &model->relations.at[column->relation];
    const char *role = text_join(arena, column_words_of(arena, parent->table, column->text).stem, "_"),
               *longer = CONCAT(arena, parent->alias, "_", table->def->name), *alias = table->def->name;
    if (has_alias(model, alias))
        alias = *role && !has_alias(model, role) ? role : longer;
    for (int number = 2; has_alias(model, alias); number++)
        alias = arena_printf(arena, "%s_%d", longer, number);
    return alias;
}

/* A model that exists gains no other fact table, whose every change would rebuild it; and no column that would take the
 * place of a computed one. */
static bool may_gain(const struct drafts *drafts, const struct draft *draft, const struct table *table) {
    EACH (computed, draft->model->computed)
        if (columns_find(table->columns, computed->name))
            return false;
    return !draft->built || !is_in_models(drafts->real->bound, table, true);
}

static bool add_join(struct learner *learner, struct draft *draft, const struct table *table, exprs keys) {
    struct arena *arena = learner->arena;
    const char *alias = alias_for(arena, draft->model, table, keys.at[0]->args.at[0]);
    strings on = {0};
    EACH (key, keys)
        PUSH(arena, on,
             CONCAT(arena, draft_sql(arena, draft->model, (*key)->args.at[0], true), " = ",
                    sql_name_if_needed(arena, alias), ".", sql_name_if_needed(arena, (*key)->args.at[1]->text)));
    json_t *json = json_in_arena(arena, json_deep_copy(draft->json));
    json_array_append_new(json_member(json, "joins", json_array),
                          json_pack("{ssss*ssss}", "table", table->def->key, "alias",
                                    alias == table->def->name ? NULL : alias, "type", "left", "on",
                                    text_join(arena, on, " AND ")));
    return may_gain(learner->finder->drafts, draft, table) && draft_rebind(learner->finder->drafts, draft, json);
}

/* Adds the star's joins that it lacks, one by one. */
static bool extend(struct learner *learner, struct draft *draft, struct star_join star) {
    if (learner->block->inputs.at[star.fact].left)
        return true;
    for (;;) {
        const struct join_match *match = join_match_make(learner->block, &draft->coverage, star.fact, 0);
        bits joined = {0};
        exprs keys = {0};
        size_t i = 0;
        PUSH(learner->arena, joined, match->absorbed);
        while (i < match->outside.len &&
               !(bits_have(star.members, FIRST_INPUT + i) &&
                 (keys = lookup_keys(learner, match->outside, match->conjuncts, i, joined)).len))
            i++;
        if (!keys.len)
            return true;
        if (!add_join(learner, draft, match->outside.at[i].table, keys))
            return false;
    }
}

static const char *free_name(struct learner *learner, const struct table *fact) {
    struct arena *arena = learner->arena;
    strings words = name_words(arena, fact->def->name);
    const char *base = words.len ? text_join(arena, words, "_") : "model", *name = base;
    for (int number = 2;; number++) {
        bool taken =
            lstat(path_join(arena, learner->finder->folder, name), &(struct stat){0}) == 0 || text_equal(name, "ctl");
        EACH (draft, learner->finder->drafts->list)
            taken |= name_equal((*draft)->name, name);
        if (!taken)
            return name;
        name = arena_printf(arena, "%s_%d", base, number);
    }
}

static void learn_star(struct learner *learner, struct star_join star) {
    struct drafts *drafts = learner->finder->drafts;
    const struct table *fact = learner->block->inputs.at[star.fact].table;
    bool may_add = learner->finder->may_add_models &&
                   (is_in_models(&drafts->bound, fact, true) || !is_in_models(&drafts->bound, fact, false) ||
                    files_rows(fact->files) >= FEWEST_ROWS_OF_A_LOOKUP_TO_MODEL);
    EACH (each, drafts->list) {
        struct draft *draft = *each;
        json_t *before = draft->json;
        if (draft_fact(draft) != fact)
            continue;
        may_add &= draft->model->def->enabled || !draft->model->def->is_auto; /* or it would be made again */
        if (draft->may_join && extend(learner, draft, star))
            return;
        if (draft->json != before)
            draft_rebind(drafts, draft, before);
    }
    json_t *json = json_in_arena(learner->arena, json_pack("{sssb}", "fact", fact->def->key, "auto", true));
    struct draft *added = may_add ? drafts_add(drafts, free_name(learner, fact), json) : NULL;
    if (added)
        extend(learner, added, star);
}

void joins_learn(struct join_finder *finder, const struct block *block, bool plainly) {
    struct learner learner = {.finder = finder, .arena = finder->call.arena, .block = block, .plainly = plainly};
    bits taken = {0};
    for (struct star_join star; (star = largest_star(&learner, taken)).members.len;) {
        bits_unite(learner.arena, &taken, star.members);
        learn_star(&learner, star);
    }
}

/* The column by which the other is segmented, as this model names it; or NULL. */
static const char *shared_time(struct arena *arena, const struct model *model, const struct model *other) {
    const struct expr *time = other->segmenting.time;
    EACH (relation, model->relations)
        if (time && time->kind == EXPR_COLUMN &&
            text_equal(relation->signature, other->relations.at[time->relation].signature))
            return model_count_columns(model, time->text) > 1 ? CONCAT(arena, relation->alias, ".", time->text)
                                                              : time->text;
    return NULL;
}

static json_t *own_segments(struct arena *arena, const struct model *model) {
    const struct relation *fact = model->relations.at;
    EACH (column, fact->table->columns)
        if (type_is_time_point(column->type))
            return json_pack("{ssss}", "column",
                             model_count_columns(model, column->name) > 1
                                 ? CONCAT(arena, fact->alias, ".", column->name)
                                 : column->name,
                             "every", "year");
    return NULL;
}

/* It is segmented and refreshed as another model of its fact table is. */
static void finish_draft(struct drafts *drafts, struct draft *draft) {
    struct arena *arena = drafts->call.arena;
    json_t *json = json_in_arena(arena, json_deep_copy(draft->json)), *segments = NULL;
    EACH (other, drafts->list) {
        if (!(*other)->built || draft_fact(*other) != draft_fact(draft))
            continue;
        const char *time = segments ? NULL : shared_time(arena, draft->model, (*other)->model);
        if (time) {
            segments = json_deep_copy(json_object_get((*other)->json, "segments"));
            json_object_set_new(segments, "column", json_string(time));
            json_object_del(segments, "by");
        }
        if ((*other)->model->def->manual_refresh)
            json_object_set_new(json, "refresh", json_string("manual"));
    }
    if (segments || (segments = own_segments(arena, draft->model)))
        json_object_set_new(json, "segments", segments);
    draft_rebind(drafts, draft, json);
}

void joins_finish(struct join_finder *finder) {
    EACH (draft, finder->drafts->list)
        if (!(*draft)->built)
            finish_draft(finder->drafts, *draft);
}
