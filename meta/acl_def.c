#include "meta/acl_def.h"

#include "base/document.h"
#include "base/number.h"

#include "base/product.h"
#include "base/text.h"
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRY_SIZE = 1 << 20 }; /* a group's entry lists all its members */

static int64_t id_named(const char *name, bool is_group) {
    int128 number;
    if (number_parse(name, strlen(name), 0, &number))
        return number >= 0 && number < UINT32_MAX ? (int64_t)number : -1;
    char *entry = heap_resize(NULL, ENTRY_SIZE);
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;
    if (is_group)
        getgrnam_r(name, &group, entry, ENTRY_SIZE, &found_group);
    else
        getpwnam_r(name, &user, entry, ENTRY_SIZE, &found_user);
    free(entry);
    if (found_group)
        return (int64_t)group.gr_gid;
    return found_user ? (int64_t)user.pw_uid : -1;
}

static struct people read_people(struct place list, bool is_group, const struct known_names *known) {
    struct people people = {0};
    for (size_t i = 0; i < place_array(list); i++) {
        struct place item = place_item(list, i);
        const char *name = json_is_integer(item.json) ? NULL : place_text(item, "");
        int64_t id = name ? id_named(name, is_group) : place_integer(item, 0, UINT32_MAX - 1, -1);
        if (name)
            PUSH(list.document->arena, people.names, name);
        if (id >= 0)
            PUSH(list.document->arena, people.ids, (uint32_t)id);
        else if (known && !texts_contain(is_group ? known->groups : known->users, name))
            place_fail(item, "this machine has no such %s, nor has " USERS_FILE, is_group ? "group" : "user");
    }
    return people;
}

struct acl_def *acl_def_parse(struct arena *arena, const char *text, size_t size, const struct known_names *known,
                              struct error *err) {
    struct document document = {.arena = arena, .file = "acl.json", .err = err};
    struct place root = document_parse(&document, text, size), rules = place_key(root, "rules");
    place_object(root, "$schema open admins rules");
    struct acl_def *acl = NEW(arena, struct acl_def);
    acl->open = place_bool(place_key(root, "open"), false);
    acl->admins = read_people(place_key(root, "admins"), false, known);
    for (size_t i = 0; i < place_array(rules); i++) {
        struct place place = place_item(rules, i), users = place_key(place, "users"),
                     groups = place_key(place, "groups");
        place_object(place, "users groups table hide_columns rows");
        if (!users.json && !groups.json)
            place_fail(place, "a rule needs \"users\" or \"groups\"");
        struct rule_def rule = {.users = read_people(users, false, known),
                                .groups = read_people(groups, true, known),
                                .table = place_text(place_required(place, "table"), ""),
                                .rows = place_text(place_key(place, "rows"), NULL),
                                .hidden_columns = place_texts(place_key(place, "hide_columns"))};
        acl->names_groups |= rule.groups.ids.len > 0;
        PUSH(arena, acl->rules, rule);
    }
    if (acl->open && acl->rules.len)
        place_fail(rules, "rules have no effect while \"open\" is true; remove one or the other");
    return document.failed ? NULL : acl;
}
