#include "engine/remote/s3.h"

#include "base/file.h"
#include "base/grid.h"
#include "base/text.h"
#include "base/xml.h"
#include "engine/remote/aws_settings.h"

#include <gnutls/crypto.h>
#include <inttypes.h>
#include <unistd.h>

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

static const char *bucket_of(struct arena *arena, const char *url) {
    return arena_slice(arena, url + strlen(S3_SCHEME), strcspn(url + strlen(S3_SCHEME), "/"));
}

static const char *key_of(const char *url) {
    const char *slash = strchr(url + strlen(S3_SCHEME), '/');
    return slash ? slash + 1 : "";
}

static const char *content_header(struct arena *arena, struct cell body) {
    unsigned char digest[32];
    struct buf header = {.arena = arena};
    gnutls_hash_fast(GNUTLS_DIG_SHA256, body.text ? body.text : "", body.length, digest);
    buf_add(&header, "x-amz-content-sha256: ");
    for (size_t i = 0; i < sizeof digest; i++)
        buf_printf(&header, "%02x", digest[i]);
    return header.bytes;
}

/* libcurl signs the path and the query as they stand, so they must be in the signature's own form: sorted, and escaped
 * as url_escape() does. */
static bool prepare(struct remote_call call, const struct connection_def *connection, const char *bucket,
                    const char *rest, struct cell body, struct http_request *request) {
    struct arena *arena = call.arena;
    struct aws_settings aws;
    if (!aws_settings_find(call, connection, &aws))
        return false;
    if (!*bucket)
        return fail(call.err, EINVAL, "it names no bucket");
    const char *amazon = CONCAT(arena, "s3.", aws.region,
                                text_starts(aws.region, "cn-") ? ".amazonaws.com.cn" : ".amazonaws.com"),
               *endpoint = aws.endpoint ? aws.endpoint : CONCAT(arena, "https://", amazon);
    *request = (struct http_request){
        .body = body.text, .body_size = body.length, .user = aws.key_id, .password = aws.key_id ? aws.secret : NULL};
    if (!aws.endpoint && !bucket[strspn(bucket, HOST_LETTERS)])
        request->url = CONCAT(arena, "https://", bucket, ".", amazon, "/", rest);
    else
        request->url =
            CONCAT(arena, endpoint, text_ends(endpoint, "/") ? "" : "/", url_escape(arena, bucket, false), "/", rest);
    if (aws.key_id) {
        request->signing = CONCAT(arena, "aws:amz:", aws.region, ":s3");
        PUSH(arena, request->headers, content_header(arena, body));
    }
    if (aws.key_id && aws.token)
        PUSH(arena, request->headers, CONCAT(arena, "x-amz-security-token: ", aws.token));
    return true;
}

struct refusal {
    struct arena *arena;
    const char *code, *message;
};

static bool close_in_refusal(void *context, const char *name, const char *text) {
    struct refusal *refusal = context;
    refusal->code = text_equal(name, "Code") ? arena_text(refusal->arena, text) : refusal->code;
    refusal->message = text_equal(name, "Message") ? arena_text(refusal->arena, text) : refusal->message;
    return true;
}

/* The rest of the reply may quote credentials. Always false. */
static bool refuse(struct remote_call call, const struct http_request *request, const struct http_reply *reply) {
    struct refusal refusal = {.arena = call.arena, .code = "", .message = ""};
    struct xml_handlers handlers = {.context = &refusal, .close = close_in_refusal};
    xml_feed(xml_new(call.arena, "", handlers, &(struct error){0}), buf_text(&reply->body), reply->body.len, true);
    error_set(call.err, EIO, "the server answers %ld%s%s%s%s", reply->status, *refusal.code ? " " : "", refusal.code,
              *refusal.message ? ": " : "", refusal.message);
    if (reply->bucket_region && (reply->status == 301 || reply->status == 400))
        error_hint(call.err, "the bucket's region is %s; name it in AWS_REGION or in the connection",
                   reply->bucket_region);
    else if (reply->status == 403 && !request->signing)
        error_hint(call.err, "no credentials were found in AWS_ACCESS_KEY_ID and its kin, or in ~/.aws/credentials");
    return false;
}

struct page {
    struct arena *arena;
    s3_objects objects;    /* with their keys in place of URLs */
    struct s3_object next; /* being read */
    const char *token, *modified;
    bool is_whole, is_truncated, is_encoded;
};

