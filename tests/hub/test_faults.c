/* A poor line, a lying server and a full disk. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fault.h"
#include "base/path.h"
#include "hub/scene.h"

enum { PART = 300000 };

static void leave_partial(size_t size)
{
    write_file(partial_weights(), served(WEIGHTS)->bytes, size);
}

TEST(a_busy_server_is_asked_again)
{
    add_fault((server_fault){"HEAD", "config.json", ANSWER, 2, .answer = "429 Slow down"});
    add_fault((server_fault){"HEAD", WEIGHTS, HANG_UP, 1});
    add_fault((server_fault){"GET", WEIGHTS, ANSWER, 4, .answer = "503 Later"});
    assert_fetches_whole();
    assert_int_equal(count_matches(seen.warnings, "trying again"), 7);
}

TEST(a_server_that_stays_busy_is_given_up_on)
{
    add_fault((server_fault){"GET", WEIGHTS, ANSWER, ALWAYS, .answer = "500 Broken"});
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, MODEL ": " WEIGHTS ": gave up after 5 attempts");
    assert_contains(err.message, "HTTP 500");
    assert_int_equal(count_requests("GET", WEIGHTS), 5);
    assert_nothing_looks_complete();
}

/* The long wait is cancelled as soon as it is announced. */
TEST(waits_grow_and_follow_the_server_up_to_a_limit)
{
    seen.longest_wait = 60;
    seen.cancel_on = "in 1 s";
    add_fault((server_fault){"HEAD", "config.json", ANSWER, 2, .answer = "503 Later"});
    assert_fails(fetch(MODEL), VIT22_ERROR_CANCELLED, "interrupted");
    assert_contains(seen.warnings, "in 0.5 s");

    add_fault((server_fault){"HEAD", "config.json", ANSWER, 1, .answer = "429 Later\r\nRetry-After: 42"});
    seen.cancel_on = "in 42 s";
    assert_fails(fetch(MODEL), VIT22_ERROR_CANCELLED, "interrupted");
    add_fault((server_fault){"HEAD", "config.json", ANSWER, 1, .answer = "429 Later\r\nRetry-After: 86400"});
    seen.cancel_on = "in 60 s";
    assert_fails(fetch(MODEL), VIT22_ERROR_CANCELLED, "interrupted");
}

TEST(a_line_that_keeps_breaking_gets_there_a_range_at_a_time)
{
    add_fault((server_fault){"GET", WEIGHTS, CUT, ALWAYS, 100000});
    assert_fetches_whole();
    assert_int_equal(count_requests("GET", WEIGHTS), 11);
    assert_int_equal(last_request()->from, 1000000);
}

TEST(an_answer_that_ends_early_is_continued)
{
    add_fault((server_fault){"GET", WEIGHTS, END_EARLY, 1, PART});
    assert_fetches_whole();
    assert_contains(seen.warnings, "it ended after 300000");
    assert_int_equal(last_request()->from, PART);
}

/* The short timeouts meet only requests that can never finish, so a slow machine changes nothing. */
TEST(silence_is_a_failure)
{
    assert_fetches_whole();
    assert_true(remove(cached("blobs/%s", served(WEIGHTS)->etag)) == 0 && remove(cached("refs/main")) == 0);
    add_fault((server_fault){"GET", WEIGHTS, STALL, ALWAYS, 0});
    setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.01", 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, WEIGHTS ": gave up after 5 attempts");
    assert_contains(err.message, "was silent for 0.01 s");
    assert_nothing_looks_complete();

    add_fault((server_fault){"HEAD", "config.json", SAY_NOTHING, ALWAYS});
    setenv("HF_HUB_ETAG_TIMEOUT", "0.02", 1);
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, "was silent for 0.02 s");
}

TEST(a_cancelled_download_is_resumed_by_the_next_run)
{
    add_fault((server_fault){"GET", WEIGHTS, STALL, 1, PART});
    seen.cancel_at = PART;
    assert_fails(fetch(MODEL), VIT22_ERROR_CANCELLED, "interrupted");
    seen.cancel_at = 0;
    assert_nothing_looks_complete();
    assert_fetches_whole();
    assert_int_equal(last_request()->from, PART);
    assert_contains(seen.notes, "resuming " WEIGHTS);
}

