/* What a probe embeds, and how it ends when it is stopped or something fails. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../../src/base/fault.h"
#include "small_run.h"

typedef struct {
    int64_t embedded, stop_at; /* images; 0 never stops */
} watch;

static void on_progress(void *user, const vit22_progress *progress)
{
    if (strcmp(progress->stage, "embedding") == 0)
        ((watch *)user)->embedded = progress->done;
}

static int on_poll(void *user)
{
    const watch *w = user;
    return w->stop_at && w->embedded >= w->stop_at;
}

static const char *flat_set(const char *name, int images)
{
    return fixture_folder_set(scratch_path("%s", name), (fixture_set){CLASSES, SIDE, .train = images, .flat = true});
}

static vit22_options *probe_options(const char *cache)
{
    vit22_options *options;
    assert_done(vit22_options_new(&options, &err));
    const char *const settings[][2] = {
        {"threads", "1"}, {"batch", "4"}, {"force", "on"}, {"cache-dir", scratch_path("%s", cache)}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        assert_done(vit22_options_set(options, settings[i][0], settings[i][1], &err));
    return options;
}

/* Opens a model with one more option, and returns how many images its probe embedded. */
static int64_t count_embedded(const char *path, const char *data, const char *name, const char *value)
{
    vit22_options *options = probe_options("cache");
    assert_done(vit22_options_set(options, name, value, &err));
    vit22_model *model;
    assert_done(vit22_model_open_with(path, options, NULL, &model, &err));
    watch w = {0};
    vit22_observer observer = {sizeof observer, &w, on_progress};
    assert_done(vit22_probe(model, data, scratch_path("probed.safetensors"), options, &observer, NULL, &err));
    vit22_model_close(model);
    vit22_options_free(options);
    return w.embedded;
}

TEST(an_image_is_embedded_once_for_each_encoder_and_recipe)
{
    vit22_model_close(small_model());
    const char *run = scratch_path("run"), *data = flat_set("growing", 30), *other = scratch_path("other.safetensors");
    assert_int_equal(count_embedded(run, data, "seed", "0"), 30);
    assert_int_equal(rename(scratch_path("growing/class0"), scratch_path("growing/renamed")), 0);
    assert_int_equal(count_embedded(scratch_path("probed.safetensors"), data, "seed", "1"), 0);
    assert_int_equal(count_embedded(run, flat_set("larger", 40), "seed", "0"), 10);
    assert_int_equal(count_embedded(run, data, "fit", "pad"), 30);
    assert_int_equal(count_embedded(run, data, "image-size", "12"), 30);

    vit22_options *options = probe_options("cache");
    assert_done(vit22_options_set(options, "model", run, &err));
    assert_done(vit22_options_set(options, "dtype", "bf16", &err));
    assert_done(vit22_convert(other, options, NULL, &err));
    vit22_options_free(options);
    assert_int_equal(count_embedded(other, data, "seed", "0"), 30);
}

TEST(shots_embed_only_the_images_that_have_a_role)
{
    vit22_model_close(small_model());
    const char *data = fixture_idx_set(scratch_path("many"), (fixture_set){CLASSES, SIDE, .train = 900, .test = 9});
    assert_int_equal(count_embedded(scratch_path("run"), data, "shots", "70"), 3 * 70 + 9);
}

TEST(an_interrupted_probe_keeps_its_features_and_writes_no_model)
{
    vit22_model *model = small_model();
    vit22_options *options = probe_options("interrupted");
    const char *data = flat_set("stopped", 30), *output = scratch_path("stopped.safetensors");
    watch w = {.stop_at = 12};
    vit22_observer observer = {sizeof observer, &w, on_progress, .cancelled = on_poll};
    assert_status(vit22_probe(model, data, output, options, &observer, NULL, &err), VIT22_ERROR_CANCELLED, "");
    w = (watch){.stop_at = 18}; /* all the rest, so this one stops while it fits */
    assert_status(vit22_probe(model, data, output, options, &observer, NULL, &err), VIT22_ERROR_CANCELLED, "");
    assert_int_equal(w.embedded, 18);
    assert_int_not_equal(access(output, F_OK), 0);
    vit22_options_free(options);
    vit22_model_close(model);
}

/* A cache that cannot be written keeps every run alike. */
static void fail_each(fault_kind kind, vit22_status failure, const char *name, const char *value)
{
    vit22_model *model = small_model();
    write_text(scratch_path("not-a-folder"), "");
    vit22_options *options = probe_options("not-a-folder");
    assert_done(vit22_options_set(options, name, value, &err));
    const char *data = flat_set("few", 9), *output = scratch_path("few.safetensors");
    assert_done(vit22_probe(model, data, output, options, NULL, NULL, &err));
    size_t size, want_size;
    const char *want = read_file(output, &want_size);
    int64_t nth = 0, failures = 0;
    for (bool struck = true; struck;) {
        unlink(output);
        fault_arm(kind, ++nth);
        vit22_status status = vit22_probe(model, data, output, options, NULL, NULL, &err);
        struck = !fault_pending(kind);
        fault_arm(kind, 0);
        if (status == VIT22_OK) {
            const char *got = read_file(output, &size);
            assert_true(size == want_size && memcmp(got, want, size) == 0);
        } else {
            assert_status(status, failure, "");
            assert_int_not_equal(access(output, F_OK), 0);
            failures++;
        }
    }
    assert_true(failures > 2);
    vit22_options_free(options);
    vit22_model_close(model);
}

TEST(every_allocation_and_write_may_fail)
{
    fail_each(FAULT_ALLOCATION, VIT22_ERROR_MEMORY, "l2", "0.1");
    fail_each(FAULT_ALLOCATION, VIT22_ERROR_MEMORY, "shots", "1");
    fail_each(FAULT_WRITE, VIT22_ERROR_IO, "l2", "0.1");
}

TEST(missing_arguments_are_refused)
{
    vit22_model *model = small_model();
    assert_status(vit22_probe(NULL, "a", "b", NULL, NULL, NULL, &err), VIT22_ERROR_USAGE, "model is NULL");
    assert_status(vit22_probe(model, NULL, "b", NULL, NULL, NULL, &err), VIT22_ERROR_USAGE, "data is NULL");
    assert_status(vit22_probe(model, "a", NULL, NULL, NULL, NULL, &err), VIT22_ERROR_USAGE, "output is NULL");
    vit22_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_is_embedded_once_for_each_encoder_and_recipe),
        cmocka_unit_test(shots_embed_only_the_images_that_have_a_role),
        cmocka_unit_test(an_interrupted_probe_keeps_its_features_and_writes_no_model),
        cmocka_unit_test(every_allocation_and_write_may_fail),
        cmocka_unit_test(missing_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
