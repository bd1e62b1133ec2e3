#include "engine/project/look.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/source/table.h"
#include "meta/document.h"
#include "meta/exchange.h"

#include <string.h>

#define ABSENCE_GRACE_SECONDS 2.0

struct looker {
    struct look *look;
    const struct listing_context *context;
    bool checks_owners;
    unix_ids admins;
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

static void bridge_absence(struct look *look, struct definition *definition, const struct definition *before) {
    double now = clock_seconds(), since = before->absent_since ? before->absent_since : now;
    if (!before->text || now >= since + ABSENCE_GRACE_SECONDS)
        return;
    definition->text = arena_slice(look->arena, before->text, before->size);
    definition->size = before->size;
    definition->absent_since = since;
    look->forgets_at =
        look->forgets_at ? MIN(look->forgets_at, since + ABSENCE_GRACE_SECONDS) : since + ABSENCE_GRACE_SECONDS;
}

static bool check_owner(const struct looker *looker, const char *path, struct error *err) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return fail_errno(err, "cannot read %s", path);
    return uid_is_ours(status.st_uid) || ids_contain(looker->admins, status.st_uid) ||
           fail(err, EACCES, "on a shared mount, %s must belong to the mount's owner or an admin", path_name(path));
}

/* The folder counts too: in one's own, anyone could link to a definition of someone else's. */
static bool check_owners(const struct looker *looker, const char *file, const char *path, strings links,
                         struct error *err) {
    struct arena *arena = looker->look->arena;
    bool ok = !looker->checks_owners ||
              (check_owner(looker, path, err) &&
               check_owner(looker, path_folder(arena, path_join(arena, looker->context->project_folder, file)), err));
    EACH (link, links)
        ok = ok && (!looker->checks_owners || check_owner(looker, *link, err));
    return ok;
}

