/* Who is asking: by Basic authentication, or by the cookie that /api/v1/session gives. */
#include "server/http/exchange.h"

#include "base/text.h"
#include "base/tidy.h"
#include "server/door/listen.h"

#include <string.h>

/* No page of another site can send a header of our own, so the cookie counts only beside this one. */
#define SCRIPT_HEADER "Cuboidfs-Client"

/* Browsers send a host's cookies to all its ports, on which other workspaces may be served. */
static const char *cookie_name(const struct exchange *exchange) {
    return arena_printf(exchange->arena, "cuboidfs-%.8s",
                        digest_of(exchange->arena, exchange->doorway->tree->backing.folder));
}

static const char *ticket_of(const struct exchange *exchange) {
    return MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, cookie_name(exchange));
}

static void set_cookie(struct exchange *exchange, const char *value) {
    const char *origin = request_header(exchange, MHD_HTTP_HEADER_ORIGIN); /* a proxy may have the certificate */
    bool is_secure = exchange->doorway->certificate || (origin && text_starts(origin, "https:"));
    add_header(exchange, MHD_HTTP_HEADER_SET_COOKIE,
               arena_printf(exchange->arena, "%s=%s; Path=/; HttpOnly; SameSite=Strict%s%s", cookie_name(exchange),
                            value, is_secure ? "; Secure" : "", *value ? "" : "; Max-Age=0"));
}

/* A browser adds a Basic login that it remembers to any site's form. */
bool check_site(struct exchange *exchange) {
    const char *site = request_header(exchange, "Sec-Fetch-Site"),
               *origin = request_header(exchange, MHD_HTTP_HEADER_ORIGIN),
               *host = origin ? strstr(origin, "://") : NULL;
    bool is_own =
        site ? name_listed(site, "same-origin none")
             : !origin || (host && name_equal(host + strlen("://"), request_header(exchange, MHD_HTTP_HEADER_HOST)));
    return is_own || text_equal(exchange->method, "GET") ||
           reply_refusal(exchange, MHD_HTTP_FORBIDDEN, "a page of another site may not send this");
}

/* A challenge would make the browser ask for the password itself. */
static bool refuse_login(struct exchange *exchange, const char *why) {
    if (!request_header(exchange, SCRIPT_HEADER))
        add_header(exchange, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"cuboidfs\", charset=\"UTF-8\"");
    return reply_refusal(exchange, MHD_HTTP_UNAUTHORIZED, "%s", why);
}

static bool check_password(struct exchange *exchange, const char *name, const char *password, struct account *account) {
    struct logins *logins = exchange->doorway->logins;
    struct peer peer = peer_of(exchange->client->socket);
    struct error err;
    logins_find(logins, exchange->arena, name, account);
    struct attempt attempt = {.name = name,
                              .host = peer.host,
                              .is_right = logins_password_fits(logins, account, password),
                              .cancel = &exchange->client->cancel};
    if (logins_admit(logins, attempt, &err))
        return true;
    return err.code == EACCES ? refuse_login(exchange, err.message) : reply_error(exchange, &err);
}

static bool check_basic(struct exchange *exchange, struct account *account) {
    char *password = NULL, *name = MHD_basic_auth_get_username_password(exchange->connection, &password);
    bool ok = name && password ? check_password(exchange, name, password, account)
                               : refuse_login(exchange, "this needs a login, by Basic authentication");
    MHD_free(name);
    MHD_free(password);
    return ok;
}

static bool check_cookie(struct exchange *exchange, struct account *account) {
    const char *ticket = ticket_of(exchange);
    return (ticket && ticket_find(exchange->tickets, exchange->doorway->logins, exchange->arena, ticket, account)) ||
           refuse_login(exchange, "you are not logged in");
}

bool check_login(struct exchange *exchange) {
    struct account account;
    if (!(request_header(exchange, SCRIPT_HEADER) ? check_cookie : check_basic)(exchange, &account))
        return false;
    exchange->principal = principal_of_account(&account, door_names[DOOR_HTTP]);
    return true;
}

void handle_whoami(struct exchange *exchange) {
    struct engine *engine = exchange->doorway->tree->engine;
    strings names = engine_project_names(engine, exchange->arena);
    json_t *projects = json_array();
    EACH (name, names) {
        const struct session *session =
            session_open(engine, exchange->arena, *name, exchange->principal, &(struct error){0});
        if (session)
            json_array_append_new(projects, json_pack("{so sb}", "name", json_text(*name), "admin",
                                                      exchange->principal.is_admin || session_is_admin(session)));
    }
    reply_json(exchange, json_pack("{so sb so}", "name", json_text(exchange->principal.account), "admin",
                                   exchange->principal.is_admin, "projects", projects));
}

void handle_login(struct exchange *exchange) {
    struct place root = request_document(exchange, "name password");
    const char *name = place_text(place_required(root, "name"), ""),
               *password = place_text(place_required(root, "password"), "");
    struct account account;
    if (!request_is_sound(exchange, root) || !check_password(exchange, name, password, &account))
        return;
    exchange->principal = principal_of_account(&account, door_names[DOOR_HTTP]);
    set_cookie(exchange, ticket_issue(exchange->tickets, exchange->arena, &account));
    handle_whoami(exchange);
}

void handle_logout(struct exchange *exchange) {
    if (ticket_of(exchange))
        ticket_revoke(exchange->tickets, ticket_of(exchange));
    set_cookie(exchange, "");
    exchange->reply.status = MHD_HTTP_NO_CONTENT;
}
