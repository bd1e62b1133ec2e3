#include "engine/remote/http.h"

#include "base/clock.h"

#include <ctype.h>
#include <curl/curl.h>

#define FIRST_PAUSE_SECONDS 0.1
#define PATIENCE_SECONDS 20.0
enum { CONNECT_SECONDS = 5, SILENT_SECONDS = 15, MOST_FAILURES = 6, MOST_IDLE = 16, LARGEST_BODY = 256 << 20 };

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static CURL *idle[MOST_IDLE];
static size_t idle_count;

static CURL *borrow_handle(void) {
    pthread_mutex_lock(&pool_lock); /* the first one also starts the library, which no other may meanwhile */
    CURL *handle = idle_count ? idle[--idle_count] : curl_easy_init();
    pthread_mutex_unlock(&pool_lock);
    return handle;
}

static void return_handle(CURL *handle) {
    curl_easy_reset(handle);
    pthread_mutex_lock(&pool_lock);
    bool is_kept = idle_count < MOST_IDLE;
    if (is_kept)
        idle[idle_count++] = handle;
    pthread_mutex_unlock(&pool_lock);
    if (!is_kept)
        curl_easy_cleanup(handle);
}

struct transfer {
    struct remote_call call;
    const struct http_request *request;
    struct http_reply *reply;
    CURL *handle;
    bool was_stopped; /* by us, with an error */
};

static const char *header(const struct transfer *transfer, const char *name) {
    struct curl_header *found;
    return curl_easy_header(transfer->handle, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK
               ? arena_text(transfer->call.arena, found->value)
               : NULL;
}

static void read_head(const struct transfer *transfer) {
    struct http_reply *reply = transfer->reply;
    curl_off_t length = -1;
    if (reply->status)
        return;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_easy_getinfo(transfer->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    reply->content_length = length;
    reply->etag = header(transfer, "ETag");
    reply->content_range = header(transfer, "Content-Range");
    reply->bucket_region = header(transfer, "x-amz-bucket-region");
}

static size_t on_bytes(char *bytes, size_t unit, size_t size, void *context) {
    struct transfer *transfer = context;
    struct http_reply *reply = transfer->reply;
    read_head(transfer);
    if (transfer->request->take && reply->status / 100 == 2) {
        transfer->was_stopped = !transfer->request->take(transfer->request->context, reply, bytes, size);
    } else if (reply->body.len > LARGEST_BODY) {
        error_set(transfer->call.err, EIO, "the reply is longer than %d MB", LARGEST_BODY >> 20);
        transfer->was_stopped = true;
    } else {
        buf_append(&reply->body, bytes, size);
    }
    return transfer->was_stopped ? 0 : size;
}

static int on_progress(void *transfer, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent) {
    return cancel_fired(((struct transfer *)transfer)->call.cancel);
}

static void configure(struct transfer *transfer) {
    const struct http_request *request = transfer->request;
    CURL *handle = transfer->handle;
    curl_easy_setopt(handle, CURLOPT_URL, request->url);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "cuboidfs/" VERSION);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->body)
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body);
    if (request->body_size)
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
    if (request->password) {
        curl_easy_setopt(handle, CURLOPT_USERNAME, request->user);
        curl_easy_setopt(handle, CURLOPT_PASSWORD, request->password);
    }
    if (request->signing)
        curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, request->signing);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 1L << 19);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
}

static bool may_pass(CURLcode code) {
    return code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_URL_MALFORMAT && code != CURLE_SSL_CACERT_BADFILE;
}

bool http_send(struct remote_call call, const struct http_request *request, struct http_reply *reply) {
    char detail[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = NULL;
    struct transfer transfer = {.call = call, .request = request, .reply = reply, .handle = borrow_handle()};
    *reply = (struct http_reply){.body.arena = call.arena};
    if (!transfer.handle)
        return fail(call.err, EIO, "cannot start libcurl");
    EACH (line, request->headers)
        headers = curl_slist_append(headers, *line);
    configure(&transfer);
    curl_easy_setopt(transfer.handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(transfer.handle, CURLOPT_ERRORBUFFER, detail);
    CURLcode code = curl_easy_perform(transfer.handle);
    read_head(&transfer);
    return_handle(transfer.handle);
    curl_slist_free_all(headers);
    if (code == CURLE_OK)
        return true;
    if (!transfer.was_stopped && cancel_allows(call.cancel, call.err))
        error_set(call.err, may_pass(code) ? ECONNRESET : EIO, "%s", *detail ? detail : curl_easy_strerror(code));
    return false;
}

bool http_should_retry(struct remote_call call, struct backoff *backoff, bool sent, const struct http_reply *reply) {
    long status = reply->status;
    bool is_passing =
        sent ? status == 408 || status == 429 || (status >= 500 && status != 501) : call.err->code == ECONNRESET;
    if (!is_passing)
        return false;
    if (!sent)
        call.err->code = EIO;
    double now = clock_seconds();
    backoff->first_failure = backoff->failures++ ? backoff->first_failure : now;
    if (backoff->failures >= MOST_FAILURES || now > backoff->first_failure + PATIENCE_SECONDS)
        return false;
    double jitter = (double)(clock_unix_ms() % 100) / 200; /* so that many clients do not all come back at once */
    double until = now + FIRST_PAUSE_SECONDS * (1 << (backoff->failures - 1)) * (1 - jitter);
    while (clock_seconds() < until && !cancel_fired(call.cancel))
        clock_sleep(FIRST_PAUSE_SECONDS / 10);
    return !cancel_fired(call.cancel);
}

bool http_send_patiently(struct remote_call call, const struct http_request *request, struct http_reply *reply) {
    struct backoff backoff = {0};
    bool sent;
    do
        sent = http_send(call, request, reply);
    while (http_should_retry(call, &backoff, sent, reply));
    return sent;
}

const char *url_escape(struct arena *arena, const char *text, bool keeps_slashes) {
    struct buf escaped = {.arena = arena};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if ((*at < 128 && isalnum(*at)) || strchr(keeps_slashes ? "-._~/" : "-._~", *at))
            buf_byte(&escaped, (char)*at);
        else
            buf_printf(&escaped, "%%%02X", *at);
    }
    return buf_text(&escaped);
}
