#include "server/postgres/settings.h"

#include "base/text.h"
#include "engine/api/client_commands.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SETTINGS = 200, LONGEST_SETTING = 1000 };

enum change {
    CHANGES, /* to anything; only search_path and statement_timeout have an effect */
    IS_FIXED,
    NEEDS,    /* any of `alike` is accepted, and another value would be misread */
    PERSISTS, /* any is accepted, with a warning unless it is one of `alike` */
    IGNORES,  /* any is accepted in silence */
};

static const struct known {
    const char *name, *value;
    enum change change;
    const char *alike; /* the first words of values that mean the same */
} known[] = {
    {"application_name", "", CHANGES, NULL},
    {"backslash_quote", "safe_encoding", CHANGES, NULL},
    {"bytea_output", "hex", NEEDS, "hex"},
    {"check_function_bodies", "on", CHANGES, NULL},
    {"client_encoding", "UTF8", NEEDS, "utf8 utf-8 unicode sql_ascii"},
    {"client_min_messages", "notice", CHANGES, NULL},
    {"DateStyle", "ISO, MDY", NEEDS, "iso mdy dmy ymd"},
    {"default_statistics_target", "100", CHANGES, NULL},
    {"default_table_access_method", "heap", CHANGES, NULL},
    {"default_tablespace", "", CHANGES, NULL},
    {"default_transaction_deferrable", "off", CHANGES, NULL},
    {"default_transaction_isolation", "read committed", PERSISTS, "read"},
    {"default_transaction_read_only", "on", IGNORES, NULL},
    {"enable_seqscan", "on", CHANGES, NULL},
    {"escape_string_warning", "on", CHANGES, NULL},
    {"extra_float_digits", "1", CHANGES, NULL},
    {"geqo", "on", CHANGES, NULL},
    {"idle_in_transaction_session_timeout", "0", CHANGES, NULL},
    {"idle_session_timeout", "0", CHANGES, NULL},
    {"in_hot_standby", "off", IS_FIXED, NULL},
    {"integer_datetimes", "on", IS_FIXED, NULL},
    {"IntervalStyle", "postgres", NEEDS, "postgres"},
    {"is_superuser", "off", IS_FIXED, NULL},
    {"jit", "off", CHANGES, NULL},
    {"lc_collate", "C", IS_FIXED, NULL},
    {"lc_ctype", "C", IS_FIXED, NULL},
    {"lc_messages", "C", CHANGES, NULL},
    {"lc_monetary", "C", CHANGES, NULL},
    {"lc_numeric", "C", CHANGES, NULL},
    {"lc_time", "C", CHANGES, NULL},
    {"lock_timeout", "0", CHANGES, NULL},
    {"max_identifier_length", "63", IS_FIXED, NULL},
    {"max_index_keys", "32", IS_FIXED, NULL},
    {"max_parallel_workers_per_gather", "2", CHANGES, NULL},
    {"plan_cache_mode", "auto", CHANGES, NULL},
    {"role", "none", NEEDS, "none"},
    {"row_security", "on", IGNORES, NULL},
    {"search_path", "\"$user\", public", CHANGES, NULL},
    {"server_encoding", "UTF8", IS_FIXED, NULL},
    {"server_version", POSTGRES_VERSION, IS_FIXED, NULL},
    {"server_version_num", POSTGRES_VERSION_NUMBER, IS_FIXED, NULL},
    {"session_authorization", "", NEEDS, "default"},
    {"ssl_renegotiation_limit", "0", CHANGES, NULL},
    {"standard_conforming_strings", "on", NEEDS, "on true"},
    {"statement_timeout", "0", CHANGES, NULL},
    {"synchronize_seqscans", "on", CHANGES, NULL},
    {"synchronous_commit", "on", CHANGES, NULL},
    {"TimeZone", "UTC", PERSISTS, "default"},
    {"transaction_deferrable", "off", CHANGES, NULL},
    {"transaction_isolation", "read committed", PERSISTS, "read"},
    {"transaction_read_only", "on", IGNORES, NULL},
    {"transaction_timeout", "0", CHANGES, NULL},
    {"work_mem", "4MB", CHANGES, NULL},
    {"xmloption", "content", CHANGES, NULL},
};

bool setting_is_reported(const char *name) {
    return name_listed(
        name, "application_name client_encoding DateStyle default_transaction_read_only in_hot_standby "
              "integer_datetimes IntervalStyle "
              "is_superuser server_encoding server_version session_authorization standard_conforming_strings TimeZone");
}

static const struct known *known_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (name_equal(known[i].name, name))
            return &known[i];
    return NULL;
}

/* Below 0 if it is no time. */
static double seconds_in(const char *text) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1e-3}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    char *unit;
    double count = strtod(text, &unit);
    for (size_t i = 0; unit != text && count < INT32_MAX && i < COUNT_OF(units); i++)
        if (text_equal(unit + strspn(unit, " "), units[i].name))
            return count * units[i].seconds;
    return -1;
}

