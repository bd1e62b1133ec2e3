#include "engine/project/manifest.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/project/view_reads.h"
#include "engine/source/table.h"
#include "meta/exchange.h"

#include "meta/accounts.h"
#include <string.h>

#define ABSENCE_GRACE_SECONDS 2.0

struct survey {
    struct manifest *manifest;
    const struct source_context *context;
    struct watcher *watcher;
    struct map last_good; /* a definition's file -> its text */
    bool checks_owners;
    unix_ids admins;
    strings rule_tables;
    struct buf seen; /* all that the stamp stands for */
};

const char *definition_recall(struct arena *arena, struct memo_topic project, const char *file) {
    struct map texts = {.arena = arena};
    struct error ignored;
    project.topic = MEMO_DEFINITION;
    return memo_load(project, &texts, &ignored) ? map_get(&texts, file) : NULL;
}

void definition_remember(struct memo_topic project, const struct definition *definition) {
    struct arena *arena = arena_new();
    struct error err;
    project.topic = MEMO_DEFINITION;
    if (!text_equal(definition_recall(arena, project, definition->file), definition->text) &&
        !memo_put(project, definition->file, definition->text, &err))
        log_error(LOG_INFO, &err);
    arena_free(arena);
}

static void bridge_absence(struct manifest *manifest, struct definition *definition, const struct definition *before) {
    double now = clock_seconds(), since = before->absent_since ? before->absent_since : now;
    if (!before->text || now >= since + ABSENCE_GRACE_SECONDS)
        return;
    definition->text = arena_slice(manifest->arena, before->text, before->size);
    definition->size = before->size;
    definition->absent_since = since;
    manifest->forgets_at =
        manifest->forgets_at ? MIN(manifest->forgets_at, since + ABSENCE_GRACE_SECONDS) : since + ABSENCE_GRACE_SECONDS;
}

static bool check_owner(const struct survey *survey, const char *path, struct error *err) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return fail_errno(err, "cannot read %s", path);
    return uid_is_ours(status.st_uid) || ids_contain(survey->admins, status.st_uid) ||
           fail(err, EACCES, "on a shared mount, %s must belong to the mount's owner or an admin", path_name(path));
}

/* The folder counts too: in one's own, anyone could link to a definition of someone else's. */
static bool check_owners(const struct survey *survey, const char *file, const char *path, strings links,
                         struct error *err) {
    struct arena *arena = survey->manifest->arena;
    bool ok = !survey->checks_owners ||
              (check_owner(survey, path, err) &&
               check_owner(survey, path_folder(arena, path_join(arena, survey->context->project_folder, file)), err));
    EACH (link, links)
        ok = ok && (!survey->checks_owners || check_owner(survey, *link, err));
    return ok;
}

static struct definition read_definition(struct survey *survey, const char *file, const struct definition *before) {
    const struct source_context *context = survey->context;
    struct arena *arena = survey->manifest->arena;
    struct definition definition = {.file = file};
    struct buf text = {.arena = arena};
    struct error err;
    strings links = {0};
    watcher_heed(survey->watcher, path_name(file));
    const char *path =
        path_resolve(arena, path_join(arena, context->project_folder, file), context->mountpoint, &links, &err);
    if (path && links.len) {
        watcher_heed(survey->watcher, path_name(path));
        watcher_add(survey->watcher, path_folder(arena, path), false);
    }
    if (path && check_owners(survey, file, path, links, &err) && file_read(path, DEFINITION_SIZE_LIMIT, &text, &err)) {
        definition.text = buf_text(&text);
        definition.size = text.len;
    } else if (err.code != ENOENT && err.code != ENOTDIR) {
        error_in_file(&err, file);
        definition.problem = arena_copy(arena, &err, sizeof err);
    } else if (before) {
        bridge_absence(survey->manifest, &definition, before);
    }
    if (definition.text || definition.problem)
        buf_printf(&survey->seen, "%s\n%s\n", file,
                   definition.text ? text_digest(arena, definition.text, definition.size) : err.message);
    return definition;
}

/* The names in project.json that only DuckDB or iconv can judge. */
static bool check_names(struct arena *arena, const struct project_def *def, struct error *err) {
    bool has_any = !text_equal(def->settings.time_zone, "UTC");
    EACH (table, def->tables)
        has_any |= table->column_types.len || table->csv.encoding;
    if (!has_any)
        return true;
    struct db *db = db_open((struct db_options){.threads = 1, .time_zone = def->settings.time_zone}, err);
    if (!db)
        error_prefix(err, "settings.time_zone");
    bool ok = db && db_confine(db, (strings){0}, err);
    EACH (table, def->tables)
        ok = ok && table_check_def((struct db_call){.db = db, .arena = arena, .err = err}, table);
    db_close(db);
    if (!ok)
        error_in_file(err, "project.json");
    return ok;
}

