/* Manifests and shards through every command, beside the class folders that they list. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "fixtures/clips.h"
#include "fixtures/shards.h"
#include "program.h"

#define NOISY_RUN SMALL_RUN, "--batch=10", "--augment=strong", "--schedule=constant", "--warmup=5", "--log-every=1"

static const fixture_set set = {3, 8, .train = 33, .validation = 12, .test = 12};
static const char *folders, *sources[3];

static int make_sources(void **state)
{
    (void)state;
    folders = fixture_folder_set(scratch_path("folders"), set);
    sources[0] = fixture_manifest_of(folders, set);
    sources[1] = fixture_shards_of(folders, set, scratch_path("shards"));
    sources[2] = scratch_path("shards/{train,val,test}-{000..002}.tar");
    return 0;
}

/* With the word "DATA" for each source in turn, it must print what it does for the folders, and write the same file. */
static void assert_same_everywhere(const char **words, const char *output)
{
    size_t place = 0;
    while (strcmp(words[place], "DATA") != 0)
        place++;
    words[place] = folders;
    outcome want = assert_status(finish(start((launch){0}, words)), 0);
    if (output)
        assert_int_equal(rename(output, scratch_path("wanted")), 0);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        words[place] = sources[i];
        outcome got = assert_status(finish(start((launch){0}, words)), 0);
        if (output)
            assert_true(same_bytes(output, scratch_path("wanted")) && remove(output) == 0);
        else
            assert_string_equal(got.out, want.out);
    }
}

TEST(every_source_gives_the_bits_that_its_folders_do)
{
    const char *model = scratch_path("out.safetensors"), *run = trained_run(), *cache = scratch_path("cache");
    assert_same_everywhere(WORDS("train", "DATA", "-o", scratch_path("run"), NOISY_RUN, "--steps=9", "--force"),
                           scratch_path("run/model.safetensors"));
    assert_same_everywhere(WORDS("eval", "-m", run, "DATA", "--json"), NULL);
    assert_same_everywhere(WORDS("diagnose", "-m", run, "DATA", "--json"), NULL);
    assert_same_everywhere(WORDS("calibrate", "-m", run, "DATA", "-o", model), model);
    assert_same_everywhere(WORDS("probe", "-m", run, "DATA", "-o", model, "--cache-dir", cache), model);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const char *sweep = scratch_path("sweep%zu", i);
        json_t *result = parse_result(
            VIT22("sweep", sources[i], "-o", sweep, SMALL_RUN, "--steps=2", "--vary=smoothing=0,0.1", "--json"));
        assert_non_null(json_object_get(result, "runs"));
    }
}

TEST(the_page_of_mistakes_shows_members_and_rows)
{
    const char *run = scratch_path("untrained"), *page = scratch_path("page.html");
    assert_status(VIT22("train", folders, "-o", run, SMALL_RUN, "--steps=0"), 0);
    for (size_t i = 0; i < 2; i++) {
        assert_status(VIT22("eval", "-m", run, sources[i], "--report", page, "--force"), 0);
        const char *html = read_file(page, NULL);
        assert_contains(html, i == 0 ? ">test/class1/1.png<" : ">test-001.tar/1.png<");
        assert_contains(html, "data:image/png");
    }
}

TEST(mistakes_with_shards_are_told)
{
    tar_draft tar = {0};
    size_t size;
    const char *bytes = read_file(scratch_path("folders/test/class0/0.png"), &size), *run = trained_run();
    tar_add(&tar, "1.png", bytes, size);
    tar_add_text(&tar, "1.cls", "class0");
    tar_add(&tar, "2.png", bytes, size);
    const char *shard = tar_save(&tar, scratch_path("test-0.tar"));
    assert_contains(assert_status(VIT22("eval", "-m", run, shard), 0).err, "test-0.tar/2.png: it has no label");
    assert_contains(VIT22("calibrate", "-m", run, shard, "-o", scratch_path("c.safetensors")).err, "like a test split");
    assert_refused(VIT22("eval", "-m", run, "0.tar", "1.tar"), 2, "their range in quotes");
    assert_refused(VIT22("eval", "-m", run, scratch_path("test-{0..1}.tar")), 1, "test-1.tar: there is no such shard");
}

TEST(odd_class_names_survive_json_html_and_a_manifest_that_predict_wrote)
{
    static const char *const names[] = {"=1+1", " -a", "'=b", "a \"b\", c;d", "<i>&", "猫", "cafe\xCC\x81"};
    const char *run = scratch_path("odd-run"), *data = scratch_path("odd"), *page = scratch_path("odd.html");
    for (int i = 0; i < 7; i++) {
        uint8_t pixels[8 * 8 * 3];
        fixture_picture(pixels, 8, 3, i, 7, 0);
        fixture_png(scratch_path("odd/%s/1.png", names[i]), pixels, 8, 8, 3);
    }
    assert_status(VIT22("train", data, "-o", run, SMALL_RUN, "--steps=300", "--augment=none"), 0);
    assert_status(VIT22("eval", "-m", run, data, "--report", page), 0);
    outcome want = VIT22("eval", "-m", run, data, "--json");
    assert_near(number_in(parse_result(want), "accuracy"), 1, 0);
    assert_contains(want.out, "\"a \\\"b\\\", c;d\"");
    assert_contains(want.out, "\"café\"");
    assert_contains(read_file(page, NULL), "&lt;i&gt;&amp;");
    assert_int_equal(count_matches(read_file(page, NULL), "<i>&"), 0);
    write_text(scratch_path("answers.csv"), assert_status(VIT22("predict", "-m", run, data, "--csv"), 0).out);
    assert_string_equal(assert_status(VIT22("eval", "-m", run, scratch_path("answers.csv"), "--json"), 0).out,
                        want.out);
}

TEST(a_manifest_of_videos_trains_and_is_scored)
{
    skip_without_video();
    uint8_t pixels[8 * 8 * 3];
    for (int i = 0; i < 2; i++) {
        fixture_picture(pixels, 8, 3, i, 2, 0);
        write_clip(scratch_path("clips/%d.mkv", i), &(image){pixels, 8, 8, 3}, 1, 4);
    }
    const char *manifest = scratch_path("clips/all.csv"), *run = scratch_path("clip-run"),
               *cache = scratch_path("cache");
    write_text(manifest, "video,label\n0.mkv,a\n1.mkv,b\n");
    assert_refused(VIT22("eval", "-m", trained_run(), manifest), 1, "videos need --frames");
    assert_status(VIT22("train", manifest, "-m", trained_run(), "-o", run, "--frames=2", "--width=16", "--heads=2",
                        "--mlp-width=32", "--steps=2", "--cache-dir", cache),
                  0);
    assert_near(number_in(parse_result(VIT22("eval", "-m", run, manifest, "--json", "--cache-dir", cache)), "count"), 2,
                0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_gives_the_bits_that_its_folders_do),
        cmocka_unit_test(the_page_of_mistakes_shows_members_and_rows),
        cmocka_unit_test(mistakes_with_shards_are_told),
        cmocka_unit_test(odd_class_names_survive_json_html_and_a_manifest_that_predict_wrote),
        cmocka_unit_test(a_manifest_of_videos_trains_and_is_scored),
    };
    return cmocka_run_group_tests(tests, make_sources, NULL);
}
