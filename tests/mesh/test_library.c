/* What every rank, and not only the one that speaks, gets from the library. */
#include <stdio.h>
#include <string.h>

#include "api/handles.h"
#include "comm/agree.h"
#include "mesh/job.h"

enum { IMAGES = 50, CLASSES = 3, WIDTH = 16, BATCH = 4 };

static const comm *world;
static char data_path[4096], run_path[4096];
static vit22_model *loaded;

typedef struct {
    char warnings[4096];
    int polls, cancel_at;
} listener;

static void on_warning(void *user, const char *message)
{
    char *all = ((listener *)user)->warnings;
    snprintf(all + strlen(all), sizeof(listener){0}.warnings - strlen(all), "%s\n", message);
}

static int is_cancelled(void *user)
{
    listener *l = user;
    return ++l->polls == l->cancel_at;
}

static vit22_observer observer_of(listener *l)
{
    return (vit22_observer){sizeof(vit22_observer), l, .warning = on_warning, .cancelled = is_cancelled};
}

static dataset *open_checked(const comm *ranks, listener *l)
{
    vit22_observer observer = observer_of(l);
    dataset *data = dataset_open(data_path, &err);
    assert_ok(data &&
              dataset_check(data, SPLIT_TRAIN, (check_options){1 + world->rank, false, &observer, ranks}, &err));
    return data;
}

TEST(every_rank_ends_with_the_whole_checked_split)
{
    listener heard_alone = {0}, heard = {0};
    dataset *alone = open_checked(NULL, &heard_alone), *data = open_checked(world, &heard);
    assert_contains(heard.warnings, "bad.png");
    assert_string_equal(heard.warnings, heard_alone.warnings);
    assert_int_equal(data->splits[SPLIT_TRAIN].count, IMAGES);
    for (int i = 0; i < IMAGES; i++) {
        const data_sample *got = &data->splits[SPLIT_TRAIN].samples[i], *want = &alone->splits[SPLIT_TRAIN].samples[i];
        assert_true(got->content && got->content == want->content && got->identity == want->identity);
    }
    dataset_close(data);
    dataset_close(alone);
}

typedef struct {
    float logits[IMAGES * CLASSES];
    int64_t visited, own, passes;
} record;

static void keep_logits(void *context, const data_sample *samples, int64_t count, const float *logits)
{
    (void)samples;
    record *r = context;
    assert_in_range(r->visited + count, 1, IMAGES);
    memcpy(r->logits + r->visited * CLASSES, logits, (size_t)count * CLASSES * sizeof *logits);
    r->visited += count;
}

static void count_own(void *context, const float *inputs, int64_t count, const float *logits)
{
    (void)inputs, (void)logits;
    ((record *)context)->own += count;
}

static void count_passes(void *context, int64_t layer, bool backward)
{
    (void)backward;
    ((record *)context)->passes += layer == 0;
}

static void run_split(const dataset *data, const comm *ranks, record *r)
{
    predictor *runs = predictor_new(loaded->loaded, (predictor_options){1, BATCH + world->rank}, &err);
    assert_ok(runs);
    evaluator with = *predictor_evaluator(runs);
    with.ranks = ranks;
    with.watcher = (batch_watcher){count_own, r};
    pass_set_supply(with.pass, (layer_supply){.fetch = count_passes, .context = r});
    assert_ok(evaluate_batches(&with, data, SPLIT_TRAIN, NULL, (batch_visitor){keep_logits, r}, &err));
    predictor_free(runs);
}

/* Four rounds of twelve, and two images for three ranks. */
TEST(ranks_run_in_step_and_each_sees_all_logits)
{
    record alone = {0}, together = {0};
    dataset *data = open_checked(world, &(listener){0});
    run_split(data, NULL, &alone);
    run_split(data, world, &together);
    assert_int_equal(together.visited, IMAGES);
    assert_memory_equal(together.logits, alone.logits, sizeof alone.logits);
    assert_int_equal(together.passes, 5);
    assert_int_equal(together.own, world->rank < 2 ? 17 : 16);
    dataset_close(data);
}

