/* Training that starts from a model. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/locate.h"
#include "model/model_save.h"
#include "practice.h"
#include "train/diagnose.h"

#define QUICK "steps=8 batch=8 threads=1 log-every=1"

/* With every part that public checkpoints add, and no classifier. `sharpness` multiplies a block's queries and keys. */
static const char *encoder(const char *name, float sharpness)
{
    model_card card = {.preprocess = preprocess_default(8, 1), .temperature = 2};
    options o = options_of("width=16 depth=3 heads=2 mlp-width=24 patch=4 block=sequential pool=token qk-norm=off");
    architecture *arch = &card.arch;
    assert_ok(options_architecture(&o, (shape_hints){8, 1}, arch, &err));
    arch->classes = 0;
    arch->registers = 2;
    arch->projection = 12;
    arch->layer_scale = arch->swiglu = arch->pre_norm = arch->patch_positions_only = true;

    backend *be = backend_open_ref(arch_backend_limits(arch), &err);
    network *net = be ? network_new(be, arch, FOR_INFERENCE, &err) : NULL;
    assert_ok(net && network_initialise(net, 1, 0, &err));
    /* One head of two, so that the layer's entropy stays healthy. */
    for (int64_t first = 0; first <= 16; first += 16) {
        tensor rows = tensor_rows(net->blocks[1].sequential.qkv.weight, first, 8);
        op_scale(be, sharpness, rows, rows);
    }
    const char *path = scratch_path("%s.safetensors", name);
    assert_ok(model_save(path, &card, net, NULL, NULL, &err));
    network_free(net);
    backend_close(be);
    return path;
}

static options resolved(const char *run)
{
    options o;
    assert_ok(options_read(scratch_path("%s/run.json", run), &o, &err));
    return o;
}

static model_card card_of(const char *origin)
{
    model_card card;
    model_file *file = locate_model(origin, NULL, &err);
    assert_ok(file && card_copy(&file->card, &card, &err));
    model_file_close(file);
    return card;
}

TEST(an_encoder_gets_a_classifier_and_learns)
{
    attempt a = {0};
    const char *run = scratch_path("learnt");
    assert_ok(train_in(run, &a, "model=%s steps=60 batch=8 lr=0.002 threads=1", encoder("plain", 1)));
    assert_contains(a.notes, "a new classifier");
    assert_near(a.result.initial_loss, log(3), 1e-6);
    assert_near(a.result.accuracy, 1, 0);

    model_card card = card_of(run);
    assert_true(card.arch.classes == 3 && card.arch.swiglu && card.temperature == 1);
    assert_true(card.fitted.count == 1 && card.fitted.items[0].count == 30);
    card_free(&card);
}

TEST(a_model_has_gentler_defaults_which_given_values_override)
{
    const char *origin = encoder("plain", 1);
    assert_ok(train_in(scratch_path("scratch"), NULL, "steps=0"));
    assert_ok(train_in(scratch_path("gentle"), NULL, "model=%s threads=1", origin));
    recipe from_scratch = resolved("scratch").recipe, gentle = resolved("gentle").recipe;
    assert_true(gentle.lr < from_scratch.lr && gentle.layer_decay < from_scratch.layer_decay);
    assert_true(gentle.head_lr_factor > 1 && from_scratch.head_lr_factor == 1);

    assert_ok(train_in(scratch_path("kept"), NULL, "model=%s " QUICK, scratch_path("gentle")));
    assert_near(resolved("kept").recipe.head_lr_factor, 1, 0);

    const char *settings = "lr=0.001 layer-decay=1 head-lr-factor=1 beta2=0.95 batch=128 epochs=10";
    assert_ok(train_in(scratch_path("given"), NULL, "model=%s threads=1 %s", origin, settings));
    recipe given = resolved("given").recipe;
    assert_true(given.lr == 0.001 && given.layer_decay == 1 && given.head_lr_factor == 1 && given.beta2 == 0.95);
    assert_true(given.batch == 128 && given.steps == 10);
}

