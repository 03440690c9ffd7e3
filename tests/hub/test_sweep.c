/* A sweep downloads its model while it plans its runs. */
#include "train/sweep.h"

#include <string.h>

#include "fixtures/fixtures.h"
#include "hub/scene.h"

static void notice_download(void *downloading, const vit22_progress *progress)
{
    *(bool *)downloading |= strcmp(progress->stage, "downloading") == 0;
}

static int cancel_download(void *downloading)
{
    return *(const bool *)downloading;
}

TEST(the_download_shows_progress_and_can_be_cancelled)
{
    bool downloading = false;
    vit22_observer observer = {
        .size = sizeof observer, .user = &downloading, .progress = notice_download, .cancelled = cancel_download};
    options o;
    options_init(&o);
    assert_ok(options_set(&o, "model", MODEL, &err) && options_set(&o, "threads", "1", &err));
    const char *data = fixture_folder_set(scratch_path("data"), (fixture_set){2, 8, .train = 20});
    sweep_request request = {&o, (const char *[]){"lr=0.1"}, 1, data, scratch_path("sweep"), &observer};
    sweep_results results = {0};
    assert_fails(sweep_train(&request, &results, &err), VIT22_ERROR_CANCELLED, "");
    sweep_results_free(&results);
    assert_true(downloading);
    assert_nothing_looks_complete();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(the_download_shows_progress_and_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
