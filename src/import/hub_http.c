#include "import/hub_http.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/text.h"
#include "import/hub_curl.h"

enum { REDIRECT_LIMIT = 10, POLL_MILLISECONDS = 50, BUFFER_BYTES = 1 << 18 };

/* "https://host:443". Empty for anything but http and https. */
typedef struct {
    char text[300];
} origin;

struct hub_http {
    const curl_functions *curl;
    const hub_settings *settings;
    const vit22_observer *observer;
    CURLM *multi; /* keeps connections between requests */
    CURLU *url;   /* of the request under way */
    char *authorization;
    origin endpoint;
};

static bool out_of_memory(vit22_error *err)
{
    return FAIL(err, VIT22_ERROR_MEMORY, "out of memory");
}

/* Moves to an address, which may be relative to the one before. */
static origin go_to(const hub_http *http, const char *address)
{
    const curl_functions *curl = http->curl;
    origin found = {""};
    char *scheme = NULL, *host = NULL, *port = NULL;
    if (!curl->url_set(http->url, CURLUPART_URL, address, 0) &&
        !curl->url_get(http->url, CURLUPART_SCHEME, &scheme, 0) &&
        !curl->url_get(http->url, CURLUPART_HOST, &host, 0) &&
        !curl->url_get(http->url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) &&
        (strcmp(scheme, "https") == 0 || strcmp(scheme, "http") == 0) &&
        snprintf(found.text, sizeof found.text, "%s://%s:%s", scheme, host, port) >= (int)sizeof found.text)
        found.text[0] = '\0';
    curl->free(scheme);
    curl->free(host);
    curl->free(port);
    return found;
}

static bool start_client(hub_http *http, vit22_error *err)
{
    const char *token = http->settings->token;
    if (!(http->curl = hub_curl_load(err)) ||
        (token && !(http->authorization = text_format(err, "Authorization: Bearer %s", token))))
        return false;
    if (!(http->multi = http->curl->multi_init()) || !(http->url = http->curl->url()))
        return out_of_memory(err);
    http->endpoint = go_to(http, http->settings->endpoint);
    return http->endpoint.text[0] ||
           FAIL(err, VIT22_ERROR_USAGE, "HF_ENDPOINT must be an address that starts with https:// or http://");
}

hub_http *hub_http_open(const hub_settings *settings, const vit22_observer *observer, vit22_error *err)
{
    hub_http *http = mem_alloc(1, sizeof *http, err);
    if (!http)
        return NULL;
    *http = (hub_http){.settings = settings, .observer = observer};
    if (start_client(http, err))
        return http;
    hub_http_close(http);
    return NULL;
}

void hub_http_close(hub_http *http)
{
    if (!http)
        return;
    if (http->multi)
        http->curl->multi_cleanup(http->multi);
    if (http->url)
        http->curl->url_cleanup(http->url);
    mem_free(http->authorization);
    mem_free(http);
}

const char *hub_http_origin(const hub_http *http)
{
    return http->endpoint.text;
}

/* ---- One question and its answer ---- */

typedef struct {
    const hub_http *http;
    const hub_request *request;
    hub_reply *reply;
    vit22_error *err;
    origin server;
    struct curl_slist token; /* its `data` is NULL once a redirect has left the endpoint */
    double heard_at;
    bool refused; /* by the receiver, which has said why */
    char complaint[CURL_ERROR_SIZE];
} exchange;

static size_t take_header(char *line, size_t size, size_t count, void *user)
{
    exchange *x = user;
    hub_reply_read_line(x->reply, line, size * count);
    x->heard_at = machine_seconds();
    return size * count;
}

/* The page that comes with a redirect or an error is of no use, and might never end, so it is cut off. */
static size_t take_body(char *bytes, size_t size, size_t count, void *user)
{
    exchange *x = user;
    if (!hub_reply_is_content(x->reply))
        return 0;
    x->refused = !x->request->receive(x->request->user, x->reply, bytes, size * count, x->err);
    x->heard_at = machine_seconds();
    return x->refused ? 0 : size * count;
}

