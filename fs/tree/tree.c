#include "fs/tree/tree.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "fs/tree/result_names.h"

#include <string.h>

/* A name that a kind of folder always has. */
struct fixture {
    const char *name;
    enum virtual_kind kind;
    enum report report;
    const char *yields_to; /* a saved query that keeps the name for its result, or NULL */
    bool needs_rules;      /* to be listed */
    bool needs_remote_tables, needs_streams, needs_nodes; /* to exist */
};

static const struct fixture in_project[] = {
    {.name = "project.error", .kind = VIRTUAL_REPORT, .report = REPORT_PROJECT_PROBLEMS},
    {.name = "acl.error", .kind = VIRTUAL_REPORT, .report = REPORT_RULES_PROBLEMS, .needs_rules = true},
    {.name = "history.csv", .kind = VIRTUAL_REPORT, .report = REPORT_HISTORY},
    {.name = "tables.csv", .kind = VIRTUAL_REPORT, .report = REPORT_TABLES, .yields_to = "tables.sql"},
    {.name = "files.csv", .kind = VIRTUAL_REPORT, .report = REPORT_FILES, .yields_to = "files.sql"},
    {.name = "cache.csv",
     .kind = VIRTUAL_REPORT,
     .report = REPORT_CACHE,
     .yields_to = "cache.sql",
     .needs_remote_tables = true},
    {.name = "streams.csv",
     .kind = VIRTUAL_REPORT,
     .report = REPORT_STREAMS,
     .yields_to = "streams.sql",
     .needs_streams = true},
    {.name = "nodes.csv",
     .kind = VIRTUAL_REPORT,
     .report = REPORT_NODES,
     .yields_to = "nodes.sql",
     .needs_nodes = true},
    {.name = "misses.csv", .kind = VIRTUAL_REPORT, .report = REPORT_MISSES, .yields_to = "misses.sql"},
    {.name = "ctl", .kind = VIRTUAL_CTL},
    {0},
};
static const struct fixture in_model[] = {
    {.name = "model.error", .kind = VIRTUAL_REPORT, .report = REPORT_MODEL_PROBLEMS},
    {.name = "indexes.error", .kind = VIRTUAL_REPORT, .report = REPORT_INDEXES_PROBLEMS},
    {.name = "ctl", .kind = VIRTUAL_CTL},
    {.name = "status", .kind = VIRTUAL_FOLDER},
    {.name = "cube", .kind = VIRTUAL_FOLDER},
    {0},
};
static const struct fixture in_status[] = {
    {.name = "segments.csv", .kind = VIRTUAL_REPORT, .report = REPORT_SEGMENTS},
    {.name = "indexes.csv", .kind = VIRTUAL_REPORT, .report = REPORT_INDEXES},
    {.name = "jobs.csv", .kind = VIRTUAL_REPORT, .report = REPORT_JOBS},
    {.name = "advice.json", .kind = VIRTUAL_REPORT, .report = REPORT_ADVICE},
    {.name = "report.html", .kind = VIRTUAL_REPORT, .report = REPORT_PAGE},
    {.name = "sources.csv", .kind = VIRTUAL_REPORT, .report = REPORT_SOURCES},
    {0},
};
static const struct fixture elsewhere[] = {{0}};

/* Where in a project a folder lies. */
struct place {
    struct tree_folder folder;
    const struct outline *outline;
    const char *model; /* or NULL */
    const struct fixture *fixtures;
    const char *cube_path; /* under cube/: "" for that folder itself; else NULL */
};

/* False outside a project. */
static bool find_place(struct tree_folder folder, struct place *place) {
    strings parts = text_split(folder.arena, folder.path ? folder.path : "", "/");
    *place = (struct place){.folder = folder, .fixtures = parts.len == 1 ? in_project : elsewhere};
    if (!parts.len || parts.at[0][0] == '.' ||
        !(place->outline = outline_take(folder.tree->engine, folder.arena, parts.at[0])))
        return false;
    if (parts.len == 1 || !outline_has_model(place->outline, parts.at[1]))
        return true;
    place->model = parts.at[1];
    if (parts.len == 2)
        place->fixtures = in_model;
    else if (!folder.is_real && text_equal(parts.at[2], "status"))
        place->fixtures = in_status;
    else if (!folder.is_real && text_equal(parts.at[2], "cube"))
        place->cube_path = text_join(folder.arena, (strings){.at = parts.at + 3, .len = parts.len - 3}, "/");
    return true;
}

static bool has_file(struct tree_folder folder, const char *name) {
    struct stat status;
    return name && backing_stat(&folder.tree->backing, path_join(folder.arena, folder.path, name), &status) == 0 &&
           S_ISREG(status.st_mode);
}

static bool is_present(const struct place *place, const struct fixture *fixture) {
    return (!fixture->needs_remote_tables || place->outline->has_remote_tables) &&
           (!fixture->needs_streams || place->outline->has_streams) &&
           (!fixture->needs_nodes || place->outline->has_nodes) && !has_file(place->folder, fixture->yields_to);
}