TEST(a_server_may_ignore_refuse_or_mistake_the_range)
{
    static const server_fault faults[] = {{"GET", WEIGHTS, IGNORE_RANGE, 1},
                                          {"GET", WEIGHTS, ANSWER, 1, .answer = "416 No such range"},
                                          {"GET", WEIGHTS, SKIP_AHEAD, 1}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        scene_reset(NULL);
        leave_partial(PART);
        add_fault(faults[i]);
        assert_fetches_whole();
        assert_int_equal(count_requests("GET", WEIGHTS), i == 0 ? 1 : 2);
        assert_int_equal(last_request()->from, i == 0 ? PART : 0);
        assert_null(strstr(seen.warnings, "hash"));
    }
}

TEST(a_partial_file_that_is_whole_or_too_long_needs_no_request)
{
    leave_partial(WEIGHTS_BYTES + 10);
    assert_fetches_whole();
    assert_int_equal(count_requests("GET", WEIGHTS), 0);
}

TEST(a_damaged_partial_file_is_replaced)
{
    write_text(partial_weights(), "not the start of the weights");
    assert_fetches_whole();
    assert_contains(seen.warnings, "fetching it again");
}

TEST(content_with_the_wrong_hash_or_size_is_never_kept)
{
    static const struct {
        server_fault fault;
        const char *words;
    } cases[] = {{{"GET", WEIGHTS, CORRUPT, ALWAYS}, "its sha256 hash should be"},
                 {{"GET", "config.json", CORRUPT, ALWAYS}, "its sha1 hash should be"},
                 {{"GET", WEIGHTS, RUN_OVER, ALWAYS}, "expected 1100000 bytes, but more came"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scene_reset(NULL);
        add_fault(cases[i].fault);
        assert_fails(fetch(MODEL), VIT22_ERROR_DAMAGED, cases[i].words);
        assert_false(path_is_file(cached("blobs/%s", served(cases[i].fault.file)->etag)));
        assert_false(path_is_file(partial_weights()));
        assert_nothing_looks_complete();
    }
}

TEST(a_mirror_may_give_no_size_or_no_hash)
{
    server_fault no_size = {"HEAD", "config.json", ANSWER, 1};
    snprintf(no_size.answer, sizeof no_size.answer, "200 OK\r\nX-Repo-Commit: " COMMIT "\r\nETag: %s",
             served("config.json")->etag);
    add_fault(no_size);
    memcpy(served(WEIGHTS)->etag, "made-up", sizeof "made-up");
    assert_fetches_whole();
    assert_string_equal(seen.warnings, WEIGHTS ": the server gives no hash, so its content cannot be checked\n");
}

TEST(a_full_disk_names_the_cure)
{
    assert_fetches_whole();
    assert_true(remove(cached("blobs/%s", served(WEIGHTS)->etag)) == 0 && remove(cached("refs/main")) == 0);
    fault_arm(FAULT_WRITE, 2);
    assert_fails(fetch(MODEL), VIT22_ERROR_IO, "it needs 1.1 MB there, or set HF_HOME");
    assert_nothing_looks_complete();
    assert_fetches_whole();
}

TEST(any_failed_allocation_or_write_is_a_clean_error)
{
    for (fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++)
        for (int64_t nth = 1;; nth++) {
            scene_reset(NULL);
            serve_large(WEIGHTS, 100, 0);
            setenv("HF_TOKEN", "secret", 1);
            fault_arm(kind, nth);
            bool fetched = fetch(MODEL), struck = !fault_pending(kind);
            fault_arm(kind, 0);
            assert_true(fetched != struck);
            if (fetched) {
                assert_true(nth > 6);
                break;
            }
            assert_int_equal(err.status, kind == FAULT_WRITE ? VIT22_ERROR_IO : VIT22_ERROR_MEMORY);
            if (path_is_file(cached("refs/main")))
                assert_has(cached("snapshots/" COMMIT), WEIGHTS);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(a_busy_server_is_asked_again),
        HUB_TEST(a_server_that_stays_busy_is_given_up_on),
        HUB_TEST(waits_grow_and_follow_the_server_up_to_a_limit),
        HUB_TEST(a_line_that_keeps_breaking_gets_there_a_range_at_a_time),
        HUB_TEST(an_answer_that_ends_early_is_continued),
        HUB_TEST(silence_is_a_failure),
        HUB_TEST(a_cancelled_download_is_resumed_by_the_next_run),
        HUB_TEST(a_server_may_ignore_refuse_or_mistake_the_range),
        HUB_TEST(a_partial_file_that_is_whole_or_too_long_needs_no_request),
        HUB_TEST(a_damaged_partial_file_is_replaced),
        HUB_TEST(content_with_the_wrong_hash_or_size_is_never_kept),
        HUB_TEST(a_mirror_may_give_no_size_or_no_hash),
        HUB_TEST(a_full_disk_names_the_cure),
        HUB_TEST(any_failed_allocation_or_write_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
