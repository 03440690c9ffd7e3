#include <string.h>

#include "base/fault.h"
#include "data/loader.h"
#include "fixtures/fixtures.h"
#include "support/test.h"

/* With as many classes as samples, a label says which sample it is. */
enum { COUNT = 23, BATCH = 10, SIZE = 14, FLOATS = SIZE * SIZE };

typedef struct {
    float inputs[COUNT][FLOATS];
    data_target targets[COUNT];
} batch;

static dataset *idx, *photos;
static batch got, want;

static int make_sets(void **state)
{
    (void)state;
    idx = dataset_open(fixture_idx_set(scratch_path("idx"), (fixture_set){COUNT, SIZE, COUNT}), &err);
    photos = dataset_open(fixture_folder_set(scratch_path("photos"), (fixture_set){COUNT, 20, COUNT}), &err);
    return !idx || !photos;
}

static loader *open_loader(const dataset *data, int threads, uint64_t seed, augment_level augment)
{
    loader_options options = {preprocess_default(SIZE, 1), threads, BATCH, seed, augment};
    loader *ld = loader_open(data, SPLIT_TRAIN, &options, &err);
    assert_ok(ld);
    return ld;
}

static void fill_in_slices(loader *ld, int64_t step, int64_t slice, batch *into)
{
    int64_t size = loader_batch_size(ld, step);
    for (int64_t first = 0; first < size; first += slice)
        assert_ok(loader_fill(ld, step, first, first + slice < size ? slice : size - first, into->inputs[first],
                              into->targets + first, &err));
}

static void assert_is_sample(const float *input, data_target target)
{
    uint8_t pixels[FLOATS];
    fixture_picture(pixels, SIZE, 1, (int)target.label, COUNT, (int)target.label);
    for (int i = 0; i < FLOATS; i++)
        assert_near(input[i], pixels[i] / 127.5 - 1, 1e-6);
    assert_true(target.other_label == target.label && target.mix == 0);
}

/* Returns a hash of the order. */
static uint64_t run_epoch(uint64_t seed, int epoch)
{
    loader *ld = open_loader(idx, 2, seed, AUGMENT_NONE);
    assert_int_equal(loader_steps_per_epoch(ld), 3);
    uint64_t order = 0, samples = 0;
    for (int step = 3 * epoch; step < 3 * epoch + 3; step++) {
        assert_int_equal(loader_batch_size(ld, step), step % 3 == 2 ? 3 : BATCH);
        fill_in_slices(ld, step, BATCH, &got);
        for (int i = 0; i < loader_batch_size(ld, step); i++) {
            assert_is_sample(got.inputs[i], got.targets[i]);
            samples |= 1U << got.targets[i].label;
            order = hash_bytes(order, &got.targets[i].label, sizeof(int64_t));
        }
    }
    assert_int_equal(samples, (1U << COUNT) - 1);
    loader_close(ld);
    return order;
}

TEST(each_epoch_holds_every_sample_once_in_an_order_of_its_own)
{
    assert_int_equal(run_epoch(1, 0), run_epoch(1, 0));
    assert_int_not_equal(run_epoch(1, 0), run_epoch(1, 1));
    assert_int_not_equal(run_epoch(1, 0), run_epoch(2, 0));
}

TEST(a_batch_does_not_depend_on_slices_threads_or_earlier_calls)
{
    for (int set = 0; set < 2; set++)
        for (augment_level level = AUGMENT_NONE; level <= AUGMENT_STRONG; level++) {
            loader *running = open_loader(set ? photos : idx, 1, 5, level);
            for (int step = 0; step < 7; step++) {
                loader *resumed = open_loader(set ? photos : idx, step % 2 ? 3 : 7, 5, level);
                fill_in_slices(running, step, BATCH, &want);
                fill_in_slices(resumed, step, 1 + step, &got);
                for (int i = 0; i < loader_batch_size(running, step); i++) {
                    assert_memory_equal(got.inputs[i], want.inputs[i], sizeof got.inputs[i]);
                    assert_int_equal(got.targets[i].label, want.targets[i].label);
                    assert_int_equal(got.targets[i].other_label, want.targets[i].other_label);
                    assert_near(got.targets[i].mix, want.targets[i].mix, 0);
                }
                loader_close(resumed);
            }
            loader_close(running);
        }
}