/* libcurl finds proxies in the environment by itself, but not certificates. */
static bool set_options(exchange *x, CURL *easy)
{
    __typeof__(curl_easy_setopt) *set = x->http->curl->easy_setopt;
    const hub_settings *settings = x->http->settings;
    char range[32];
    snprintf(range, sizeof range, "%" PRId64 "-", x->request->from);
    CURLcode codes[] = {
        set(easy, CURLOPT_CURLU, x->http->url),
        set(easy, CURLOPT_NOBODY, (long)!x->request->receive),
        set(easy, CURLOPT_RANGE, x->request->from > 0 ? range : NULL),
        set(easy, CURLOPT_HTTPHEADER, x->token.data ? &x->token : NULL),
        set(easy, CURLOPT_USERAGENT, "vit22"),
        set(easy, CURLOPT_ACCEPT_ENCODING, "identity"),
        set(easy, CURLOPT_NOSIGNAL, 1L),
        set(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L),
        set(easy, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES),
        set(easy, CURLOPT_ERRORBUFFER, x->complaint),
        set(easy, CURLOPT_HEADERFUNCTION, take_header),
        set(easy, CURLOPT_HEADERDATA, x),
        set(easy, CURLOPT_WRITEFUNCTION, take_body),
        set(easy, CURLOPT_WRITEDATA, x),
        settings->ca_file ? set(easy, CURLOPT_CAINFO, settings->ca_file) : CURLE_OK,
        settings->ca_folder ? set(easy, CURLOPT_CAPATH, settings->ca_folder) : CURLE_OK,
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i] == CURLE_OUT_OF_MEMORY)
            return false;
    return true;
}

static bool judge(const exchange *x, CURLcode code)
{
    if (x->refused)
        return false;
    if (code == CURLE_OK || (code == CURLE_WRITE_ERROR && !hub_reply_is_content(x->reply)))
        return true;
    bool certificate = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    x->reply->transient = !certificate;
    return FAIL(x->err, VIT22_ERROR_IO, "the connection to %s failed: %s%s", x->server.text,
                x->complaint[0] ? x->complaint : x->http->curl->easy_strerror(code),
                certificate ? "; SSL_CERT_FILE names the certificates to trust" : "");
}

/* A loop of our own, so that cancelling and silence are noticed at once. */
static bool await_answer(exchange *x)
{
    const hub_http *http = x->http;
    double timeout = x->request->receive ? http->settings->data_timeout : http->settings->answer_timeout;
    x->heard_at = machine_seconds();
    while (observe_may_continue(http->observer, x->err)) {
        int count;
        if (http->curl->multi_perform(http->multi, &count))
            return out_of_memory(x->err);
        const CURLMsg *done = http->curl->multi_info_read(http->multi, &count);
        if (done)
            return judge(x, done->data.result);
        if (machine_seconds() - x->heard_at > timeout) {
            x->reply->transient = true;
            return FAIL(x->err, VIT22_ERROR_IO, "%s was silent for %g s", x->server.text, timeout);
        }
        http->curl->multi_poll(http->multi, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    return false;
}

static bool ask(exchange *x)
{
    const hub_http *http = x->http;
    CURL *easy = http->curl->easy_init();
    bool added = easy && set_options(x, easy) && !http->curl->multi_add_handle(http->multi, easy);
    bool ok = added ? await_answer(x) : out_of_memory(x->err);
    if (added)
        http->curl->multi_remove_handle(http->multi, easy);
    http->curl->easy_cleanup(easy);
    return ok;
}

/* ---- Redirects ---- */

static bool is_secure(const origin *server)
{
    return text_starts_with(server->text, "https:");
}

/* The hub describes a large file as it redirects to the store, which need not be asked. */
static bool is_final(const hub_request *request, const hub_reply *reply)
{
    return !hub_reply_is_redirect(reply) ||
           (!request->receive && reply->commit[0] && reply->etag[0] && reply->size >= 0);
}

bool hub_http_send(hub_http *http, const hub_request *request, hub_reply *reply, vit22_error *err)
{
    hub_reply_start(reply);
    exchange x = {http, request, reply, err, go_to(http, request->url), {http->authorization}};
    for (int redirects = 0; redirects <= REDIRECT_LIMIT; redirects++) {
        if (strcasecmp(x.server.text, http->endpoint.text) != 0)
            x.token.data = NULL;
        if (!ask(&x))
            return false;
        if (is_final(request, reply))
            return true;
        origin next = go_to(http, reply->last.location);
        if (!next.text[0] || (is_secure(&x.server) && !is_secure(&next)))
            return FAIL(err, VIT22_ERROR_IO, "%s redirects to an address that is not %s", x.server.text,
                        is_secure(&x.server) ? "https" : "http or https");
        x.server = next;
    }
    return FAIL(err, VIT22_ERROR_IO, "%s redirects more than %d times", http->endpoint.text, REDIRECT_LIMIT);
}