static struct definition read_definition(struct looker *looker, const char *file, const struct definition *before) {
    const struct listing_context *context = looker->context;
    struct arena *arena = looker->look->arena;
    struct definition definition = {.file = file};
    struct buf text = {.arena = arena};
    struct error err;
    strings links = {0};
    const char *path =
        path_resolve(arena, path_join(arena, context->project_folder, file), context->mountpoint, &links, &err);
    if (path && links.len)
        context->watch(context->watcher, path_folder(arena, path), false);
    if (path && check_owners(looker, file, path, links, &err) && file_read(path, DEFINITION_SIZE_LIMIT, &text, &err)) {
        definition.text = buf_text(&text);
        definition.size = text.len;
    } else if (err.code != ENOENT && err.code != ENOTDIR) {
        error_in_file(&err, file);
        definition.problem = arena_copy(arena, &err, sizeof err);
    } else if (before) {
        bridge_absence(looker->look, &definition, before);
    }
    if (definition.text || definition.problem)
        buf_printf(&looker->seen, "%s\n%s\n", file,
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

static void parse_project(struct look *look, struct memo_topic project, const struct look *previous) {
    const struct definition *current = &look->project;
    struct error err = current->problem ? *current->problem : (struct error){0};
    const struct project_def *def =
        current->text ? project_def_parse(look->arena, current->file, current->text, current->size, &err) : NULL;
    if (def && previous && !previous->problem && text_equal(previous->project.text, current->text)) {
        look->def = def;
    } else if (def && check_names(look->arena, def, &err)) {
        look->def = def;
        definition_remember(project, current);
    } else {
        look->problem = arena_copy(look->arena, &err, sizeof err);
        const char *good = definition_recall(look->arena, project, current->file);
        look->def = good ? project_def_parse(look->arena, current->file, good, strlen(good), &err) : NULL;
    }
}

static void note_rules(struct looker *looker, const char *text) {
    struct error ignored;
    const struct acl_def *acl = text ? acl_def_parse(looker->look->arena, text, strlen(text), true, &ignored) : NULL;
    if (!acl)
        return;
    looker->admins = acl->admins;
    looker->look->rules_name_groups |= acl->names_groups;
    looker->look->has_rules = !acl->open;
}

/* Rules fail closed: a file that has gone is as good as there, for as long as anything remembers it. */
static void read_rules(struct looker *looker, struct memo_topic project, const struct look *previous) {
    struct look *look = looker->look;
    struct error err;
    look->identity = file_identity(look->arena, looker->context->project_folder);
    struct rules_key key = {looker->context->store, project.project, look->identity};
    const char *recalled;
    if (!exchange_recall_rules(look->arena, key, &recalled, &err))
        look->good_acl = "{\"rules\": []}";
    else
        look->good_acl = recalled || !previous ? recalled : arena_text(look->arena, previous->good_acl);
    note_rules(looker, look->good_acl);
    look->acl = read_definition(looker, "acl.json", NULL);
    look->acl_is_absent = !look->acl.text && !look->acl.problem;
    if (look->acl_is_absent && recalled && !previous) /* it may be known by only its name, or only its folder */
        exchange_remember_rules(key, recalled, &err);
    /* The last look may have seen a text that is newer than any that was remembered. */
    if (look->acl_is_absent && previous && previous->acl.text && text_equal(previous->good_acl, look->good_acl)) {
        look->acl.text = arena_slice(look->arena, previous->acl.text, look->acl.size = previous->acl.size);
        buf_printf(&looker->seen, "absent\n%s\n", text_digest(look->arena, look->acl.text, look->acl.size));
    }
    if (look->good_acl && !text_equal(look->good_acl, look->acl.text))
        buf_printf(&looker->seen, "last good\n%s\n", digest_of(look->arena, look->good_acl));
    look->has_rules |= look->acl.text || look->acl.problem;
    note_rules(looker, look->acl.text);
}

static void find_models(struct looker *looker, const struct look *previous) {
    const struct listing_context *context = looker->context;
    struct arena *arena = looker->look->arena;
    strings names = {0};
    struct error ignored;
    folder_list(arena, context->project_folder, &names, &ignored);
    EACH (name, names) {
        const char *folder = path_join(arena, context->project_folder, *name);
        struct stat status;
        if (**name == '.' || lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        context->watch(context->watcher, folder, false);
        const struct model_look *before = previous ? look_model(previous, *name) : NULL;
        struct model_look model = {.name = *name};
        model.model = read_definition(looker, path_join(arena, *name, "model.json"), before ? &before->model : NULL);
        if (!model.model.text && !model.model.problem)
            continue;
        model.indexes =
            read_definition(looker, path_join(arena, *name, "indexes.json"), before ? &before->indexes : NULL);
        PUSH(arena, looker->look->models, model);
    }
}

static void list_tables(struct looker *looker) {
    struct look *look = looker->look;
    struct listing *listings = NEW_ARRAY(look->arena, struct listing, look->def->tables.len);
    for (size_t i = 0; i < look->def->tables.len; i++) {
        listings[i] = listing_make(look->arena, &look->def->tables.at[i], looker->context);
        buf_printf(&looker->seen, "%s\n%s\n", look->def->tables.at[i].path,
                   listings[i].problem ? listings[i].problem->message : "");
        EACH (file, listings[i].files)
            buf_printf(&looker->seen, "%s\n%s\n", file->name, file->fingerprint);
        EACH (file, listings[i].empty_files)
            buf_printf(&looker->seen, "%s\n%s\n", file->name, file->fingerprint);
        EACH (note, listings[i].notes)
            buf_printf(&looker->seen, "%s\n", *note);
    }
    look->listings = listings;
}

struct look *look_take(const struct listing_context *context, struct memo_topic project, const struct look *previous) {
    struct arena *arena = arena_new();
    struct look *look = NEW(arena, struct look);
    *look = (struct look){.references = 1, .arena = arena};
    struct looker looker = {look, context, .checks_owners = context->shared};
    context->watch(context->watcher, context->project_folder, false);
    read_rules(&looker, project, previous);
    look->project = read_definition(&looker, "project.json", previous ? &previous->project : NULL);
    if (!look->project.text && !look->project.problem) {
        buf_free(&looker.seen);
        arena_free(arena);
        return NULL;
    }
    parse_project(look, project, previous);
    if (look->def)
        list_tables(&looker);
    look->data_stamp = text_digest(arena, looker.seen.bytes, looker.seen.len);
    looker.checks_owners &= look->has_rules; /* without rules, a model can reach nothing that a query cannot */
    find_models(&looker, previous);
    look->stamp = text_digest(arena, looker.seen.bytes, looker.seen.len);
    buf_free(&looker.seen);
    return look;
}

struct look *look_retain(struct look *look) {
    look->references++;
    return look;
}

void look_release(struct look *look) {
    if (look && --look->references == 0)
        arena_free(look->arena);
}

const struct model_look *look_model(const struct look *look, const char *name) {
    EACH (model, look->models)
        if (text_equal(model->name, name))
            return model;
    return NULL;
}