static bool adopt_def(struct manifest *manifest, const char *text, size_t size, const struct manifest *previous,
                      bool checks, struct error *err) {
    bool is_known = previous && text_equal(previous->def_text, text) && strlen(text) == size;
    struct arena *arena = is_known ? previous->def_arena : arena_new();
    const struct project_def *def =
        is_known ? previous->def : project_def_parse(arena, "project.json", text, size, err);
    if (def && (is_known || !checks || check_names(manifest->arena, def, err))) {
        manifest->def = def;
        manifest->def_text = arena_text(manifest->arena, text);
        arena_keep(manifest->arena, manifest->def_arena = arena);
    }
    if (!is_known)
        arena_free(arena);
    return manifest->def;
}

static void parse_project(struct survey *survey, struct memo_topic project, const struct manifest *previous) {
    struct manifest *manifest = survey->manifest;
    const struct definition *current = &manifest->project;
    const char *good = map_get(&survey->last_good, current->file);
    struct error err = current->problem ? *current->problem : (struct error){0};
    if (current->text && adopt_def(manifest, current->text, current->size, previous, true, &err)) {
        if (!text_equal(good, current->text))
            definition_remember(project, current);
        return;
    }
    manifest->problem = arena_copy(manifest->arena, &err, sizeof err);
    if (good)
        adopt_def(manifest, good, strlen(good), previous, false, &err);
}

static void note_rules(struct survey *survey, const char *text) {
    struct error ignored;
    const struct acl_def *acl =
        text ? acl_def_parse(survey->manifest->arena, text, strlen(text), NULL, &ignored) : NULL;
    if (!acl)
        return;
    survey->admins = acl->admins.ids;
    EACH (rule, acl->rules)
        PUSH(survey->manifest->arena, survey->rule_tables, rule->table);
    survey->manifest->rules_name_groups |= acl->names_groups;
    survey->manifest->has_rules = !acl->open;
}

/* Rules fail closed: a file that has gone is as good as there, for as long as anything remembers it. */
static void read_rules(struct survey *survey, struct memo_topic project, const struct manifest *previous) {
    struct manifest *manifest = survey->manifest;
    struct error err;
    manifest->identity = file_identity(manifest->arena, survey->context->project_folder);
    struct rules_key key = {
        .builders_store = survey->context->store, .project = project.project, .folder = manifest->identity};
    const char *recalled;
    if (!exchange_recall_rules(manifest->arena, key, &recalled, &err))
        manifest->good_acl = "{\"rules\": []}";
    else
        manifest->good_acl = recalled || !previous ? recalled : arena_text(manifest->arena, previous->good_acl);
    note_rules(survey, manifest->good_acl);
    manifest->acl = read_definition(survey, "acl.json", NULL);
    manifest->acl_is_absent = !manifest->acl.text && !manifest->acl.problem;
    if (manifest->acl_is_absent && recalled && !previous) /* it may be known by only its name, or only its folder */
        exchange_remember_rules(key, recalled, &err);
    /* The last manifest may have seen a text that is newer than any that was remembered. */
    if (manifest->acl_is_absent && previous && previous->acl.text &&
        text_equal(previous->good_acl, manifest->good_acl)) {
        manifest->acl.text = arena_slice(manifest->arena, previous->acl.text, manifest->acl.size = previous->acl.size);
        buf_printf(&survey->seen, "absent\n%s\n", text_digest(manifest->arena, manifest->acl.text, manifest->acl.size));
    }
    if (manifest->good_acl && !text_equal(manifest->good_acl, manifest->acl.text))
        buf_printf(&survey->seen, "last good\n%s\n", digest_of(manifest->arena, manifest->good_acl));
    manifest->has_rules |= manifest->acl.text || manifest->acl.problem;
    note_rules(survey, manifest->acl.text);
}

static void know_people(struct arena *arena, strings *known, struct people people) {
    EACH (name, people.names)
        PUSH(arena, *known, *name);
}

/* A rule that names an account is good from when that is added, and stays so once that is removed. */
static void read_accounts(struct survey *survey) {
    struct arena *arena = survey->manifest->arena;
    struct known_names *known = &survey->manifest->accounts;
    const char *path = survey->context->users_file;
    accounts list = {0};
    watcher_add(survey->watcher, path_folder(arena, path), false);
    accounts_load(arena, path, &list, &(struct error){0});
    EACH (account, list) {
        PUSH(arena, known->users, account->name);
        EACH (group, account->groups)
            PUSH(arena, known->groups, *group);
    }
    const char *text = survey->manifest->good_acl;
    const struct acl_def *good = text ? acl_def_parse(arena, text, strlen(text), NULL, &(struct error){0}) : NULL;
    if (good) {
        know_people(arena, &known->users, good->admins);
        EACH (rule, good->rules) {
            know_people(arena, &known->users, rule->users);
            know_people(arena, &known->groups, rule->groups);
        }
    }
    /* Only whether the rules are good depends on them. */
    struct definition *acl = &survey->manifest->acl;
    if (!acl_def_parse(arena, acl->text, acl->size, known, &(struct error){0}))
        buf_add(&survey->seen, "unknown names\n");
}

