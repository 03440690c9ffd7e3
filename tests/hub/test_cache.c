/* Which files are fetched, where they go, and when the network is not needed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file_share.h"
#include "base/path.h"
#include "hub/scene.h"

#define INDEX "model.safetensors.index.json"

static void assert_links_to_blob(const char *name)
{
    char target[256] = "", wanted[256];
    assert_true(readlink(cached("snapshots/" COMMIT "/%s", name), target, sizeof target - 1) > 0);
    snprintf(wanted, sizeof wanted, "../../blobs/%s", served(name)->etag);
    assert_string_equal(target, wanted);
}

TEST(a_model_lands_in_the_standard_layout)
{
    serve_text("pytorch_model.bin", "a pickle");
    const char *folder = fetch(MODEL);
    assert_has(folder, WEIGHTS);
    assert_has(folder, "preprocessor_config.json");
    assert_string_equal(folder, cached("snapshots/" COMMIT));
    assert_string_equal(read_file(cached("refs/main"), NULL), COMMIT);
    assert_links_to_blob("config.json");
    assert_links_to_blob(WEIGHTS);
    assert_int_equal(count_requests("GET", NULL), 3);
    assert_string_equal(hub->log[0].path, "/owner/model/resolve/main/config.json");
    for (int i = 1; i < hub->requests; i++)
        assert_contains(hub->log[i].path, hub->log[i].at_store ? WEIGHTS : "/resolve/" COMMIT "/");
    assert_true(seen.downloaded == WEIGHTS_BYTES && seen.total == WEIGHTS_BYTES);
    assert_contains(seen.notes, "downloading " WEIGHTS " of owner/model (1.1 MB)");
    assert_string_equal(seen.warnings, "");
}

TEST(a_cached_model_costs_one_question_and_a_cached_commit_none)
{
    serve_no("preprocessor_config.json");
    assert_fetches_whole();
    assert_true(path_is_file(cached(".no_exist/" COMMIT "/preprocessor_config.json")));
    hub->requests = 0;
    assert_fetches_whole();
    assert_int_equal(hub->requests, 1);
    assert_has(fetch(MODEL "@" COMMIT), WEIGHTS);
    assert_int_equal(hub->requests, 1);
}

TEST(a_mirror_that_gives_no_reason_leaves_no_mark_of_absence)
{
    hub->terse = true;
    serve_no("preprocessor_config.json");
    assert_fetches_whole();
    assert_false(path_is_folder(cached(".no_exist")));
    serve_text("processor_config.json", "{}");
    assert_has(fetch(MODEL "@" COMMIT), "processor_config.json");
}

TEST(a_new_commit_fetches_only_what_changed)
{
    assert_fetches_whole();
    memcpy(hub->commit, NEXT_COMMIT, sizeof NEXT_COMMIT);
    serve_text("config.json", "{\"changed\": true}");
    hub->requests = 0;
    assert_fetches_whole();
    assert_int_equal(count_requests("GET", NULL), 1);
    assert_string_equal(read_file(cached("refs/main"), NULL), NEXT_COMMIT);
}

TEST(a_blob_that_is_there_is_checked_before_it_is_used)
{
    const served_file *weights = served(WEIGHTS), *config = served("config.json");
    write_file(cached("blobs/%s", weights->etag), weights->bytes, weights->size);
    write_file(cached("blobs/%s", config->etag), weights->bytes, config->size);
    assert_fetches_whole();
    assert_int_equal(count_requests("GET", WEIGHTS), 0);
    assert_int_equal(count_requests("GET", "config.json"), 1);

    assert_int_equal(remove(cached("blobs/%s", weights->etag)), 0); /* which leaves its link dangling */
    assert_fetches_whole();
}

TEST(shards_are_fetched_once_each)
{
    serve_no(WEIGHTS);
    serve_text(INDEX,
               "{\"weight_map\": {\"a\": \"1.safetensors\", \"b\": \"2.safetensors\", \"c\": \"1.safetensors\"}}");
    serve_large("1.safetensors", 1000, 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_DAMAGED, "the shard 2.safetensors, which the repository lacks");
    assert_false(path_is_file(cached("refs/main")));

    memcpy(hub->commit, NEXT_COMMIT, sizeof NEXT_COMMIT);
    serve_large("2.safetensors", 2000, 2);
    const char *folder = fetch(MODEL);
    assert_has(folder, "1.safetensors");
    assert_has(folder, "2.safetensors");
    assert_int_equal(count_requests("GET", "1.safetensors"), 1);

    assert_int_equal(remove(cached("snapshots/" NEXT_COMMIT "/2.safetensors")), 0);
    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, "2.safetensors is not in the cache");
}

TEST(a_revision_is_escaped_in_the_address_and_kept_as_a_ref)
{
    assert_has(fetch(MODEL "@refs/pr/3"), WEIGHTS);
    assert_string_equal(hub->log[0].path, "/owner/model/resolve/refs%2Fpr%2F3/config.json");
    assert_string_equal(read_file(cached("refs/refs/pr/3"), NULL), COMMIT);
    assert_false(path_is_file(cached("refs/main")));
    assert_fails(fetch(MODEL "@" NEXT_COMMIT), VIT22_ERROR_IO, "answered for another commit");
}

