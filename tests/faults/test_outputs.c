/* The commands that write a file or two. Each replaces an earlier output, which a failure must leave as it was. */
#include <stdio.h>

#include "inputs.h"

static vit22_model *model;

static int open_model(void **state)
{
    (void)state;
    return vit22_model_open(trained_run(), &model, &err);
}

static int close_model(void **state)
{
    (void)state;
    vit22_model_close(model);
    return 0;
}

/* `names` are the job's outputs, and then NULL. */
static void fail_each_over(job j, const char *const *names)
{
    void (*const kinds[])(job) = {fail_each_allocation, fail_each_write};
    for (int kind = 0; kind < 2; kind++) {
        for (const char *const *name = names; *name; name++)
            write_text(output(*name), "earlier");
        kinds[kind](j);
    }
}

#define NAMES(...) ((const char *[]){__VA_ARGS__, NULL})
#define SAVED "model.safetensors"

/* A file's failure is not the call's, so it is kept here, and stops the call. */
static int stop_at_failure(void *user, size_t index, const float *features, const vit22_error *failure)
{
    (void)index, (void)features;
    if (failure)
        *(vit22_error *)user = *failure;
    return failure != NULL;
}

static bool embed(attempt *a)
{
    vit22_predictor *predictor = NULL;
    vit22_error of_file = {VIT22_OK};
    char **paths = NULL;
    size_t count = 0;
    bool ok = !vit22_find_images(a->input, &paths, &count, &err) &&
              !vit22_predictor_new(model, a->options, &predictor, &err) &&
              !vit22_embed_files(predictor, (const char *const *)paths, count, output("x.npy"), a->options,
                                 stop_at_failure, &of_file, &err);
    if (of_file.status != VIT22_OK)
        err = of_file;
    vit22_predictor_free(predictor);
    vit22_paths_free(paths, count);
    return ok;
}

TEST(embedding_to_a_file)
{
    fail_each_over((job){embed, scratch_path("photos/test"), "force=on batch=3 features=tokens"},
                   NAMES("x.npy", "x.paths.txt"));
}

static bool draw(attempt *a)
{
    vit22_predictor *predictor = NULL;
    bool ok = !vit22_predictor_new(model, a->options, &predictor, &err) &&
              !vit22_draw_attention(predictor, a->input, output("maps/0.png"), a->options, &err);
    vit22_predictor_free(predictor);
    return ok;
}

TEST(a_heat_map)
{
    fail_each_over((job){draw, photo(0), "force=on"}, NAMES("maps/0.png"));
}

static bool evaluate(attempt *a)
{
    vit22_eval_result r = {.size = sizeof r};
    vit22_table *table = NULL;
    bool ok = !vit22_evaluate(model, a->input, a->options, a->observer, &r, &table, &err);
    answer(a, (double)r.count);
    answer(a, r.nll);
    answer(a, r.lowest_cosine);
    answer(a, (double)vit22_table_rows(table));
    vit22_table_free(table);
    return ok;
}

TEST(scores_with_a_report)
{
    size_t size; /* one image is given the wrong class, so that the page has a mistake to show */
    const char *data = scratch_path("mislabelled");
    for (int i = 0; i < 3; i++) {
        const char *bytes = read_file(photo(i % 2), &size);
        write_file(scratch_path("mislabelled/class%d/%d.png", i > 0, i), bytes, size);
    }
    fail_each_over((job){evaluate, data, settings_of("force=on agreement=on report=%s", output("scores.html"))},
                   NAMES("scores.html"));
}

static bool calibrate(attempt *a)
{
    return !vit22_calibrate(model, a->input, output(SAVED), a->options, a->observer, NULL, &err);
}

TEST(calibrating)
{
    fail_each_over((job){calibrate, photos(), "force=on"}, NAMES(SAVED));
}

static bool probe(attempt *a)
{
    vit22_probe_result r = {.size = sizeof r};
    bool ok = !vit22_probe(model, a->input, output(SAVED), a->options, a->observer, &r, &err);
    answer(a, r.nll);
    return ok;
}

TEST(a_probe_that_fills_its_cache)
{
    fail_each_over((job){probe, photos(), "force=on"}, NAMES(SAVED));
}

TEST(a_probe_that_reads_its_cache)
{
    job j = {probe, photos(), "force=on shots=2"};
    vit22_options *o = options_of(j.settings);
    assert_ok(probe(&(attempt){j.input, o}));
    vit22_options_free(o);
    fail_each_over(j, NAMES(SAVED));
}

static bool convert(attempt *a)
{
    return !vit22_convert(output(SAVED), a->options, a->observer, &err);
}

TEST(converting)
{
    fail_each_over((job){convert, NULL, settings_of("force=on dtype=int8 model=%s", trained_run())}, NAMES(SAVED));
    fail_each_over((job){convert, NULL, settings_of("force=on dtype=f16 model=%s", timm_folder())}, NAMES(SAVED));
    fail_each_over((job){convert, NULL, TINY_RUN "force=on arch=micro classes=2"}, NAMES(SAVED));
}

static bool check_and_split(attempt *a)
{
    vit22_check_result r = {.size = sizeof r};
    vit22_table *classes = NULL, *problems = NULL;
    bool ok = !vit22_check(a->input, a->options, a->observer, &r, &classes, &problems, &err) &&
              !vit22_split(a->input, output("split.csv"), a->options, a->observer, NULL, &err);
    answer(a, (double)r.count);
    answer(a, (double)vit22_table_rows(problems));
    vit22_table_free(problems);
    vit22_table_free(classes);
    return ok;
}

TEST(checking_and_splitting)
{
    fail_each_over((job){check_and_split, photos(), "force=on group=[0-9]+[.]"}, NAMES("split.csv"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(embedding_to_a_file),
        cmocka_unit_test(a_heat_map),
        cmocka_unit_test(scores_with_a_report),
        cmocka_unit_test(calibrating),
        cmocka_unit_test(a_probe_that_fills_its_cache),
        cmocka_unit_test(a_probe_that_reads_its_cache),
        cmocka_unit_test(converting),
        cmocka_unit_test(checking_and_splitting),
    };
    return cmocka_run_group_tests(tests, open_model, close_model);
}
