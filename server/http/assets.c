/* GET / and /assets/NAME: the workbench, as web/build.ts has packed it. */
#include "server/http/exchange.h"

#include "base/embed.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* For each file: its name, a NUL, its size in digits, a NUL, and its bytes. NAME.gz has NAME compressed. */
EMBED(packed_assets, "build/web/assets");

#define PAGE_POLICY                                                                                                    \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "              \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

static struct cell find_asset(const char *name) {
    for (const char *at = packed_assets; *at;) {
        char *end;
        size_t size = strtoul(at + strlen(at) + 1, &end, 10);
        if (text_equal(at, name))
            return (struct cell){end + 1, size};
        at = end + 1 + size;
    }
    return (struct cell){0};
}

void handle_asset(struct exchange *exchange) {
    const char *name = *exchange->rest ? exchange->rest : "index.html",
               *accepted = request_header(exchange, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    struct cell plain = find_asset(name), packed = find_asset(CONCAT(exchange->arena, name, ".gz"));
    if (!packed.text) {
        reply_refusal(exchange, MHD_HTTP_NOT_FOUND, "there is no such file; load the page again");
        return;
    }
    bool takes_gzip = accepted && texts_contain(text_split(exchange->arena, accepted, ", "), "gzip");
    reply_text(exchange, media_type(name), "");
    buf_append(&exchange->reply.text, takes_gzip ? packed.text : plain.text, takes_gzip ? packed.length : plain.length);
    if (takes_gzip)
        add_header(exchange, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    add_header(exchange, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    /* Scripts and styles have their digest in their name. */
    add_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL,
               name_ends(name, ".js") || name_ends(name, ".css") ? "max-age=31536000, immutable" : "no-cache");
    add_header(exchange, "Content-Security-Policy", PAGE_POLICY);
    add_header(exchange, "Referrer-Policy", "same-origin");
    exchange->reply.is_a_page = true;
}