/* It copies the texts, but for those that are constants. */
static struct settings_set *make(postgres_settings list, struct postgres_setting changed) {
    struct arena *arena = arena_new();
    struct settings_set *settings = NEW(arena, struct settings_set);
    settings->arena = arena;
    settings->list =
        (postgres_settings){.at = NEW_ARRAY(arena, struct postgres_setting, list.len + 1), .cap = list.len + 1};
    for (size_t i = 0; i < list.len; i++) {
        const char *value = name_equal(list.at[i].name, changed.name) ? changed.value : list.at[i].value;
        bool is_known = i < COUNT_OF(known);
        PUSH(
            arena, settings->list,
            (struct postgres_setting){.name = is_known ? known[i].name : arena_text(arena, list.at[i].name),
                                      .value = is_known && value == known[i].value ? value : arena_text(arena, value)});
    }
    if (changed.name && !postgres_setting_named(list, changed.name))
        PUSH(arena, settings->list,
             (struct postgres_setting){.name = arena_text(arena, changed.name),
                                       .value = arena_text(arena, changed.value)});
    struct arena *passing = arena_new();
    strings path = client_names_read(passing, postgres_setting_named(settings->list, "search_path")->value);
    EACH (schema, path)
        PUSH(arena, settings->search_path, arena_text(arena, *schema));
    arena_free(passing);
    settings->timeout_seconds = seconds_in(postgres_setting_named(settings->list, "statement_timeout")->value);
    return settings;
}

struct settings_set *settings_first(const char *user, bool is_admin, struct session_defaults project) {
    struct buf path = {0};
    if (project.schema && !name_equal(project.schema, "main")) {
        buf_quoted(&path, '"', project.schema);
        buf_add(&path, ", public");
    }
    struct postgres_setting list[COUNT_OF(known)], own[] = {{"session_authorization", user},
                                                            {"is_superuser", is_admin ? "on" : NULL},
                                                            {"TimeZone", project.time_zone},
                                                            {"search_path", path.bytes}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const struct postgres_setting *found =
            postgres_setting_named((postgres_settings){.at = own, .len = COUNT_OF(own)}, known[i].name);
        list[i] = (struct postgres_setting){.name = known[i].name,
                                            .value = found && found->value ? found->value : known[i].value};
    }
    struct settings_set *settings =
        make((postgres_settings){.at = list, .len = COUNT_OF(list)}, (struct postgres_setting){0});
    buf_free(&path);
    return settings;
}

struct settings_set *settings_retain(struct settings_set *settings) {
    arena_retain(settings->arena);
    return settings;
}

void settings_release(struct settings_set *settings) {
    arena_free(settings ? settings->arena : NULL);
}

PRINTF_LIKE(3, 4) static struct settings_set *say(struct verdict *verdict, const char *state, const char *format, ...) {
    va_list args;
    va_start(args, format);
    verdict->state = state;
    vsnprintf(verdict->message, sizeof verdict->message, format, args);
    va_end(args);
    return NULL;
}

static bool means_the_same(const struct known *rule, const char *now, const char *value) {
    char word[32];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(value, ", "), value);
    return name_equal(value, now) || (*word && name_listed(word, rule->alike));
}

struct settings_set *settings_change(struct settings_set *settings, const char *name, const char *value,
                                     struct verdict *verdict) {
    const struct known *rule = known_named(name);
    const struct postgres_setting *now = postgres_setting_named(settings->list, name);
    *verdict = (struct verdict){0};
    if (!rule && !strchr(name, '.'))
        return say(verdict, "42704", "unrecognized configuration parameter \"%.100s\"", name);
    if (strlen(name) + strlen(value) > LONGEST_SETTING || (!now && settings->list.len == MOST_SETTINGS))
        return say(verdict, "54000", "a connection holds up to %d settings, of %d bytes each", MOST_SETTINGS,
                   LONGEST_SETTING);
    if (utf8_valid_length(value, strlen(value)) < strlen(value) ||
        (name_equal(name, "statement_timeout") && seconds_in(value) < 0))
        return say(verdict, "22023", "invalid value for parameter \"%.100s\"", name);
    if (!rule || rule->change == CHANGES)
        return make(settings->list, (struct postgres_setting){.name = name, .value = value});
    assert(now); /* each known one has a value from the start */
    if (rule->change == IS_FIXED)
        return say(verdict, "55P02", "parameter \"%s\" cannot be changed", rule->name);
    if (rule->change == NEEDS && !means_the_same(rule, now->value, value))
        return say(verdict, name_listed(name, "role session_authorization") ? "42501" : "0A000",
                   "%s can only be \"%.100s\"", rule->name, now->value);
    if (rule->change == PERSISTS && !means_the_same(rule, now->value, value))
        say(verdict, "01000", "%s stays \"%.100s\": %s", rule->name, now->value,
            name_equal(name, "TimeZone") ? "days and hours are those of the project's time_zone"
                                         : "each query reads the sources as they are then");
    return settings_retain(settings);
}