TEST(one_rank_cancels_for_all_at_any_point)
{
    vit22_eval_result result = {.size = sizeof result};
    int cancel_at = 1;
    for (;; cancel_at++) {
        listener l = {.cancel_at = world->rank == 1 ? cancel_at : 0};
        vit22_observer observer = observer_of(&l);
        if (vit22_evaluate(loaded, data_path, NULL, &observer, &result, NULL, &err) == VIT22_OK)
            break;
        assert_fails(false, VIT22_ERROR_CANCELLED, "interrupted");
    }
    assert_true(cancel_at > 2);
    assert_int_equal(result.count, IMAGES);
}

TEST(a_bad_argument_on_one_rank_fails_all)
{
    assert_fails(!vit22_evaluate(loaded, world->rank == 2 ? NULL : data_path, NULL, NULL, NULL, NULL, &err),
                 VIT22_ERROR_USAGE, "rank 2: vit22_evaluate: data is NULL");
}

typedef struct {
    vit22_predictor *busy, *spare;
    char **paths;
    size_t next, stop_at;
} receiver;

static int compare_features(void *user, size_t index, const float *features, const vit22_error *failure)
{
    receiver *r = user;
    float alone[WIDTH];
    vit22_error trouble;
    assert_int_equal(index, r->next++);
    if (vit22_embed_file(r->spare, r->paths[index], alone, WIDTH, &trouble))
        assert_contains(failure ? failure->message : NULL, trouble.message);
    else
        assert_memory_equal(features, alone, sizeof alone);
    assert_int_equal(vit22_draw_attention(r->busy, r->paths[index], scratch_path("map.png"), NULL, NULL),
                     VIT22_ERROR_USAGE);
    return r->next == r->stop_at;
}

TEST(every_receiver_gets_every_file_and_any_can_stop)
{
    receiver r = {0};
    size_t count = 0;
    assert_ok(!vit22_predictor_new(loaded, NULL, &r.busy, &err) && !vit22_predictor_new(loaded, NULL, &r.spare, &err) &&
              !vit22_find_images(data_path, &r.paths, &count, &err));
    const char *const *paths = (const char *const *)r.paths;
    assert_ok(!vit22_embed_files(r.busy, paths, count, NULL, NULL, compare_features, &r, &err));
    assert_int_equal(r.next, IMAGES + 1);
    r.next = 0;
    r.stop_at = world->rank == 2 ? 5 : 0;
    assert_fails(!vit22_embed_files(r.busy, paths, count, NULL, NULL, compare_features, &r, &err),
                 VIT22_ERROR_CANCELLED, "stopped after 5 of");
    vit22_paths_free(r.paths, count);
    vit22_predictor_free(r.spare);
    vit22_predictor_free(r.busy);
}

static int open_model(void **state)
{
    (void)state;
    return vit22_model_open(run_path, &loaded, &err) != VIT22_OK;
}

TEST(three_ranks_get_the_same)
{
    skip_without_mpi();
    trained_run();
    fixture_folder_set(scratch_path("data"),
                       (fixture_set){.classes = CLASSES, .size = 8, .train = IMAGES, .flat = true});
    write_text(scratch_path("data/class1/20-bad.png"), "not an image");
    job_run_tests(3, NULL, "mesh_library", scratch_path("."));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest within[] = {
        cmocka_unit_test(every_rank_ends_with_the_whole_checked_split),
        cmocka_unit_test(ranks_run_in_step_and_each_sees_all_logits),
        cmocka_unit_test(one_rank_cancels_for_all_at_any_point),
        cmocka_unit_test(a_bad_argument_on_one_rank_fails_all),
        cmocka_unit_test(every_receiver_gets_every_file_and_any_can_stop),
    };
    const struct CMUnitTest tests[] = {cmocka_unit_test(three_ranks_get_the_same)};
    if (!job_join(argc, argv))
        return cmocka_run_group_tests(tests, NULL, NULL);
    world = comm_world();
    snprintf(data_path, sizeof data_path, "%s/data", argv[2]);
    snprintf(run_path, sizeof run_path, "%s/trained", argv[2]);
    int failures = cmocka_run_group_tests(within, open_model, NULL);
    vit22_model_close(loaded);
    return job_leave(failures);
}
