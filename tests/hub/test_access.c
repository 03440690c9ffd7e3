/* Tokens, refusals, and names that must not be trusted. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "hub/scene.h"

#define TOKEN "hf_secret"

static void assert_token_went_to_the_hub_alone(const char *header)
{
    assert_true(last_request()->at_store);
    for (const logged_request *r = hub->log; r < hub->log + hub->requests; r++)
        assert_string_equal(r->token, r->at_store ? "" : header);
}

static void redirect(const char *method, const char *file, int times, const char *start, const char *rest)
{
    server_fault fault = {.kind = ANSWER, .times = times};
    snprintf(fault.method, sizeof fault.method, "%s", method);
    snprintf(fault.file, sizeof fault.file, "%s", file);
    snprintf(fault.answer, sizeof fault.answer, "307 Moved\r\nLocation: %s%s", start, rest);
    add_fault(fault);
}

TEST(the_token_follows_a_redirect_within_the_hub_but_not_to_another_port)
{
    setenv("HF_TOKEN", TOKEN "\n", 1);
    redirect("HEAD", "config.json", 1, "", "/owner/renamed/resolve/main/config.json");
    redirect("GET", "config.json", 1, hub->hub, "/api/resolve-cache/config.json");
    assert_fetches_whole();
    assert_string_equal(hub->log[1].path, "/owner/renamed/resolve/main/config.json");
    assert_string_equal(hub->log[3].path, "/api/resolve-cache/config.json");
    assert_token_went_to_the_hub_alone("Bearer " TOKEN);
}

/* The server is its own proxy, so the other host's name is never looked up. */
TEST(a_proxy_is_used_and_another_host_on_the_same_port_gets_no_token)
{
    setenv("HF_TOKEN", TOKEN, 1);
    setenv("http_proxy", hub->hub, 1);
    snprintf(hub->store, sizeof hub->store, "http://store.invalid%.6s", strrchr(hub->hub, ':'));
    assert_fetches_whole();
    assert_true(hub->log[0].proxied && last_request()->proxied);
    assert_token_went_to_the_hub_alone("Bearer " TOKEN);
}

TEST(the_token_comes_from_the_variable_or_else_the_file)
{
    assert_fetches_whole();
    assert_token_went_to_the_hub_alone("");
    write_text(cached("../../token"), " from_file\r\n");
    assert_fetches_whole();
    assert_string_equal(last_request()->token, "Bearer from_file");
    setenv("HF_TOKEN", TOKEN, 1);
    assert_fetches_whole();
    assert_string_equal(last_request()->token, "Bearer " TOKEN);
    setenv("HF_TOKEN", TOKEN "\r\nX-Other: header", 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_USAGE, "HF_TOKEN must hold an access token alone");
    assert_null(strstr(err.message, TOKEN));
}