TEST(a_run_repeats_from_its_options_and_resumes_without_its_origin)
{
    const char *settings[] = {"", "train-blocks=0", "train-blocks=1 optimizer=muon drop-path=0.2",
                              "train-blocks=3 image-size=12 fit=pad"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *whole = scratch_path("whole-%zu", i), *halves = scratch_path("halves-%zu", i);
        const char *again = scratch_path("again-%zu", i), *origin = encoder("passing", 1);
        char all[4096];
        snprintf(all, sizeof all, "model=%s " QUICK " %s", origin, settings[i]);
        assert_ok(train_in(whole, NULL, "%s", all));
        assert_ok(train_in(again, NULL, "config=%s/run.json", whole));
        assert_same_run(again, whole);

        train_until(halves, 3, all);
        assert_int_equal(remove(origin), 0);
        assert_fails(train_in(halves, NULL, "model=%s resume=on train-blocks=2", origin), VIT22_ERROR_CONFLICT,
                     "--train-blocks");
        assert_fails(train_in(halves, NULL, "model=%s resume=on fit=squash", origin), VIT22_ERROR_CONFLICT, "--fit");
        assert_ok(train_in(halves, NULL, "model=%s resume=on", origin));
        assert_same_run(halves, whole);
    }
    model_card card = card_of(scratch_path("whole-3"));
    assert_true(card.arch.image_size == 12 && card.preprocess.size == 12 && card.preprocess.fit == FIT_PAD);
    card_free(&card);
}

TEST(only_the_last_blocks_are_trained_and_have_optimiser_state)
{
    const char *origin = encoder("plain", 1), *run = scratch_path("last");
    assert_ok(train_in(run, NULL, "model=%s train-blocks=1 lr=0.01 " QUICK, origin));
    assert_true(first_weight(run, "patch_embed.proj.weight") == first_weight(origin, "patch_embed.proj.weight"));
    assert_true(first_weight(run, "blocks.1.mlp.fc2.weight") == first_weight(origin, "blocks.1.mlp.fc2.weight"));
    assert_true(first_weight(run, "blocks.2.mlp.fc2.weight") != first_weight(origin, "blocks.2.mlp.fc2.weight"));

    safetensors_reader *saved = safetensors_open(checkpoint_in(run, 8), &err);
    assert_ok(saved);
    assert_null(safetensors_find(saved, "optimizer.m.blocks.1.ls1.gamma"));
    assert_non_null(safetensors_find(saved, "optimizer.m.blocks.2.ls1.gamma"));
    safetensors_close(saved);

    const char *other = scratch_path("refused");
    assert_fails(train_in(other, NULL, "model=%s train-blocks=4", origin), VIT22_ERROR_USAGE,
                 "more than the model's 3");
    assert_fails(train_in(other, NULL, "from=%s train-blocks=2", run), VIT22_ERROR_CONFLICT, "--train-blocks 1");
}

TEST(a_model_from_scratch_takes_a_fit_a_gelu_and_an_epsilon)
{
    const char *run = scratch_path("own");
    assert_ok(train_in(run, NULL, "steps=1 fit=squash gelu=erf norm-epsilon=1e-5"));
    model_card card = card_of(run);
    assert_true(card.preprocess.fit == FIT_SQUASH && card.arch.gelu == GELU_ERF && card.arch.norm_epsilon == 1e-5);
    card_free(&card);
}

static verdict_kind diagnosed(const char *run)
{
    diagnosis found;
    assert_ok(diagnose_run(run, NULL, &found, &err));
    verdict_kind verdict = found.verdict;
    diagnosis_free(&found);
    return verdict;
}

TEST(logits_that_start_large_are_judged_by_their_growth)
{
    const char *origin = encoder("sharp", 30), *steady = scratch_path("steady"), *wild = scratch_path("wild");
    attempt a = {0};
    assert_ok(train_in(steady, &a, "model=%s " QUICK, origin));
    assert_true(a.result.largest_logit > LOGIT_LIMIT);
    assert_string_equal(a.warnings, "");
    assert_int_equal(a.result.verdict, VERDICT_HEALTHY);
    assert_int_equal(diagnosed(steady), VERDICT_HEALTHY);

    assert_ok(train_in(wild, &a, "model=%s lr=100 weight-decay=0 " QUICK, origin));
    assert_contains(a.warnings, "logit growth");
    assert_contains(a.warnings, "try a lower --lr");
    assert_int_not_equal(diagnosed(wild), VERDICT_HEALTHY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_encoder_gets_a_classifier_and_learns),
        cmocka_unit_test(a_model_has_gentler_defaults_which_given_values_override),
        cmocka_unit_test(a_run_repeats_from_its_options_and_resumes_without_its_origin),
        cmocka_unit_test(only_the_last_blocks_are_trained_and_have_optimiser_state),
        cmocka_unit_test(a_model_from_scratch_takes_a_fit_a_gelu_and_an_epsilon),
        cmocka_unit_test(logits_that_start_large_are_judged_by_their_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