/* Each folder on the way is watched, since the last ones may not be there yet. */
static struct definition read_view(struct survey *survey, const struct table_def *def,
                                   const struct definition *before) {
    struct arena *arena = survey->manifest->arena;
    if (def->sql)
        return (struct definition){.file = "project.json", .text = def->sql, .size = strlen(def->sql)};
    for (const char *slash = def->path; (slash = strchr(slash + 1, '/'));) {
        const char *folder = path_join(arena, survey->context->project_folder,
                                       arena_slice(arena, def->path, (size_t)(slash - def->path)));
        struct error err;
        if (!path_resolve(arena, folder, survey->context->mountpoint, &(strings){0}, &err))
            break;
        watcher_add(survey->watcher, folder, false);
    }
    return read_definition(survey, def->path, before);
}

static void read_views(struct survey *survey, const struct manifest *previous) {
    struct manifest *manifest = survey->manifest;
    size_t count = manifest->def ? manifest->def->views.len : 0, start = survey->seen.len;
    bool is_known = previous && previous->def == manifest->def;
    manifest->views = NEW_ARRAY(manifest->arena, struct view_file, count);
    for (size_t i = 0; i < count; i++)
        manifest->views[i].text =
            read_view(survey, &manifest->def->views.at[i], is_known ? &previous->views[i].text : NULL);
    manifest->views_stamp = digest_of(manifest->arena, buf_text(&survey->seen) + start);
    if (count)
        views_find_tables(manifest);
}

static void note_table(const struct manifest *manifest, bits *tables, const char *key) {
    const struct table_def *table = manifest->def ? project_def_find_key(manifest->arena, manifest->def, key) : NULL;
    if (table && table->is_view)
        bits_unite(manifest->arena, tables, manifest->views[table - manifest->def->views.at].tables);
    else if (table)
        bits_add(manifest->arena, tables, (size_t)(table - manifest->def->tables.at));
}

static void parse_model(const struct manifest *manifest, struct model_files *model, const char *text, size_t size) {
    const struct model_def *def = model_def_parse(manifest->arena, model->model.file, text, size, &(struct error){0});
    if (!def)
        return;
    model->def = model->def ? model->def : def;
    note_table(manifest, &model->tables, def->fact);
    EACH (join, def->joins)
        note_table(manifest, &model->tables, join->table);
}

static void find_models(struct survey *survey, const struct manifest *previous) {
    const struct source_context *context = survey->context;
    struct arena *arena = survey->manifest->arena;
    strings names = {0};
    struct error ignored;
    folder_list(arena, context->project_folder, &names, &ignored);
    EACH (name, names) {
        const char *folder = path_join(arena, context->project_folder, *name);
        struct stat status;
        if (**name == '.' || lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        watcher_add(survey->watcher, folder, false);
        const struct model_files *before = previous ? manifest_model(previous, *name) : NULL;
        struct model_files model = {.name = *name};
        model.model = read_definition(survey, path_join(arena, *name, "model.json"), before ? &before->model : NULL);
        if (!model.model.text && !model.model.problem)
            continue;
        model.indexes =
            read_definition(survey, path_join(arena, *name, "indexes.json"), before ? &before->indexes : NULL);
        const char *good = map_get(&survey->last_good, model.model.file);
        if (model.model.text)
            parse_model(survey->manifest, &model, model.model.text, model.model.size);
        if (good && !text_equal(good, model.model.text))
            parse_model(survey->manifest, &model, good, strlen(good));
        PUSH(arena, survey->manifest->models, model);
    }
}

static bool survey_folder(struct survey *survey, struct memo_topic project, const struct manifest *previous) {
    struct manifest *manifest = survey->manifest;
    watcher_add(survey->watcher, survey->context->project_folder, false);
    read_rules(survey, project, previous);
    if (manifest->acl.text)
        read_accounts(survey);
    manifest->project = read_definition(survey, "project.json", previous ? &previous->project : NULL);
    if (!manifest->project.text && !manifest->project.problem)
        return false;
    project.topic = MEMO_DEFINITION;
    memo_load(project, &survey->last_good, &(struct error){0});
    parse_project(survey, project, previous);
    read_views(survey, previous);
    EACH (key, survey->rule_tables)
        note_table(manifest, &manifest->rule_tables, *key);
    survey->checks_owners &= manifest->has_rules; /* without rules, a model can reach nothing that a query cannot */
    find_models(survey, previous);
    manifest->stamp = text_digest(manifest->arena, survey->seen.bytes, survey->seen.len);
    return true;
}

struct manifest *manifest_read(struct manifest_reading reading) {
    struct arena *arena = arena_new(), *passing = arena_new();
    struct manifest *manifest = NEW(arena, struct manifest);
    manifest->arena = arena;
    struct survey survey = {.manifest = manifest,
                            .context = reading.context,
                            .watcher = reading.watcher,
                            .last_good.arena = passing,
                            .checks_owners = reading.context->shared,
                            .seen.arena = passing};
    bool is_project = survey_folder(&survey, reading.project, reading.previous);
    arena_free(passing);
    if (!is_project)
        arena_free(arena);
    return is_project ? manifest : NULL;
}

const struct model_files *manifest_model(const struct manifest *manifest, const char *name) {
    EACH (model, manifest->models)
        if (text_equal(model->name, name))
            return model;
    return NULL;
}
