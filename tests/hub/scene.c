#include "hub/scene.h"

#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "import/hub.h"

server *hub;
watcher seen;

static int scene_number;

static void reset_environment(void)
{
    static const char *const names[] = {"HF_HUB_CACHE",
                                        "HUGGINGFACE_HUB_CACHE",
                                        "XDG_CACHE_HOME",
                                        "HF_TOKEN",
                                        "HUGGING_FACE_HUB_TOKEN",
                                        "HF_TOKEN_PATH",
                                        "HF_HUB_OFFLINE",
                                        "TRANSFORMERS_OFFLINE",
                                        "http_proxy",
                                        "https_proxy",
                                        "HTTPS_PROXY",
                                        "all_proxy",
                                        "ALL_PROXY",
                                        "no_proxy",
                                        "NO_PROXY"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
    setenv("HOME", scratch_path("user"), 1);
    setenv("HF_HOME", scratch_path("home%d", ++scene_number), 1);
    setenv("HF_ENDPOINT", hub->hub, 1);
    setenv("HF_HUB_ETAG_TIMEOUT", "600", 1);
    setenv("HF_HUB_DOWNLOAD_TIMEOUT", "600", 1);
}

int scene_reset(void **state)
{
    (void)state;
    server_stop(hub);
    hub = server_start();
    reset_environment();
    seen = (watcher){0};
    memcpy(hub->commit, COMMIT, sizeof COMMIT);
    serve_text("config.json", "{\"model_type\": \"vit\"}\n");
    serve_text("preprocessor_config.json", "{\"size\": 224}\n");
    serve_large(WEIGHTS, WEIGHTS_BYTES, 0);
    return 0;
}

/* ---- The server's side ---- */

served_file *served(const char *name)
{
    for (int i = 0; i < SERVER_FILES; i++)
        if (strcmp(hub->files[i].name, name) == 0)
            return &hub->files[i];
    return NULL;
}

static served_file *place_file(const char *name, size_t size, bool large)
{
    served_file *file = served(name) ? served(name) : served("");
    if (!file)
        fail_here(__FILE__, __LINE__, "the server has no room for %s", name);
    snprintf(file->name, sizeof file->name, "%s", name);
    file->size = size;
    file->large = large;
    return file;
}

static served_file *with_etag(served_file *file, const uint8_t *digest, size_t size)
{
    for (size_t i = 0; i < size; i++)
        snprintf(file->etag + 2 * i, 3, "%02x", digest[i]);
    return file;
}

served_file *serve_text(const char *name, const char *text)
{
    served_file *file = place_file(name, strlen(text), false);
    memcpy(file->bytes, text, file->size);
    char blob[1024];
    int length = snprintf(blob, sizeof blob, "blob %zu%c%s", file->size, '\0', text);
    struct sha1_ctx hash;
    uint8_t digest[SHA1_DIGEST_SIZE];
    sha1_init(&hash);
    sha1_update(&hash, (size_t)length, (const uint8_t *)blob);
    sha1_digest(&hash, sizeof digest, digest);
    return with_etag(file, digest, sizeof digest);
}

served_file *serve_large(const char *name, size_t size, int variant)
{
    served_file *file = place_file(name, size, true);
    for (size_t i = 0; i < size; i++)
        file->bytes[i] = (char)(i + i / 251 + i / 65521 + (size_t)variant);
    struct sha256_ctx hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_init(&hash);
    sha256_update(&hash, size, (const uint8_t *)file->bytes);
    sha256_digest(&hash, sizeof digest, digest);
    return with_etag(file, digest, sizeof digest);
}

void serve_no(const char *name)
{
    place_file(name, 0, false)->name[0] = '\0';
}

void add_fault(server_fault fault)
{
    int at = SERVER_FAULTS;
    while (at > 0 && hub->faults[at - 1].times == 0)
        at--;
    assert_true(at < SERVER_FAULTS);
    hub->faults[at] = fault;
}

int count_requests(const char *method, const char *file)
{
    int count = 0;
    for (const logged_request *r = hub->log; r < hub->log + hub->requests; r++)
        count += !r->at_store && strcmp(r->method, method) == 0 && (!file || strcmp(path_name(r->path), file) == 0);
    return count;
}

const logged_request *last_request(void)
{
    assert_true(hub->requests > 0);
    return &hub->log[hub->requests - 1];
}

/* ---- The user's side ---- */

static void append(char list[static sizeof seen.notes], const char *message)
{
    size_t used = strlen(list);
    snprintf(list + used, sizeof seen.notes - used, "%s\n", message);
}

static void on_note(void *user, const char *message)
{
    append(((watcher *)user)->notes, message);
}

static void on_warning(void *user, const char *message)
{
    append(((watcher *)user)->warnings, message);
}

static void on_progress(void *user, const vit22_progress *progress)
{
    watcher *w = user;
    if (strcmp(progress->stage, "downloading") == 0) {
        w->downloaded = progress->done;
        w->total = progress->total;
    }
}

static int is_cancelled(void *user)
{
    const watcher *w = user;
    return (w->cancel_at && w->downloaded >= w->cancel_at) ||
           (w->cancel_on && (strstr(w->notes, w->cancel_on) || strstr(w->warnings, w->cancel_on)));
}

const char *fetch(const char *name)
{
    static const vit22_observer observer = {sizeof observer, &seen, on_progress, on_note, on_warning, is_cancelled};
    static char *folder;
    mem_free(folder);
    hub_settings settings;
    bool ok = hub_settings_read(&settings, &err);
    settings.longest_wait = seen.longest_wait;
    folder = ok ? hub_snapshot_with(name, &settings, &observer, &err) : NULL;
    hub_settings_free(&settings);
    return folder;
}

const char *cached(const char *format, ...)
{
    char name[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return scratch_path("home%d/hub/models--owner--model/%s", scene_number, name);
}

const char *partial_weights(void)
{
    return cached("blobs/%s.incomplete", served(WEIGHTS)->etag);
}

void assert_has(const char *folder, const char *name)
{
    assert_ok(folder);
    char path[4096];
    size_t size;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    const char *bytes = read_file(path, &size);
    assert_int_equal(size, served(name)->size);
    assert_true(memcmp(bytes, served(name)->bytes, size) == 0);
}

void assert_fetches_whole(void)
{
    const char *folder = fetch(MODEL);
    assert_has(folder, "config.json");
    assert_has(folder, WEIGHTS);
    assert_false(path_is_file(partial_weights()));
}

void assert_nothing_looks_complete(void)
{
    assert_false(path_is_file(cached("blobs/%s", served(WEIGHTS)->etag)));
    assert_false(path_is_file(cached("snapshots/" COMMIT "/" WEIGHTS)));
    assert_false(path_is_file(cached("refs/main")));
    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, "not in the cache");
    assert_fails(fetch(MODEL "@" COMMIT), VIT22_ERROR_IO, "not in the cache");
    unsetenv("HF_HUB_OFFLINE");
}