static int position_of(const batch *b, int64_t label)
{
    for (int i = 0; i < BATCH; i++)
        if (b->targets[i].label == label)
            return i;
    fail_here(__FILE__, __LINE__, "label %d is not in the batch", (int)label);
}

/* A partner that is not mixed itself shows what a CutMix box must hold. */
TEST(a_mixed_sample_names_its_partner_from_the_whole_batch)
{
    loader *ld = open_loader(idx, 1, 3, AUGMENT_STRONG);
    int mixed = 0, pasted = 0;
    for (int step = 0; step < 60; step += 3) {
        fill_in_slices(ld, step, 1, &got);
        for (int i = 0; i < BATCH; i++) {
            if (got.targets[i].mix == 0)
                continue;
            int partner = position_of(&got, got.targets[i].other_label);
            assert_int_not_equal(partner, i);
            mixed++;
            random_stream random = random_start(3, RANDOM_MIX, step, i);
            mix_plan plan = mix_draw(SIZE, &random);
            assert_near(got.targets[i].mix, plan.weight, 0);
            if (plan.cut && got.targets[partner].mix == 0) {
                int64_t row = plan.top * SIZE + plan.left;
                assert_memory_equal(got.inputs[i] + row, got.inputs[partner] + row,
                                    (plan.right - plan.left) * sizeof(float));
                pasted++;
            }
        }
    }
    assert_in_range(mixed, 70, 130);
    assert_true(pasted > 5);
    loader_close(ld);
}

TEST(evaluation_is_in_order_and_unaugmented)
{
    loader *ld = open_loader(idx, 2, 1, AUGMENT_STRONG);
    assert_ok(loader_fill_in_order(ld, 4, COUNT - 4, got.inputs[0], got.targets, &err));
    for (int i = 0; i < COUNT - 4; i++) {
        assert_int_equal(got.targets[i].label, 4 + i);
        assert_is_sample(got.inputs[i], got.targets[i]);
    }
    loader_close(ld);
}

TEST(idx_batches_cost_no_allocation_after_the_first)
{
    for (augment_level level = AUGMENT_NONE; level <= AUGMENT_STRONG; level++) {
        loader *ld = open_loader(idx, 1, 1, level);
        fill_in_slices(ld, 0, BATCH, &got);
        fault_arm(FAULT_ALLOCATION, 1);
        for (int step = 1; step < 5; step++)
            fill_in_slices(ld, step, BATCH, &got);
        assert_true(fault_pending(FAULT_ALLOCATION));
        fault_arm(FAULT_ALLOCATION, 0);
        loader_close(ld);
    }
}

TEST(an_absent_split_or_position_is_refused)
{
    loader_options options = {preprocess_default(SIZE, 1)};
    assert_fails(loader_open(idx, SPLIT_VALIDATION, &options, &err), VIT22_ERROR_USAGE, "no validation split");
    loader *ld = open_loader(idx, 1, 1, AUGMENT_NONE);
    assert_fails(loader_fill(ld, 2, 1, 3, got.inputs[0], got.targets, &err), VIT22_ERROR_USAGE, "not among 3");
    loader_close(ld);
}

