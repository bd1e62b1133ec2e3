#include "meta/group.h"

#include "base/map.h"
#include "base/text.h"

struct unit {
    positions members; /* in the group's include list */
    size_t shortest;   /* the least members that a choice other than "out" takes */
};

struct group {
    struct arena *arena;
    struct index_def pattern;
    strings include;
    struct map by_name; /* lower case -> its entry in include */
    bool *claimed, *chosen;
    VEC(struct unit) units;
    struct indexes_def *into;
};

static positions claim(struct group *group, struct place place) {
    positions members = {0};
    strings names = place_texts(place);
    for (size_t i = 0; i < names.len; i++) {
        const char **entry = map_get(&group->by_name, text_lower(group->arena, names.at[i]));
        if (!entry) {
            place_fail_unknown(place_item(place, i), "member of include", names.at[i], group->include);
            continue;
        }
        size_t member = (size_t)(entry - group->include.at);
        if (group->claimed[member])
            place_fail(place_item(place, i), "\"%s\" can be in only one of mandatory, hierarchies and joint", *entry);
        group->claimed[member] = true;
        PUSH(group->arena, members, member);
    }
    return members;
}

static void add_units(struct group *group, struct place lists, bool all_or_nothing) {
    for (size_t i = 0; i < place_array(lists); i++) {
        positions members = claim(group, place_item(lists, i));
        if (members.len)
            PUSH(group->arena, group->units,
                 (struct unit){.members = members, .shortest = all_or_nothing ? members.len : 1});
    }
}

/* Counts without enumerating, since a careless group has more cuboids than there is time for. */
static long double count_cuboids(const struct group *group, size_t cap) {
    long double *with_units = NEW_ARRAY(group->arena, long double, cap + 1), total = 0;
    with_units[0] = 1;
    EACH (unit, group->units)
        for (size_t n = cap; n > 0; n--)
            with_units[n] += with_units[n - 1] * (unit->members.len - unit->shortest + 1);
    for (size_t n = 0; n <= cap; n++)
        total += with_units[n];
    return total;
}

static void emit(struct group *group) {
    struct index_def index = group->pattern;
    for (size_t i = 0; i < group->include.len; i++)
        if (group->chosen[i])
            PUSH(group->arena, index.columns, group->include.at[i]);
    index.name = arena_printf(group->arena, "%s:%s", index.name, text_join(group->arena, index.columns, "+"));
    if (index.columns.len)
        PUSH(group->arena, group->into->indexes, index);
}

static void enumerate(struct group *group, size_t first_unit, size_t units_left) {
    emit(group);
    for (size_t u = first_unit; units_left && u < group->units.len; u++) {
        const struct unit *unit = &group->units.at[u];
        for (size_t taken = 1; taken <= unit->members.len; taken++) {
            group->chosen[unit->members.at[taken - 1]] = true;
            if (taken >= unit->shortest)
                enumerate(group, u + 1, units_left - 1);
        }
        EACH (member, unit->members)
            group->chosen[*member] = false;
    }
}

void group_expand(struct place place, const char *name, struct indexes_def *into) {
    struct arena *arena = place.document->arena;
    place_object(place, "include mandatory hierarchies joint max_dimensions measures enabled");
    struct place include = place_required(place, "include"), measures = place_key(place, "measures");
    struct group group = {
        .arena = arena,
        .pattern = {.name = name,
                    .path = place.path,
                    .columns_key = "include",
                    .measures = place_texts(measures),
                    .all_measures = !measures.json,
                    .enabled = place_bool(place_key(place, "enabled"), true)},
        .include = place_texts(include),
        .by_name.arena = arena,
        .into = into,
    };
    group.claimed = NEW_ARRAY(arena, bool, group.include.len);
    group.chosen = NEW_ARRAY(arena, bool, group.include.len);
    EACH (dimension, group.include) {
        if (map_get(&group.by_name, text_lower(arena, *dimension)))
            place_fail(include, "\"%s\" is listed twice", *dimension);
        map_put(&group.by_name, text_lower(arena, *dimension), dimension);
    }

    positions mandatory = claim(&group, place_key(place, "mandatory"));
    EACH (member, mandatory)
        group.chosen[*member] = true;
    add_units(&group, place_key(place, "hierarchies"), false);
    add_units(&group, place_key(place, "joint"), true);
    for (size_t i = 0; i < group.include.len; i++) {
        positions alone = {.at = arena_copy(arena, &i, sizeof i), .len = 1};
        if (!group.claimed[i])
            PUSH(arena, group.units, (struct unit){.members = alone, .shortest = 1});
    }

    size_t cap = (size_t)place_integer(place_key(place, "max_dimensions"), 0, INT32_MAX, 0);
    cap = cap && cap < group.units.len ? cap : group.units.len;
    if (group.units.len > GROUP_CUBOID_LIMIT)
        place_fail(place, "this group has more than the limit of %d cuboids", GROUP_CUBOID_LIMIT);
    if (place.document->failed)
        return;
    long double count = count_cuboids(&group, cap) - !mandatory.len;
    if (count > GROUP_CUBOID_LIMIT) {
        place_fail(place, "this group has %.19Lg cuboids, more than the limit of %d", count, GROUP_CUBOID_LIMIT);
        error_hint(place.document->err, "narrow it with max_dimensions, mandatory, hierarchies or joint");
        return;
    }
    enumerate(&group, 0, cap);
}
