/* Names of models, the headers of the hub's replies, and what its cache holds. Nothing here opens a socket. */
#include <string.h>

#include "base/text.h"
#include "fuzz.h"
#include "import/hub_files.h"
#include "import/hub_reply.h"

#define COMMIT "0123456789abcdef0123456789abcdef01234567"

static hub_repo cached;
static const char *ref_path;

static void seed_names(void)
{
    seed_text("hf:owner/name");
    seed_text("hf:a-b/c_d.e@refs/pr/3");
    seed_text("hf:a/b@" COMMIT);
}

static void assert_stays_inside(const char *path)
{
    assert_true(!strstr(path, "/../") && !text_ends_with(path, "/..") && !strchr(path, '\\'));
}

static bool parse_name(fuzz_input input)
{
    hub_repo repo;
    if (!hub_repo_parse(input.text, "cache", &repo, &err))
        return false;
    assert_stays_inside(hub_file_path(&repo, repo.revision).text);
    assert_true(!strchr(repo.owner, '/') && !strchr(repo.name, '/'));
    return true;
}

static void seed_cached_files(void)
{
    assert_ok(hub_repo_parse("hf:a/b@" COMMIT, scratch_path("cache"), &cached, &err));
    ref_path = scratch_path("cache/models--a--b/refs/main");
    seed_text(COMMIT "\n");
    seed_json("{'weight_map': {'x': 'model-1.safetensors', 'y': 'model-2.safetensors'}}");
}

static bool provide_shards(void *user, const char *file, bool *found, vit22_error *fault)
{
    (void)user, (void)fault;
    assert_true(hub_is_plain_name(file));
    assert_stays_inside(hub_file_path(&cached, file).text);
    *found = strcmp(file, HUB_WEIGHTS) != 0;
    return true;
}

/* The input is tried as a ref, and then as an index of shards. */
static bool parse_cached_file(fuzz_input input)
{
    hub_repo repo;
    char missing[HUB_NAME_SIZE];
    input_as_file(input, ref_path);
    assert_ok(hub_repo_parse("hf:a/b", cached.cache, &repo, &err) && hub_cache_read_ref(&repo, &err));
    assert_stays_inside(hub_snapshot_path(&repo).text);
    input_as_file(input, hub_file_path(&cached, HUB_WEIGHTS ".index.json").text);
    return repo.commit[0] || hub_files_gather(&cached, provide_shards, NULL, missing, &err);
}

#if CAN_DOWNLOAD
static void seed_replies(void)
{
    seed_text("HTTP/1.1 302 Found\r\nX-Repo-Commit: " COMMIT "\r\nX-Linked-Etag: W/\"abc\"\r\nX-Linked-Size: 12\r\n"
              "Location: /x\r\n\r\nHTTP/2 206 \r\ncontent-range: bytes 4-11/12\r\n");
    seed_text("HTTP/1.1 200 OK\r\nETag: \"abc\"\r\nContent-Length: 5\r\nRetry-After: 3\r\nX-Error-Code: x\r\n");
}

static bool parse_reply(fuzz_input input)
{
    hub_reply reply;
    hub_reply_start(&reply);
    for (size_t at = 0, length; at < input.size; at += length) {
        const char *end = memchr(input.text + at, '\n', input.size - at);
        length = end ? (size_t)(end - input.text) + 1 - at : input.size - at;
        hub_reply_read_line(&reply, input.text + at, length);
    }
    assert_true(strlen(reply.etag) < sizeof reply.etag && strlen(reply.commit) < sizeof reply.commit);
    assert_true(reply.size >= -1 && reply.last.range_start >= -1 && reply.last.retry_after >= -1);
    if (hub_is_plain_name(reply.etag))
        assert_stays_inside(hub_blob_path(&cached, reply.etag, "").text);
    return hub_reply_is_content(&reply) || FAIL(&err, VIT22_ERROR_IO, "it is not the file");
}
#endif

const fuzz_parser fuzz_parsers[] = {
    {"hub name", seed_names, parse_name},
    {"hub cache", seed_cached_files, parse_cached_file},
#if CAN_DOWNLOAD
    {"hub reply", seed_replies, parse_reply},
#endif
    {NULL},
};