TEST(of_files_that_go_bad_in_use_the_first_is_named)
{
    dataset *data = dataset_open(fixture_folder_set(scratch_path("rot"), (fixture_set){1, 4, COUNT}), &err);
    assert_ok(data);
    for (int i = 7; i < COUNT; i++)
        write_text(scratch_path("rot/train/class0/%d.png", i), "");
    loader *ld = open_loader(data, 3, 1, AUGMENT_NONE);
    assert_fails(loader_fill_in_order(ld, 0, COUNT, got.inputs[0], got.targets, &err), VIT22_ERROR_DAMAGED, "/7.png");
    assert_ok(loader_fill_in_order(ld, 0, 7, got.inputs[0], got.targets, &err));
    loader_close(ld);
    dataset_close(data);
}

TEST(small_slices_are_decoded_together_and_a_bad_file_waits_its_turn)
{
    dataset *data = dataset_open(fixture_folder_set(scratch_path("ahead"), (fixture_set){1, 4, COUNT}), &err);
    assert_ok(data);
    loader *ld = open_loader(data, 4, 1, AUGMENT_NONE);
    assert_ok(loader_fill_in_order(ld, 0, 2, got.inputs[0], got.targets, &err));
    write_text(scratch_path("ahead/train/class0/3.png"), "");
    write_text(scratch_path("ahead/train/class0/7.png"), "");
    assert_ok(loader_fill_in_order(ld, 2, 2, got.inputs[0], got.targets, &err));
    assert_ok(loader_fill_in_order(ld, 4, 2, got.inputs[0], got.targets, &err));
    assert_fails(loader_fill_in_order(ld, 6, 2, got.inputs[0], got.targets, &err), VIT22_ERROR_DAMAGED, "/7.png");
    assert_fails(loader_fill_in_order(ld, 2, 2, got.inputs[0], got.targets, &err), VIT22_ERROR_DAMAGED, "/3.png");
    loader_close(ld);
    dataset_close(data);
}

static bool open_and_load(const char *folder)
{
    loader_options options = {preprocess_default(SIZE, 1), 1, BATCH, 1, AUGMENT_STRONG};
    dataset *data = dataset_open(folder, &err);
    bool ok =
        data && dataset_check(data, SPLIT_TRAIN, (check_options){1}, &err) && dataset_hold_out(data, 0.5, 1, &err);
    loader *ld = ok ? loader_open(data, SPLIT_TRAIN, &options, &err) : NULL;
    ok = ld && loader_fill(ld, 0, 0, 2, got.inputs[0], got.targets, &err);
    loader_close(ld);
    dataset_close(data);
    return ok;
}

TEST(every_failed_allocation_is_a_clean_error)
{
    fixture_set set = {2, 4, .train = 4, .test = 1, .gzip = true};
    const char *folders[] = {fixture_idx_set(scratch_path("a"), set), fixture_folder_set(scratch_path("b"), set)};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        for (int nth = 1;; nth++) {
            fault_arm(FAULT_ALLOCATION, nth);
            bool ok = open_and_load(folders[i]);
            if (fault_pending(FAULT_ALLOCATION))
                break;
            assert_fails(ok, VIT22_ERROR_MEMORY, "");
        }
        fault_arm(FAULT_ALLOCATION, 0);
        assert_ok(open_and_load(folders[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_epoch_holds_every_sample_once_in_an_order_of_its_own),
        cmocka_unit_test(a_batch_does_not_depend_on_slices_threads_or_earlier_calls),
        cmocka_unit_test(a_mixed_sample_names_its_partner_from_the_whole_batch),
        cmocka_unit_test(evaluation_is_in_order_and_unaugmented),
        cmocka_unit_test(idx_batches_cost_no_allocation_after_the_first),
        cmocka_unit_test(an_absent_split_or_position_is_refused),
        cmocka_unit_test(of_files_that_go_bad_in_use_the_first_is_named),
        cmocka_unit_test(small_slices_are_decoded_together_and_a_bad_file_waits_its_turn),
        cmocka_unit_test(every_failed_allocation_is_a_clean_error),
    };
    int failures = cmocka_run_group_tests(tests, make_sets, NULL);
    dataset_close(idx);
    dataset_close(photos);
    return failures;
}
