/* Every command that runs a model, on one that is larger than --max-memory. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "fixtures/clips.h"
#include "program.h"

/* The model's weights take 42 MB in int8, and 154 MB in fp32. */
#define LIMITED "--threads=2", "--max-memory=34M"

static const char *encoder(void)
{
    const char *path = scratch_path("encoder.safetensors");
    if (!exists(path))
        assert_status(VIT22("convert", "--arch=micro", "--width=256", "--mlp-width=1024", "--depth=48",
                            "--image-size=8", "--classes=0", "--dtype=int8", "-o", path),
                      0);
    return path;
}

static const char *pictures(void)
{
    const char *path = scratch_path("pictures");
    return exists(path) ? path : fixture_folder_set(path, (fixture_set){2, 8, 6, 4, 2});
}

static const char *classifier(void)
{
    const char *path = scratch_path("classifier.safetensors");
    if (!exists(path))
        assert_status(VIT22("probe", "-m", encoder(), pictures(), "-o", path, "--cache-dir", scratch_path("a")), 0);
    return path;
}

static const char *streamed(outcome result)
{
    assert_contains(assert_status(result, 0).err, "streaming its blocks");
    return result.out;
}

static const char *resident(outcome result)
{
    assert_null(strstr(assert_status(result, 0).err, "streaming"));
    return result.out;
}

/* It comes first, because the figure is the peak of any child so far. */
TEST(the_peak_of_resident_memory_is_under_the_limit)
{
#if !defined(__linux__) || defined(__SANITIZE_ADDRESS__) || defined(VIT22_RACES)
    skip();
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
    skip();
#endif
#endif
    streamed(VIT22("embed", "-m", encoder(), pictures(), "-o", scratch_path("peak.npy"), "--precision=fp32",
                   "--threads=2", "--max-memory=32M"));
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_CHILDREN, &usage), 0);
    assert_in_range(usage.ru_maxrss * 1024, 1, 32000000);
}

TEST(commands_print_the_same_results)
{
    const char *model = classifier(), *few = scratch_path("pictures/test");
    assert_string_equal(streamed(VIT22("predict", "-m", model, few, "--logits", LIMITED)),
                        resident(VIT22("predict", "-m", model, few, "--logits")));
    assert_string_equal(streamed(VIT22("eval", "-m", model, pictures(), "--json", "--batch=1000", LIMITED)),
                        resident(VIT22("eval", "-m", model, pictures(), "--json")));
    assert_string_equal(streamed(VIT22("diagnose", "-m", model, pictures(), "--json", LIMITED)),
                        resident(VIT22("diagnose", "-m", model, pictures(), "--json")));
}

TEST(commands_write_the_same_files)
{
    const char *model = classifier(), *got = scratch_path("got.npy"), *want = scratch_path("want.npy");
    streamed(VIT22("embed", "-m", model, pictures(), "-o", got, "--batch=5", LIMITED));
    resident(VIT22("embed", "-m", model, pictures(), "-o", want));
    assert_true(same_bytes(got, want));

    got = scratch_path("got.safetensors");
    want = scratch_path("want.safetensors");
    streamed(VIT22("calibrate", "-m", model, pictures(), "-o", got, LIMITED));
    resident(VIT22("calibrate", "-m", model, pictures(), "-o", want));
    assert_true(same_bytes(got, want));

    streamed(VIT22("probe", "-m", encoder(), pictures(), "-o", got, "--force", "--cache-dir", scratch_path("b"),
                   "--batch=6", LIMITED));
    assert_true(same_bytes(got, model));
}

TEST(a_video_model_streams_its_encoder)
{
    skip_without_video();
    const char *clips = scratch_path("clips"), *run = scratch_path("run");
    for (int i = 0; i < 2; i++) {
        uint8_t pixels[2][16 * 16 * 3];
        fixture_picture(pixels[0], 16, 3, i, 2, i);
        fixture_picture(pixels[1], 16, 3, 1 - i, 2, i);
        write_clip(scratch_path("clips/class%d/0.mkv", i), (image[]){{pixels[0], 16, 16, 3}, {pixels[1], 16, 16, 3}}, 2,
                   4);
    }
    streamed(VIT22("train", clips, "-m", encoder(), "-o", run, "--frames=2", "--width=16", "--heads=2",
                   "--mlp-width=32", "--steps=3", "--cache-dir", scratch_path("c"), LIMITED));
    assert_string_equal(streamed(VIT22("predict", "-m", run, clips, "--logits", LIMITED)),
                        resident(VIT22("predict", "-m", run, clips, "--logits")));
    assert_string_equal(streamed(VIT22("eval", "-m", run, clips, "--json", "--cache-dir", scratch_path("d"), LIMITED)),
                        resident(VIT22("eval", "-m", run, clips, "--json", "--cache-dir", scratch_path("e"))));
}

/* The model's damage must not pass for that of the images, which would be skipped. */
TEST(a_damaged_block_stops_the_command)
{
    const char *model = scratch_path("damaged.safetensors"), *output = scratch_path("never.npy");
    size_t size;
    uint64_t header;
    char *bytes = read_file(classifier(), &size);
    memcpy(&header, bytes, sizeof header);
    const char *offsets = strstr(strstr(bytes + 8, "\"blocks.20.in_norm.weight\""), "data_offsets");
    memset(bytes + 8 + header + strtoll(strchr(offsets, '[') + 1, NULL, 10), 0xff, sizeof(float));
    write_file(model, bytes, size);
    const char *words = "damaged.safetensors: tensor blocks.20.in_norm.weight holds a value that is not finite";
    assert_refused(VIT22("embed", "-m", model, pictures(), "-o", output, "-q", LIMITED), 1, words);
    assert_false(exists(output));
    assert_refused(VIT22("eval", "-m", model, pictures(), "-q", LIMITED), 1, words);
}

TEST(a_limit_that_streaming_cannot_meet_is_refused_with_what_it_needs)
{
    assert_refused(VIT22("predict", "-m", classifier(), pictures(), "--threads=2", "--max-memory=10M"), 1,
                   "a block at a time needs 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_peak_of_resident_memory_is_under_the_limit),
        cmocka_unit_test(commands_print_the_same_results),
        cmocka_unit_test(commands_write_the_same_files),
        cmocka_unit_test(a_video_model_streams_its_encoder),
        cmocka_unit_test(a_damaged_block_stops_the_command),
        cmocka_unit_test(a_limit_that_streaming_cannot_meet_is_refused_with_what_it_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