static bool close_in_page(void *context, const char *name, const char *text) {
    struct page *page = context;
    struct s3_object *next = &page->next;
    next->url = text_equal(name, "Key") ? arena_text(page->arena, text) : next->url;
    next->size = text_equal(name, "Size") ? cell_integer(text) : next->size;
    if (text_equal(name, "ETag") && *text && !strpbrk(text, "\r\n"))
        next->etag = arena_printf(page->arena, *text == '"' ? "%s" : "\"%s\"", text);
    page->modified = text_equal(name, "LastModified") ? arena_text(page->arena, text) : page->modified;
    page->token = text_equal(name, "NextContinuationToken") ? arena_text(page->arena, text) : page->token;
    page->is_truncated |= text_equal(name, "IsTruncated") && text_equal(text, "true");
    page->is_encoded |= text_equal(name, "EncodingType") && text_equal(text, "url");
    page->is_whole |= text_equal(name, "ListBucketResult");
    if (text_equal(name, "Contents") && next->url) {
        next->version = next->etag ? next->etag : page->modified;
        PUSH(page->arena, page->objects, *next);
        *next = (struct s3_object){0};
    }
    return true;
}

static const char *listing_query(struct arena *arena, struct s3_listing listing, const char *token) {
    struct buf query = {.arena = arena};
    buf_add(&query, "?");
    if (token)
        buf_printf(&query, "continuation-token=%s&", url_escape(arena, token, false));
    buf_printf(&query, "%sencoding-type=url&list-type=2%s&prefix=%s", listing.is_shallow ? "delimiter=%2F&" : "",
               listing.first_only ? "&max-keys=2" : "", url_escape(arena, key_of(listing.prefix), false));
    if (listing.after && !token)
        buf_printf(&query, "&start-after=%s", url_escape(arena, key_of(listing.after), false));
    return query.bytes;
}

static bool read_page(struct remote_call call, const struct connection_def *connection, struct s3_listing listing,
                      const char *token, struct page *page) {
    struct http_request request;
    struct http_reply reply;
    struct xml_handlers handlers = {.context = page, .close = close_in_page};
    *page = (struct page){.arena = call.arena, .modified = ""};
    if (!prepare(call, connection, bucket_of(call.arena, listing.prefix), listing_query(call.arena, listing, token),
                 (struct cell){0}, &request) ||
        !http_send_patiently(call, &request, &reply))
        return false;
    if (reply.status != 200)
        return refuse(call, &request, &reply);
    bool is_read = xml_feed(xml_new(call.arena, "", handlers, call.err), buf_text(&reply.body), reply.body.len, true);
    return (is_read && page->is_whole && (!page->is_truncated || (page->token && !text_equal(page->token, token)))) ||
           fail(call.err, EIO, "the server's reply is no whole listing of a bucket");
}

/* In a listing, + stands for a space. */
static const char *decoded_key(struct arena *arena, const char *encoded) {
    char *key = arena_text(arena, encoded);
    for (char *plus = key; (plus = strchr(plus, '+'));)
        *plus = ' ';
    return percent_decode(arena, key);
}

static bool add_page(struct remote_call call, const char *bucket, const struct page *page, s3_objects *objects) {
    EACH (object, page->objects) {
        const char *key = page->is_encoded ? decoded_key(page->arena, object->url) : object->url;
        if (!key)
            return fail(call.err, EIO, "the key %s cannot be decoded", object->url);
        if (!text_ends(key, "/"))
            PUSH(call.arena, *objects,
                 (struct s3_object){.url = CONCAT(call.arena, S3_SCHEME, bucket, "/", key),
                                    .version = arena_text(call.arena, object->version),
                                    .etag = arena_text(call.arena, object->etag),
                                    .size = object->size});
    }
    return true;
}

bool s3_list(struct remote_call call, const struct connection_def *connection, struct s3_listing listing,
             s3_objects *objects) {
    const char *token = NULL, *bucket = bucket_of(call.arena, listing.prefix);
    size_t before = objects->len;
    bool ok;
    do {
        struct remote_call passing = {.arena = arena_new(), .cancel = call.cancel, .err = call.err};
        struct page page;
        ok = read_page(passing, connection, listing, token, &page) && add_page(call, bucket, &page, objects);
        token = page.is_truncated ? arena_text(call.arena, page.token) : NULL;
        arena_free(passing.arena);
    } while (ok && token && !(listing.first_only && objects->len > before));
    if (!ok)
        error_prefix(call.err, "cannot list %s", listing.prefix);
    return ok;
}

struct download {
    struct remote_call call;
    struct s3_object object; /* the first reply fills in what was not known */
    int fd;
    int64_t position;
    bool has_checked; /* the reply at hand */
};

