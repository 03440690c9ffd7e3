#include "eval/findings.h"

#include <math.h>

#include "fixtures/fixtures.h"
#include "media/decode.h"
#include "support/test.h"

enum { MOST_IMAGES = 1000 };

/* Image i is taken for class 0 with the odds odds[i], and is always the data set's first sample. */
static findings gather(const dataset *data, const double *odds, const int *labels, int count)
{
    static const data_sample *samples[MOST_IMAGES];
    full_evaluation e = {.tally = tally_new((tally_plan){2, count, 1}, &err), .samples = samples};
    assert_ok(e.tally);
    for (int i = 0; i < count; i++) {
        tally_add(e.tally, (float[]){(float)log(odds[i]), 0}, labels[i]);
        samples[i] = data->splits[SPLIT_TRAIN].samples;
    }
    e.summary.scores = tally_scores(e.tally);
    findings found;
    assert_ok(findings_gather(&e, data, NULL, &found, &err));
    tally_free(e.tally);
    return found;
}

static void assert_thumbnail(const mistake *m, int64_t width, int64_t height)
{
    image img = {0};
    assert_ok(decode_bytes((const uint8_t *)m->thumbnail.text, m->thumbnail.length, &img, &err));
    assert_true(img.width == width && img.height == height);
    image_free(&img);
}

TEST(coverage_never_parts_equal_confidences)
{
    static const uint8_t strip[10000 * 20];
    fixture_png(scratch_path("strip/a/0.png"), strip, 10000, 20, 1);
    dataset *data = dataset_open(scratch_path("strip"), &err);
    assert_ok(data);
    findings found = gather(data, (double[]){3, 30, 3, 1.5}, (int[]){0, 0, 1, 1}, 4);
    assert_int_equal(found.curve_count, 3);
    assert_true(found.curve[0].coverage == 0.25 && found.curve[0].accuracy == 1);
    assert_true(found.curve[1].coverage == 0.75 && found.curve[1].accuracy == 2.0 / 3);
    assert_true(found.curve[2].coverage == 1 && found.curve[2].accuracy == 0.5);
    assert_true(found.thresholds[2].threshold == 0.7 && found.thresholds[2].coverage == 0.75);
    assert_true(found.thresholds[5].coverage == 0 && isnan(found.thresholds[5].accuracy));
    assert_thumbnail(&found.mistakes[0], THUMBNAIL_SIDE, 1);
    findings_free(&found);
    dataset_close(data);
}

TEST(of_many_images_the_worst_mistakes_and_a_bounded_curve_are_kept)
{
    static double odds[MOST_IMAGES];
    static int labels[MOST_IMAGES];
    for (int i = 0; i < MOST_IMAGES; i++) {
        odds[i] = 2 + i * 7 % MOST_IMAGES;
        labels[i] = i % 2;
    }
    dataset *data = dataset_open(fixture_idx_set(scratch_path("idx"), (fixture_set){2, 12, 2, .test = 2}), &err);
    assert_ok(data);
    findings found = gather(data, odds, labels, MOST_IMAGES);
    assert_true(found.curve_count == MOST_COVERAGE_POINTS && found.curve[MOST_COVERAGE_POINTS - 1].coverage == 1);
    assert_int_equal(found.mistake_count, MOST_MISTAKES);
    for (int i = 0; i < MOST_MISTAKES; i++)
        assert_near(found.mistakes[i].answer.loss, log(1002 - 2 * i), 1e-6);
    assert_thumbnail(&found.mistakes[MOST_MISTAKES - 1], 12, 12);
    findings_free(&found);
    dataset_close(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coverage_never_parts_equal_confidences),
        cmocka_unit_test(of_many_images_the_worst_mistakes_and_a_bounded_curve_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
