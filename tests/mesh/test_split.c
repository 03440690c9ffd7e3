/* eval and embed on several ranks give the bytes that one process does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fixtures/clips.h"
#include "mesh/job.h"

enum { SIDE = 16, FRAMES = 4, CLIPS = 7 };

/* Runs it alone and then as that job, and compares all that they print and the files, which end with NULL. */
static outcome assert_same(const rank_group *groups, int status, const char *const *files)
{
    skip_without_mpi();
    outcome alone = assert_status(finish(start((launch){0}, groups[0].words)), status);
    for (size_t i = 0; files[i]; i++)
        assert_int_equal(rename(files[i], scratch_path("alone%zu", i)), 0);
    outcome job = assert_status(job_finish(job_start(NULL, groups)), status);
    assert_string_equal(job.out, alone.out);
    assert_string_equal(job.err, alone.err);
    for (size_t i = 0; files[i]; i++) {
        assert_true(same_bytes(files[i], scratch_path("alone%zu", i)));
        assert_int_equal(remove(files[i]), 0);
    }
    return job;
}

#define NO_FILES WORDS(NULL)
#define ARRAY scratch_path("x.npy")
#define ARRAY_FILES WORDS(ARRAY, scratch_path("x.paths.txt"))

/* More files than a round of checks takes, with damaged ones in the parts of several ranks. */
static const char *mixed(void)
{
    const char *folder = scratch_path("mixed");
    if (exists(folder))
        return folder;
    fixture_folder_set(folder, (fixture_set){.classes = 3, .size = 12, .train = 101, .flat = true});
    for (int label = 0; label < 3; label++)
        write_text(scratch_path("mixed/class%d/%d-bad.png", label, 30 * label + 10), "not an image");
    return folder;
}

TEST(eval_prints_and_reports_the_same)
{
    const char *report = scratch_path("scores.html");
    const char *const *words =
        WORDS("eval", "-m", trained_run(), mixed(), "--json", "--report", report, "--batch=7", "-q");
    outcome job = assert_same(GROUPS({3, words}), 0, WORDS(report));
    assert_int_equal(count_matches(job.err, "skipping"), 3);
    assert_near(number_in(parse_result(job), "count"), 101, 0);
}

TEST(eval_takes_ranks_of_other_sizes_and_more_ranks_than_images)
{
    const char *run = trained_run();
    assert_same(GROUPS({1, WORDS("eval", "-m", run, mixed(), "--json", "-q", "--batch=9", "--threads=2")},
                       {1, WORDS("eval", "-m", run, mixed(), "--json", "-q", "--batch=2", "--threads=1")}),
                0, NO_FILES);
    const char *few = fixture_folder_set(scratch_path("few"), (fixture_set){.classes = 2, .size = 8, .test = 2});
    assert_same(GROUPS({3, WORDS("eval", "-m", run, few, "-q", "--precision=int8")}), 0, NO_FILES);
}

TEST(eval_divides_idx_files)
{
    const char *run = scratch_path("idx-run");
    const char *data =
        fixture_idx_set(scratch_path("idx"), (fixture_set){.classes = 3, .size = 8, .train = 32, .test = 17});
    assert_status(VIT22("train", data, "-o", run, SMALL_RUN, "--steps=5"), 0);
    assert_same(GROUPS({2, WORDS("eval", "-m", run, data, "--json", "-q", "--batch=4")}), 0, NO_FILES);
}

TEST(embed_writes_the_same_and_names_failures_in_order)
{
    const char *const *words = WORDS("embed", "-m", trained_run(), mixed(), scratch_path("absent.png"), photos(), "-o",
                                     ARRAY, "--batch=5", "--json", "-q");
    outcome job = assert_same(GROUPS({3, words}), 4, ARRAY_FILES);
    assert_int_equal(count_matches(job.err, "-bad.png"), 3);
    assert_int_equal(count_matches(job.err, "absent.png"), 1);
}

TEST(embed_takes_ranks_of_other_sizes_and_more_ranks_than_images)
{
    const char *run = trained_run(), *one = scratch_path("photos/test/class0/0.png");
    assert_same(GROUPS({1, WORDS("embed", "-m", run, photos(), "-o", ARRAY, "--features=tokens", "-q", "--batch=3")},
                       {1, WORDS("embed", "-m", run, photos(), "-o", ARRAY, "--features=tokens", "-q")}),
                0, ARRAY_FILES);
    assert_same(GROUPS({2, WORDS("embed", "-m", run, one, "-o", ARRAY, "-q")}), 0, ARRAY_FILES);
}

TEST(strict_stops_at_the_first_damaged_file)
{
    const char *run = trained_run();
    assert_refused(assert_same(GROUPS({3, WORDS("eval", "-m", run, mixed(), "--strict", "-q")}), 1, NO_FILES), 1,
                   "10-bad.png");
    const char *const *embed = WORDS("embed", "-m", run, mixed(), "-o", ARRAY, "--strict", "-q", "--batch=3");
    assert_refused(assert_same(GROUPS({2, embed}), 1, NO_FILES), 1, "10-bad.png");
    assert_false(exists(ARRAY));
}

static const char *clips(void)
{
    uint8_t pixels[FRAMES][SIDE * SIDE * 3];
    image frames[FRAMES];
    for (int clip = 0; clip < CLIPS; clip++) {
        for (int i = 0; i < FRAMES; i++) {
            fixture_picture(pixels[i], SIDE, 3, (clip + i) % 3, 3, clip * FRAMES + i);
            frames[i] = (image){pixels[i], SIDE, SIDE, 3};
        }
        write_clip(scratch_path("clips/class%d/%d.mkv", clip % 2, clip), frames, FRAMES, 4);
    }
    write_text(scratch_path("clips/class1/2-bad.mkv"), "not a video");
    return scratch_path("clips");
}

TEST(videos_are_divided_too_and_ranks_fill_one_cache)
{
    skip_without_mpi();
    skip_without_video();
    const char *data = clips(), *run = scratch_path("video-run"), *cache = scratch_path("new-cache");
    assert_status(VIT22("train", data, "-m", trained_run(), "-o", run, "--frames=2", "--width=16", "--heads=2",
                        "--mlp-width=32", "--steps=5"),
                  0);
    assert_same(GROUPS({2, WORDS("embed", "-m", run, data, "-o", ARRAY, "-q")}), 0, ARRAY_FILES);

    outcome alone = VIT22("eval", "-m", run, data, "--views=2", "--json", "-q");
    outcome job = MPIRUN(3, "eval", "-m", run, data, "--views=2", "--json", "-q", "--cache-dir", cache, "--threads=2");
    assert_near(number_in(parse_result(job), "count"), CLIPS, 0);
    assert_string_equal(job.out, alone.out);
    assert_string_equal(job.err, alone.err);
    outcome later = VIT22("eval", "-m", run, data, "--views=2", "--json", "--cache-dir", cache);
    assert_contains(later.err, "the frames of 7 of 8 clips were in the cache");
    assert_string_equal(later.out, alone.out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eval_prints_and_reports_the_same),
        cmocka_unit_test(eval_takes_ranks_of_other_sizes_and_more_ranks_than_images),
        cmocka_unit_test(eval_divides_idx_files),
        cmocka_unit_test(embed_writes_the_same_and_names_failures_in_order),
        cmocka_unit_test(embed_takes_ranks_of_other_sizes_and_more_ranks_than_images),
        cmocka_unit_test(strict_stops_at_the_first_damaged_file),
        cmocka_unit_test(videos_are_divided_too_and_ranks_fill_one_cache),
    };
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