TEST(a_refusal_names_its_cure_and_is_not_retried)
{
    static const struct {
        server_fault fault;
        const char *without_token, *with_token;
    } cases[] = {
        {{"HEAD", "config.json", ANSWER, ALWAYS, .answer = "401 No\r\nX-Error-Message: " TOKEN " is invalid"},
         "(HTTP 401); check the name, and set HF_TOKEN",
         "that HF_TOKEN is valid"},
        {{"HEAD", "config.json", ANSWER, ALWAYS, .answer = "403 No"}, "HTTP 403", "that HF_TOKEN is valid"},
        {{"HEAD", "config.json", ANSWER, ALWAYS, .answer = "404 No\r\nX-Error-Code: RepoNotFound"},
         "no such model",
         "no such model"},
        {{"HEAD", "config.json", ANSWER, ALWAYS, .answer = "404 No\r\nX-Error-Code: RevisionNotFound"},
         "no revision \"main\"",
         "no revision \"main\""},
        {{"HEAD", "config.json", ANSWER, ALWAYS, .answer = "404 No"}, "(HTTP 404); check the name", "HTTP 404"},
        {{"HEAD", WEIGHTS, ANSWER, ALWAYS, .answer = "403 No\r\nX-Error-Code: GatedRepo"},
         "gated (HTTP 403); accept its terms",
         "HF_TOKEN is of that account"},
        {{"GET", WEIGHTS, ANSWER, ALWAYS, .answer = "404 No"}, "no such file", "no such file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scene_reset(NULL);
        add_fault(cases[i].fault);
        assert_fails(fetch(MODEL), VIT22_ERROR_IO, cases[i].without_token);
        setenv("HF_TOKEN", TOKEN, 1);
        assert_fails(fetch(MODEL), VIT22_ERROR_IO, cases[i].with_token);
        assert_true(strstr(err.message, MODEL) && !strstr(err.message, TOKEN));
        assert_int_equal(count_requests(cases[i].fault.method, cases[i].fault.file), 2);
        assert_nothing_looks_complete();
    }
}

TEST(a_repository_without_safetensors_is_explained)
{
    hub->terse = true;
    serve_no(WEIGHTS);
    assert_fails(fetch(MODEL), VIT22_ERROR_UNSUPPORTED, "it has no " WEIGHTS);
    serve_large("pytorch_model.bin", 100, 0);
    assert_fails(fetch(MODEL), VIT22_ERROR_UNSUPPORTED, "only a pickle (pytorch_model.bin)");
    assert_int_equal(count_requests("GET", "pytorch_model.bin"), 0);
}

TEST(a_malformed_name_is_refused_before_any_request)
{
    char too_long[400] = "hf:owner/";
    memset(too_long + strlen(too_long), 'a', 300);
    const char *const names[] = {"hf:",         "hf:model",     "hf:owner/", "hf:/model",        "hf:../model",
                                 "hf:owner/..", "hf:a/b/c",     "hf:a--b/c", "hf:a/b c",         "hf:a/b?x",
                                 "hf:a@b/c",    MODEL "@",      MODEL "@..", MODEL "@a/../../b", MODEL "@/a",
                                 MODEL "@a/",   MODEL "@a%2Fb", too_long};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_fails(fetch(names[i]), VIT22_ERROR_USAGE, "expected hf:OWNER/NAME[@REVISION]");
    assert_int_equal(hub->requests, 0);
}

TEST(a_commit_or_etag_that_is_a_path_is_refused)
{
    static const server_fault faults[] = {
        {"HEAD", "config.json", ANSWER, 1, .answer = "200 OK\r\nETag: abc\r\nX-Repo-Commit: ../../../out"},
        {"HEAD", "config.json", ANSWER, 1, .answer = "200 OK\r\nETag: abc"},
        {"HEAD", "config.json", ANSWER, 1, .answer = "200 OK\r\nETag: \"a/../../../../out\"\r\nX-Repo-Commit: " COMMIT},
        {"HEAD", "config.json", ANSWER, 1,
         .answer = "200 OK\r\nX-Linked-Etag: ..\r\nETag: abc\r\nX-Repo-Commit: " COMMIT},
        {"HEAD", "config.json", ANSWER, 1, .answer = "200 OK\r\nX-Repo-Commit: " COMMIT},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        add_fault(faults[i]);
        assert_fails(fetch(MODEL), VIT22_ERROR_IO, i < 2 ? "no valid X-Repo-Commit" : "no valid ETag");
    }
    assert_false(path_is_folder(getenv("HF_HOME")));
}

TEST(a_shard_or_ref_that_is_a_path_is_refused)
{
    static const char *const maps[] = {"{\"w\": \"../../out.safetensors\"}", "{\"w\": \"/out.safetensors\"}",
                                       "{\"w\": \"weights.bin\"}", "{\"w\": 3}", "{}"};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        char index[256];
        snprintf(index, sizeof index, "{\"weight_map\": %s}", maps[i]);
        scene_reset(NULL);
        serve_no(WEIGHTS);
        serve_text(WEIGHTS ".index.json", index);
        assert_fails(fetch(MODEL), VIT22_ERROR_DAMAGED, WEIGHTS ".index.json: ");
        assert_contains(last_request()->path, "index.json");
    }
    write_text(cached("out/config.json"), "{}");
    write_text(cached("out/" WEIGHTS), "");
    write_text(cached("refs/main"), "../out");
    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, "not in the cache");
}

TEST(only_http_is_spoken_and_redirects_end)
{
    const char *local = scratch_path("local/config.json");
    write_text(local, "{}");
    redirect("GET", "config.json", 1, "file://", local);
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, "redirects to an address that is not http or https");
    redirect("GET", "config.json", ALWAYS, "", "config.json");
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, "redirects more than 10 times");

    char endpoint[4096];
    snprintf(endpoint, sizeof endpoint, "file://%s", scratch_path("local"));
    setenv("HF_ENDPOINT", endpoint, 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_USAGE, "HF_ENDPOINT must be an address that starts with https://");
}

TEST(an_endpoint_may_have_a_path_and_its_password_is_never_shown)
{
    char endpoint[128];
    snprintf(endpoint, sizeof endpoint, "http://user:" TOKEN "@%s/mirror/", hub->hub + strlen("http://"));
    setenv("HF_ENDPOINT", endpoint, 1);
    add_fault((server_fault){"HEAD", "config.json", ANSWER, 1, .answer = "502 No"});
    assert_fetches_whole();
    assert_string_equal(hub->log[0].path, "/mirror/owner/model/resolve/main/config.json");
    assert_true(strstr(seen.warnings, hub->hub) && !strstr(seen.warnings, TOKEN));
    assert_string_equal(last_request()->token, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(the_token_follows_a_redirect_within_the_hub_but_not_to_another_port),
        HUB_TEST(a_proxy_is_used_and_another_host_on_the_same_port_gets_no_token),
        HUB_TEST(the_token_comes_from_the_variable_or_else_the_file),
        HUB_TEST(a_refusal_names_its_cure_and_is_not_retried),
        HUB_TEST(a_repository_without_safetensors_is_explained),
        HUB_TEST(a_malformed_name_is_refused_before_any_request),
        HUB_TEST(a_commit_or_etag_that_is_a_path_is_refused),
        HUB_TEST(a_shard_or_ref_that_is_a_path_is_refused),
        HUB_TEST(only_http_is_spoken_and_redirects_end),
        HUB_TEST(an_endpoint_may_have_a_path_and_its_password_is_never_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