static bool find_fixture(const struct place *place, const char *name, struct virtual_file *found) {
    for (const struct fixture *fixture = place->fixtures; fixture->name; fixture++) {
        if (text_equal(fixture->name, name) && is_present(place, fixture)) {
            found->kind = fixture->kind;
            found->report = fixture->report;
            found->stem = fixture->name;
            found->yields_its_name = fixture->yields_to != NULL;
            return true;
        }
    }
    return false;
}

static bool find_in_cube(const struct place *place, const char *name, struct virtual_file *found) {
    found->kind = VIRTUAL_FOLDER;
    if (outline_is_cube_filter(place->outline, place->model, name))
        return true;
    found->kind = VIRTUAL_CUBE;
    found->stem = output_stem(place->folder.arena, name, &found->output);
    if (!found->stem || !outline_is_cube_grouping(place->outline, place->model, found->stem))
        return false;
    found->cube_path = arena_printf(place->folder.arena, "%s/%s", place->cube_path, found->stem);
    return true;
}

/* A query's name and a value may both hold an @. */
static bool find_values(struct tree_folder folder, const char *stem, struct virtual_file *found) {
    for (const char *at = stem; (at = strchr(at + 1, '@'));) {
        const char *sql_name = sql_name_for(folder.arena, arena_slice(folder.arena, stem, (size_t)(at - stem)));
        if (values_read(folder.arena, at + 1, &(parameter_list){0}) && has_file(folder, sql_name)) {
            found->sql_name = sql_name;
            found->values = at + 1;
            found->stem = arena_printf(folder.arena, "%s/%s", sql_name, found->values);
            found->yields_its_name = true;
            return true;
        }
    }
    return false;
}

static bool find_result(struct tree_folder folder, const char *name, struct virtual_file *found) {
    const char *stem = output_stem(folder.arena, name, &found->output);
    found->kind = VIRTUAL_QUERY;
    found->stem = found->sql_name = stem ? sql_name_for(folder.arena, stem) : NULL;
    if (stem && strchr(stem, '@') && !has_file(folder, found->sql_name))
        return find_values(folder, stem, found);
    return found->sql_name;
}

bool tree_find(struct tree_folder folder, const char *name, struct virtual_file *found) {
    struct place place;
    if (!find_place(folder, &place))
        return false;
    *found = (struct virtual_file){
        .folder = folder.path, .project = place.outline->project, .model = place.model, .outline = place.outline};
    if (find_fixture(&place, name, found))
        return true;
    if (place.cube_path)
        return find_in_cube(&place, name, found);
    return folder.is_real && find_result(folder, name, found);
}

uint64_t virtual_version(const struct virtual_file *file, const struct buf *sql) {
    if (file->kind == VIRTUAL_QUERY)
        return outline_version_of_sql(file->outline, buf_text(sql), sql->len);
    return outline_version_of_model(file->outline, file->model);
}

struct virtual_file virtual_copy(struct arena *arena, const struct virtual_file *file) {
    struct virtual_file copy = *file;
    const char **texts[] = {&copy.folder,   &copy.project, &copy.model,    &copy.stem,
                            &copy.sql_name, &copy.values,  &copy.cube_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_text(arena, *texts[i]);
    copy.outline = NULL;
    return copy;
}

struct lister {
    struct arena *arena;
    struct map taken;
    tree_entries listing;
};

static void add(struct lister *lister, const char *name, mode_t type) {
    if (!map_get(&lister->taken, name))
        PUSH(lister->arena, lister->listing, (struct tree_entry){.name = name, .type = type});
    map_put(&lister->taken, name, name);
}

static void add_outputs(struct lister *lister, const struct outline *outline, const char *stem) {
    EACH (suffix, outline->listed_formats)
        add(lister, arena_printf(lister->arena, "%s.%s", stem, *suffix), S_IFREG);
    add(lister, output_name(lister->arena, stem, OUTPUT_PLAN), S_IFREG);
    add(lister, output_name(lister->arena, stem, OUTPUT_ERROR), S_IFREG);
}

static void add_slices(struct lister *lister, const struct place *place, struct principal reader) {
    const struct session *session =
        session_open(place->folder.tree->engine, lister->arena, place->outline->project, reader, &(struct error){0});
    strings dimensions = session ? outline_cube_dimensions(place->outline, place->model, session) : (strings){0};
    EACH (dimension, dimensions)
        add(lister, output_name(lister->arena, *dimension, 0), S_IFREG);
}

tree_entries tree_list(struct tree_folder folder, tree_entries real, struct principal reader) {
    struct lister lister = {.arena = folder.arena, .taken.arena = folder.arena};
    struct place place;
    if (!find_place(folder, &place))
        return lister.listing;
    EACH (entry, real)
        map_put(&lister.taken, entry->name, entry->name);
    for (const struct fixture *fixture = place.fixtures; fixture->name; fixture++)
        if ((!fixture->needs_rules || place.outline->has_rules) && is_present(&place, fixture))
            add(&lister, fixture->name, fixture->kind == VIRTUAL_FOLDER ? S_IFDIR : S_IFREG);
    if (place.cube_path)
        add_slices(&lister, &place, reader);
    EACH (entry, real) {
        const char *stem = S_ISREG(entry->type) ? results_stem(folder.arena, entry->name) : NULL;
        if (stem)
            add_outputs(&lister, place.outline, stem);
    }
    return lister.listing;
}