static bool has_changed(const struct download *download) {
    return fail(download->call.err, ESTALE, "it changed while it was being read");
}

static bool check_reply(struct download *download, const struct http_reply *reply) {
    struct s3_object *object = &download->object;
    const char *range = reply->status == 206 ? reply->content_range : NULL, *total = range ? strchr(range, '/') : NULL;
    int64_t size = total ? cell_integer(total + 1) : reply->content_length;
    if (reply->status == 206 && !(total && cell_integer(range + strcspn(range, "0123456789")) == download->position))
        return fail(download->call.err, EIO, "the server sent another range than was asked for");
    if ((object->etag && reply->etag && !strstr(object->etag, reply->etag)) ||
        (object->size >= 0 && size >= 0 && size != object->size))
        return has_changed(download);
    object->etag = object->etag ? object->etag : reply->etag;
    object->size = size >= 0 ? size : object->size;
    download->position = range ? download->position : 0;
    download->has_checked = true;
    return lseek(download->fd, download->position, SEEK_SET) >= 0 || fail_errno(download->call.err, "cannot keep it");
}

static bool take_bytes(void *context, const struct http_reply *reply, const char *bytes, size_t size) {
    struct download *download = context;
    if (!download->has_checked && !check_reply(download, reply))
        return false;
    download->position += (int64_t)size;
    return fd_write(download->fd, bytes, size) || fail_errno(download->call.err, "cannot keep it in the cache");
}

/* A reply that breaks off is taken up where it ended. */
static bool download_rest(struct download *download, const struct connection_def *connection) {
    struct remote_call call = download->call;
    const char *url = download->object.url;
    struct http_request request;
    struct http_reply reply;
    struct backoff backoff = {0};
    int64_t farthest = download->position;
    bool sent;
    do {
        if (!prepare(call, connection, bucket_of(call.arena, url), url_escape(call.arena, key_of(url), true),
                     (struct cell){0}, &request))
            return false;
        if (download->position)
            PUSH(call.arena, request.headers,
                 arena_printf(call.arena, "Range: bytes=%" PRId64 "-", download->position));
        if (download->object.etag)
            PUSH(call.arena, request.headers, CONCAT(call.arena, "If-Match: ", download->object.etag));
        request.take = take_bytes;
        request.context = download;
        download->has_checked = false;
        sent = http_send(call, &request, &reply);
        if (sent && reply.status / 100 == 2 && download->position < download->object.size)
            sent =
                download->has_checked ? fail(call.err, ECONNRESET, "the reply was cut short") : has_changed(download);
        backoff = download->position > farthest ? (struct backoff){0} : backoff;
        farthest = MAX(farthest, download->position);
    } while (http_should_retry(call, &backoff, sent, &reply));
    if (sent && reply.status == 404)
        return fail(call.err, ESTALE, "it is gone");
    if (sent && (reply.status == 412 || reply.status == 416))
        return has_changed(download);
    return sent && (reply.status / 100 == 2 || refuse(call, &request, &reply));
}

bool s3_read(struct remote_call call, const struct connection_def *connection, struct s3_object object, int64_t start,
             int fd) {
    struct download download = {.call = call, .object = object, .fd = fd, .position = start};
    download.call.arena = arena_new();
    bool ok = download_rest(&download, connection);
    arena_free(download.call.arena);
    if (!ok)
        error_prefix(call.err, "cannot read %s", object.url);
    return ok;
}

bool s3_send(struct remote_call call, const struct connection_def *connection, struct s3_order order,
             struct http_reply *reply) {
    struct http_request request;
    bool ok = prepare(call, connection, bucket_of(call.arena, order.url),
                      url_escape(call.arena, key_of(order.url), true), order.body, &request);
    if (ok) {
        request.method = order.method;
        if (order.body.text)
            PUSH(call.arena, request.headers, "Content-Type: application/octet-stream");
        if (order.condition)
            PUSH(call.arena, request.headers, order.condition);
        ok = (order.is_tried_once ? http_send : http_send_patiently)(call, &request, reply);
    }
    if (ok && reply->status / 100 != 2) {
        ok = refuse(call, &request, reply);
        if (reply->status == 412 || reply->status == 409) /* the second, beside another conditional write */
            call.err->code = ESTALE;
        else if (reply->status == 404 && !strstr(call.err->message, "NoSuchBucket"))
            call.err->code = ENOENT;
        else if (reply->status == 501)
            call.err->code = ENOTSUP;
    }
    if (!ok)
        error_prefix(call.err, "%s", order.url);
    return ok;
}
