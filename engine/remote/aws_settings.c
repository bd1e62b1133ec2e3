#include "engine/remote/aws_settings.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

#include <stdlib.h>

enum { LARGEST_FILE = 1 << 20 };

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

static const char *trimmed(struct arena *arena, const char *start, const char *end) {
    while (start < end && strchr(" \t", *start))
        start++;
    while (end > start && strchr(" \t", end[-1]))
        end--;
    return arena_slice(arena, start, (size_t)(end - start));
}

/* Adds the keys of one section of an INI file. A file that cannot be read has none. */
static void read_section(const char *path_variable, const char *name_at_home, const char *section, struct map *keys) {
    struct arena *arena = keys->arena;
    struct buf text = {.arena = arena};
    const char *path = either(variable(path_variable), CONCAT(arena, either(variable("HOME"), ""), name_at_home));
    if (!file_read(path, LARGEST_FILE, &text, &(struct error){0}))
        return;
    strings lines = text_split(arena, buf_text(&text) + utf8_bom_length(buf_text(&text), text.len), "\r\n");
    bool is_inside = false;
    EACH (each, lines) {
        const char *line = *each + strspn(*each, " \t"), *equals = strchr(line, '=');
        if (*line == '[')
            is_inside = text_equal(trimmed(arena, line + 1, line + strcspn(line, "]")), section);
        else if (is_inside && equals)
            map_put(keys, text_lower(arena, trimmed(arena, line, equals)),
                    trimmed(arena, equals + 1, line + strlen(line)));
    }
}

bool aws_settings_find(struct remote_call call, const struct connection_def *connection,
                       struct aws_settings *settings) {
    const char *named = either(connection->profile, variable("AWS_PROFILE")), *profile = either(named, "default");
    struct map keys = {.arena = call.arena};
    read_section("AWS_CONFIG_FILE", "/.aws/config",
                 text_equal(profile, "default") ? profile : CONCAT(call.arena, "profile ", profile), &keys);
    read_section("AWS_SHARED_CREDENTIALS_FILE", "/.aws/credentials", profile, &keys);
    bool from_environment = !connection->profile && variable("AWS_ACCESS_KEY_ID");
    const char *region = either(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION")),
               *endpoint = either(variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"));
    *settings = (struct aws_settings){
        .key_id = from_environment ? variable("AWS_ACCESS_KEY_ID") : map_get(&keys, "aws_access_key_id"),
        .secret = from_environment ? variable("AWS_SECRET_ACCESS_KEY") : map_get(&keys, "aws_secret_access_key"),
        .token = from_environment ? variable("AWS_SESSION_TOKEN") : map_get(&keys, "aws_session_token"),
        .region = either(either(connection->region, region), either(map_get(&keys, "region"), "us-east-1")),
        .endpoint = either(either(connection->endpoint, endpoint), map_get(&keys, "endpoint_url"))};
    if (settings->key_id && !settings->secret)
        return fail(call.err, EIO, "the credentials have an access key's id, but not its secret");
    if (settings->key_id || !named)
        return true;
    error_set(call.err, EIO, "the shared credentials file has no keys for the profile \"%s\"", profile);
    error_hint(call.err,
               "roles and single sign-on are not followed; aws configure export-credentials prints their keys");
    return false;
}