TEST(offline_mode_uses_the_cache_alone)
{
    setenv("HF_HUB_OFFLINE", "True", 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, "unset HF_HUB_OFFLINE");
    assert_int_equal(hub->requests, 0);
    setenv("HF_HUB_OFFLINE", "0", 1);
    assert_fetches_whole();
    setenv("HF_HUB_OFFLINE", "1", 1);
    hub->requests = 0;
    assert_fetches_whole();
    assert_int_equal(hub->requests, 0);
    assert_string_equal(seen.warnings, "");
}

TEST(with_the_network_down_the_cache_serves_at_once_with_a_warning)
{
    assert_fetches_whole();
    setenv("HF_ENDPOINT", server_dead_address(), 1);
    assert_fetches_whole();
    assert_contains(seen.warnings, "using the cached copy of owner/model");
    assert_int_equal(count_matches(seen.warnings, "\n"), 1);
    assert_fails(fetch("hf:owner/other"), VIT22_ERROR_IO,
                 "gave up after 5 attempts: the connection to http://127.0.0.1");
}

TEST(a_failed_update_keeps_the_commit_before)
{
    assert_fetches_whole();
    memcpy(hub->commit, NEXT_COMMIT, sizeof NEXT_COMMIT);
    serve_large(WEIGHTS, WEIGHTS_BYTES, 1);
    add_fault((server_fault){"GET", WEIGHTS, HANG_UP, ALWAYS});
    assert_ok(fetch(MODEL));
    assert_contains(seen.warnings, "may be out of date");
    assert_string_equal(fetch(MODEL), cached("snapshots/" COMMIT));
    assert_string_equal(read_file(cached("refs/main"), NULL), COMMIT);
}

static void assert_cache_is(const char *folder)
{
    const char *snapshot = fetch(MODEL);
    assert_ok(snapshot);
    assert_string_equal(snapshot, scratch_path("%s/models--owner--model/snapshots/" COMMIT, folder));
}

TEST(the_cache_is_where_the_variables_say)
{
    setenv("HF_HUB_CACHE", scratch_path("own"), 1);
    assert_cache_is("own");
    unsetenv("HF_HUB_CACHE");
    setenv("XDG_CACHE_HOME", scratch_path("xdg"), 1);
    setenv("HF_HOME", "~/models", 1);
    assert_cache_is("user/models/hub");
    setenv("HF_HOME", "", 1);
    assert_cache_is("xdg/huggingface/hub");
    unsetenv("XDG_CACHE_HOME");
    assert_cache_is("user/.cache/huggingface/hub");
    unsetenv("HOME");
    assert_fails(fetch(MODEL), VIT22_ERROR_USAGE, "set HF_HOME");
}

TEST(a_file_that_another_process_is_fetching_is_waited_for)
{
    const char *path = scratch_path("locked/.locks/models--owner--model/%s.lock", served(WEIGHTS)->etag);
    setenv("HF_HUB_CACHE", scratch_path("locked"), 1);
    write_text(path, "");
    file_lock *lock = file_lock_take(path, &err);
    assert_ok(lock);
    seen.cancel_on = "waiting for another process";
    assert_fails(fetch(MODEL), VIT22_ERROR_CANCELLED, "interrupted");
    assert_int_equal(count_requests("GET", WEIGHTS), 0);
    file_lock_release(lock);
    seen.cancel_on = NULL;
    assert_has(fetch(MODEL), WEIGHTS);
}

TEST(processes_that_start_together_download_each_file_once)
{
    pid_t children[4];
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        children[i] = fork();
        assert_true(children[i] >= 0);
        if (children[i] == 0)
            _exit(fetch(MODEL) ? 0 : 1);
    }
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        int status = -1;
        assert_int_equal(waitpid(children[i], &status, 0), children[i]);
        assert_int_equal(status, 0);
    }
    assert_fetches_whole();
    assert_int_equal(count_requests("GET", NULL), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(a_model_lands_in_the_standard_layout),
        HUB_TEST(a_cached_model_costs_one_question_and_a_cached_commit_none),
        HUB_TEST(a_mirror_that_gives_no_reason_leaves_no_mark_of_absence),
        HUB_TEST(a_new_commit_fetches_only_what_changed),
        HUB_TEST(a_blob_that_is_there_is_checked_before_it_is_used),
        HUB_TEST(shards_are_fetched_once_each),
        HUB_TEST(a_revision_is_escaped_in_the_address_and_kept_as_a_ref),
        HUB_TEST(offline_mode_uses_the_cache_alone),
        HUB_TEST(with_the_network_down_the_cache_serves_at_once_with_a_warning),
        HUB_TEST(a_failed_update_keeps_the_commit_before),
        HUB_TEST(the_cache_is_where_the_variables_say),
        HUB_TEST(a_file_that_another_process_is_fetching_is_waited_for),
        HUB_TEST(processes_that_start_together_download_each_file_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
