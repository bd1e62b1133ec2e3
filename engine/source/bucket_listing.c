#include "engine/source/bucket_listing.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/source/file_names.h"

#include <ctype.h>
#include <fnmatch.h>

struct choice {
    struct remote_call call;
    const struct table_def *def;
    struct listing *listing;
    strings pattern; /* for the components below the folder that was listed */
    part_list by_role[NAME_MAY_BE_DATA];
};

/* Whether the names match the pattern, from these two places on. If so, `hidden` says why it is left out all the same.
 */
static bool matches(strings pattern, size_t at, strings names, size_t name_at, const char **hidden) {
    if (at == pattern.len || name_at == names.len)
        return at == pattern.len && name_at == names.len;
    const char *component = pattern.at[at], *name = names.at[name_at];
    bool any_depth = text_equal(component, "**"), is_spelled_out = text_equal(component, name);
    if (any_depth && matches(pattern, at + 1, names, name_at, hidden))
        return true;
    if ((!any_depth && !is_spelled_out && fnmatch(component, name, 0) != 0) ||
        !matches(pattern, at + !any_depth, names, name_at + 1, hidden))
        return false;
    bool is_partition = name_at + 1 < names.len && isalnum((unsigned char)*name) && strchr(name, '=');
    if (!is_spelled_out && !is_partition && !name_why_hidden(component) && name_why_hidden(name))
        *hidden = name_why_hidden(name);
    return true;
}

static void leave_out(struct choice *choice, const char *name, const char *why, int64_t size, bool aloud) {
    struct arena *arena = choice->call.arena;
    PUSH(arena, choice->listing->left_out, (struct left_out){.name = name, .why = why, .size = size});
    if (aloud)
        PUSH(arena, choice->listing->notes, arena_printf(arena, "%s is left out: %s", name, why));
}

static struct part part_of(const struct choice *choice, const struct s3_object *object) {
    return (struct part){.name = object->url,
                         .version = object->version,
                         .size = object->size,
                         .path = object_path(choice->call.arena, choice->listing->cache, object),
                         .object = object};
}

/* Such a folder keeps the objects of deleted and rewritten rows. */
static bool check_is_no_lake(const struct choice *choice, const struct s3_object *object, strings names) {
    for (size_t i = 0; choice->listing->is_folder && i < names.len; i++) {
        const char *lake = name_lake_format(i ? names.at[i - 1] : "", names.at[i]);
        if (lake)
            return name_refuse_lake(choice->call.err, path_folder(choice->call.arena, object->url), lake);
        if (name_why_hidden(names.at[i]))
            break;
    }
    return true;
}

static bool consider(struct choice *choice, const struct s3_object *object, const char *below) {
    strings names = text_split(choice->call.arena, below, "/");
    const char *why = NULL;
    if (!check_is_no_lake(choice, object, names))
        return false;
    if (!matches(choice->pattern, 0, names, 0, &why))
        return true;
    if (why || !object->size) {
        leave_out(choice, object->url, why ? why : "it is empty", object->size, false);
        return true;
    }
    enum name_role role =
        choice->listing->is_folder ? name_role_in_folder(path_name(below), choice->def->format, &why) : NAME_IS_DATA;
    if (role < NAME_MAY_BE_DATA)
        PUSH(choice->call.arena, choice->by_role[role], part_of(choice, object));
    else
        leave_out(choice, object->url, why, object->size, role == NAME_MAY_BE_DATA);
    return true;
}

static void take_likeliest_role(struct choice *choice) {
    static const enum name_role roles[] = {NAME_IS_DATA, NAME_IS_A_WORKBOOK, NAME_DESCRIBES_DATA};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!choice->listing->parts.len)
            choice->listing->parts = choice->by_role[roles[i]];
        else
            EACH (part, choice->by_role[roles[i]])
                leave_out(choice, part->name, "it counts only in a folder that has no other data", part->size,
                          roles[i] == NAME_IS_A_WORKBOOK);
    }
    parts_sort(choice->listing->parts);
}

static bool choose_under(struct choice *choice, const char *prefix, const char *pattern) {
    struct arena *arena = choice->call.arena;
    size_t folder_length = (size_t)(strrchr(prefix, '/') + 1 - prefix);
    s3_objects objects = {0};
    choice->pattern = text_split(arena, pattern, "/");
    if (text_equal(choice->pattern.at[choice->pattern.len - 1], "**"))
        PUSH(arena, choice->pattern, "*");
    if (strstr(pattern, "**") && strstr(strstr(pattern, "**") + 2, "**"))
        return fail(choice->call.err, EINVAL, "the path %s has ** more than once", choice->def->path);
    if (!s3_list(choice->call, choice->def->connection,
                 (struct s3_listing){.prefix = prefix, .is_shallow = choice->pattern.len == 1}, &objects))
        return false;
    EACH (object, objects)
        if (!consider(choice, object, object->url + folder_length))
            return false;
    take_likeliest_role(choice);
    return true;
}

/* Brackets are no wildcard if an object or a folder has that very name. */
static bool choose(struct choice *choice) {
    struct arena *arena = choice->call.arena;
    const char *path = choice->def->path, *key = strchr(path + strlen(S3_SCHEME), '/');
    s3_objects first = {0};
    if (!strchr(path, '*')) {
        if (key && !text_ends(path, "/") &&
            !s3_list(choice->call, choice->def->connection,
                     (struct s3_listing){.prefix = path, .is_shallow = true, .first_only = true}, &first))
            return false;
        bool is_an_object = first.len && text_equal(first.at[0].url, path);
        if (is_an_object && first.at[0].size) { /* Hadoop may leave an empty one in a folder's name */
            PUSH(arena, choice->listing->parts, part_of(choice, first.at));
            return true;
        }
        choice->listing->is_folder = true;
        if (!choose_under(choice, CONCAT(arena, path, text_ends(path, "/") ? "" : "/"), "**"))
            return false;
    }
    if (choice->listing->parts.len || !key || !name_is_pattern(key))
        return true;
    const char *prefix = arena_slice(arena, path, (size_t)(key - path) + strcspn(key, "*?["));
    choice->listing->is_folder = false;
    return choose_under(choice, prefix, path + (strrchr(prefix, '/') + 1 - prefix));
}

bool bucket_listing_fill(struct remote_call call, const struct attachment *attachment, struct listing *listing) {
    struct choice choice = {.call = call, .def = attachment->def, .listing = listing};
    if (!choose(&choice))
        return false;
    if (listing->parts.len)
        return true;
    error_set(call.err, ENOENT, "no data file is at %s", choice.def->path);
    if (listing->left_out.len)
        error_hint(call.err, "%s is left out: %s", listing->left_out.at[0].name, listing->left_out.at[0].why);
    return false;
}
