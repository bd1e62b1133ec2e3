#include "meta/connection_def.h"

#include "base/text.h"

static bool is_named_like_a_secret(const char *key) {
    return !name_equal(key, "password_env") && (strcasestr(key, "password") || strcasestr(key, "secret") ||
                                                strcasestr(key, "token") || strcasestr(key, "access_key"));
}

/* In a URL it stands before an @, or among the parameters; libpq also takes "password=..." among words. */
bool url_has_password(struct arena *arena, const char *url) {
    const char *start = strstr(url, "://"), *at = start ? strrchr(start, '@') : NULL;
    if (at && memchr(start + 1, ':', (size_t)(at - start - 1)) && !memchr(start, '?', (size_t)(at - start)))
        return true;
    at = start ? strpbrk(start + strlen("://"), "@/") : NULL; /* as libpq reads it */
    if (at && *at == '@' && memchr(start + 1, ':', (size_t)(at - start - 1)))
        return true;
    const char *plain = percent_decode(arena, url);
    for (at = plain ? plain : url; (at = strcasestr(at, "password")); at++)
        if (at[strlen("password") + strspn(at + strlen("password"), " ")] == '=')
            return true;
    return false;
}

static void refuse_secret(struct place place, enum connection_type type) {
    static const char *const homes[] = {
        [CONNECTION_S3] = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or ~/.aws/credentials",
        [CONNECTION_POSTGRES] = "PGPASSWORD or ~/.pgpass",
        [CONNECTION_TRINO] = "a variable of the environment, and name that in \"password_env\"",
        [CONNECTION_KAFKA] = "a variable of the environment, and name that in \"password_env\""};
    place_fail(place, "a definition may hold no secret; put it in %s", homes[type]);
}

static const char *read_url(struct place place, enum connection_type type) {
    const char *url = place_text(place, NULL);
    if (url && url_has_password(place.document->arena, url))
        refuse_secret(place, type);
    if (url && type != CONNECTION_POSTGRES && !text_starts(url, "http://") && !text_starts(url, "https://"))
        place_fail(place, "expected a URL that starts with https:// or http://");
    return url;
}

/* These go into headers and host names. */
static const char *read_word(struct place place) {
    const char *word = place_text(place, NULL);
    if (word && strpbrk(word, "\r\n:/"))
        place_fail(place, "expected a name, without line ends, colons or slashes");
    return word;
}

static const char *read_brokers(struct place place) {
    const char *brokers =
        json_is_array(place.json) ? text_join(place.document->arena, place_texts(place), ",") : place_text(place, "");
    if (!brokers[strspn(brokers, ", ")])
        place_fail(place, "expected HOST:PORT, or a list of them");
    if (strchr(brokers, '@'))
        refuse_secret(place, CONNECTION_KAFKA);
    return brokers;
}

/* Whoever may edit a definition does not thereby get to run programs. */
static strings read_kafka_options(struct place place) {
    struct arena *arena = place.document->arena;
    strings names = place_object(place, NULL), options = {0};
    EACH (name, names) {
        struct place option = place_required(place, *name);
        struct buf plain = {.arena = arena};
        if ((is_named_like_a_secret(*name) && !name_ends(*name, ".url")) ||
            name_listed(*name, "ssl.key.pem sasl.oauthbearer.config sasl.jaas.config"))
            refuse_secret(option, CONNECTION_KAFKA);
        if (name_listed(*name, "plugin.library.paths sasl.kerberos.kinit.cmd ssl.engine.location ssl.providers"))
            place_fail(option, "a definition may not name code to run");
        if (text_starts(*name, "sasl.kerberos.") && strpbrk(place_text(option, ""), "\"'`$\\;&|<> \n"))
            place_fail(option, "expected a name or a path, without spaces, quotes or a shell's signs");
        if (json_is_number(option.json) || json_is_boolean(option.json))
            json_append(&plain, option.json, JSON_ENCODE_ANY);
        PUSH(arena, options, *name);
        PUSH(arena, options, plain.len ? plain.bytes : place_text(option, ""));
    }
    return options;
}

static struct connection_def read_connection(struct place place, const char *name) {
    static const char *const keys[] = {[CONNECTION_S3] = "type endpoint region profile",
                                       [CONNECTION_POSTGRES] = "type url",
                                       [CONNECTION_TRINO] = "type url user password_env pushdown",
                                       [CONNECTION_KAFKA] = "type brokers options password_env"};
    strings given = place_object(place, NULL);
    enum connection_type type = place_choice(place_required(place, "type"), "s3 postgres trino kafka", 0);
    EACH (key, given)
        if (is_named_like_a_secret(*key))
            refuse_secret(place_key(place, *key), type);
    place_object(place, keys[type]);
    if (type == CONNECTION_KAFKA)
        return (struct connection_def){.name = name,
                                       .type = type,
                                       .password_env = place_text(place_key(place, "password_env"), NULL),
                                       .brokers = read_brokers(place_required(place, "brokers")),
                                       .options = read_kafka_options(place_key(place, "options"))};
    if (place_key(place, "password_env").json && !text_starts(place_text(place_key(place, "url"), ""), "https://"))
        place_fail(place_key(place, "password_env"), "a password is sent only to a URL that starts with https://");
    return (struct connection_def){.name = name,
                                   .type = type,
                                   .endpoint = read_url(place_key(place, "endpoint"), type),
                                   .region = read_word(place_key(place, "region")),
                                   .profile = place_text(place_key(place, "profile"), NULL),
                                   .url = type == CONNECTION_S3 ? NULL : read_url(place_required(place, "url"), type),
                                   .user = read_word(place_key(place, "user")),
                                   .password_env = place_text(place_key(place, "password_env"), NULL),
                                   .pushdown = place_bool(place_key(place, "pushdown"), false)};
}

connection_defs connection_defs_read(struct place connections) {
    connection_defs all = {0};
    strings names = place_object(connections, NULL);
    EACH (name, names)
        PUSH(connections.document->arena, all, read_connection(place_required(connections, *name), *name));
    return all;
}
