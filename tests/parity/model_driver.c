/* Runs the model for the Python tests, which compare it with PyTorch.
 *
 *     model_driver new MODEL [architecture option=value]...
 *     model_driver gradients BACKEND MODEL BATCH RESULT [training option=value]...
 *     model_driver train BACKEND MODEL BATCHES RESULT [training option=value]...
 *
 * BACKEND is "ref" or a kernel set; one that cannot run here exits with 77. A batch file has the tensors `pixels`
 * [images, size, size, channels] or, for a video model, [clips, frames, features], `targets` [images, 3] (label, other,
 * weight) and, optionally, `drop_path`. RESULT is a checkpoint whose "optimizer.grad." tensors are the last gradients.
 * The rest is printed, a JSON object per line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/model_save.h"
#include "model/prepare.h"
#include "train/trainer.h"

static vit22_error err;

static void need(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "%s\n", err.message);
    exit(1);
}

static void *have(void *pointer)
{
    need(pointer != NULL);
    return pointer;
}

static void apply_settings(const field *table, void *record, char **settings)
{
    for (; *settings; settings++) {
        char *value = strchr(*settings, '=');
        need(value || FAIL(&err, VIT22_ERROR_USAGE, "expected option=value, not %s", *settings));
        *value = '\0';
        const field *f = field_find(table, *settings);
        need(f ? field_set(f, record, value + 1, &err) : FAIL(&err, VIT22_ERROR_USAGE, "no option %s", *settings));
    }
}

static void save_new_model(const char *path, char **settings)
{
    model_card card = {.temperature = 1};
    need(arch_preset("micro", &card.arch, &err));
    apply_settings(arch_fields, &card.arch, settings);
    need(arch_check(&card.arch, &err));
    card.preprocess = preprocess_default(card.arch.image_size, card.arch.channels);
    for (int64_t c = 0; c < card.arch.classes; c++)
        need(text_list_add(&card.classes, text_of_real((double)c).text, &err));

    backend *be = have(backend_open_ref(arch_backend_limits(&card.arch), &err));
    network *net = have(network_new(be, &card.arch, FOR_INFERENCE, &err));
    need(network_initialise(net, 0, 0, &err) && model_save(path, &card, net, NULL, NULL, &err));
    network_free(net);
    backend_close(be);
    card_free(&card);
}

static backend *open_backend(const char *name, const architecture *arch)
{
    if (strcmp(name, "ref") == 0)
        return have(backend_open_ref(arch_backend_limits(arch), &err));
    return have(backend_open_cpu(name, 2, arch_backend_limits(arch), &err));
}

typedef struct {
    int64_t images, image_floats;
    int64_t per_step;
    float *pixels, *drop_path;
    loss_target *targets;
} batches;

/* NULL if there is no such tensor. */
static float *read_floats(const safetensors_reader *file, const char *name)
{
    const safetensors_tensor *t = safetensors_find(file, name);
    if (!t)
        return NULL;
    float *values = have(mem_alloc((size_t)safetensors_elements(t), sizeof(float), &err));
    need(safetensors_read(file, t, 0, safetensors_elements(t), values, &err));
    return values;
}

static batches read_batches(const char *path, const architecture *arch, int64_t per_step)
{
    safetensors_reader *file = have(safetensors_open(path, &err));
    batches b = {.image_floats = arch_input_floats(arch), .per_step = per_step};
    b.pixels = read_floats(file, "pixels");
    b.drop_path = read_floats(file, "drop_path");
    float *targets = read_floats(file, "targets");
    need((b.pixels && targets) || FAIL(&err, VIT22_ERROR_DAMAGED, "%s: expected pixels and targets", path));
    b.images = safetensors_find(file, "pixels")->shape[0];
    b.targets = have(mem_alloc((size_t)b.images, sizeof *b.targets, &err));
    for (int64_t i = 0; i < b.images; i++)
        b.targets[i] = (loss_target){(int64_t)targets[3 * i], (int64_t)targets[3 * i + 1], targets[3 * i + 2]};
    mem_free(targets);
    safetensors_close(file);
    return b;
}

static void print_floats(const char *key, const float *values, int64_t count)
{
    printf("\"%s\": [", key);
    for (int64_t i = 0; i < count; i++)
        printf("%s%.9g", i ? ", " : "", values[i]);
    printf("], ");
}

static void print_heads(const attention_monitor *monitor)
{
    printf("\"heads\": [");
    for (int64_t i = 0; i < monitor->layers * monitor->heads; i++) {
        head_record r = monitor->records[i];
        printf("%s[%.9g, %.9g, %.9g]", i ? ", " : "", r.logit_max, r.signed_logit_max, r.entropy);
    }
    printf("], ");
}

static void print_inference(const model_file *file, trainer *t, const batches *b)
{
    network *loaded = have(prepare_network(t->net->be, file, PRECISION_FP32, 2, &err));
    pass *p = have(pass_new(t->net->be, loaded, FOR_INFERENCE, b->images, &err));
    pass_forward(p, b->pixels, b->images, NULL, t->logits);
    print_floats("inference_logits", t->logits, b->images * t->net->arch.classes);
    static const char *const kinds[] = {"pooled", "avg", "tokens"};
    const architecture *arch = &t->net->arch;
    int64_t most = size_max(arch_features(arch), pass_feature_floats(arch, FEATURES_TOKENS));
    float *values = have(mem_alloc((size_t)(b->images * most), sizeof(float), &err));
    for (feature_kind kind = FEATURES_POOLED; kind <= FEATURES_TOKENS; kind++) {
        pass_features(p, kind, values);
        print_floats(kinds[kind], values, b->images * pass_feature_floats(arch, kind));
    }
    pass_attention(p, values);
    print_floats("attention", values, b->images * arch_patches(arch));
    mem_free(values);
    pass_free(p);
    network_free(loaded);
}

static void run_gradients(const model_file *file, trainer *t, const batches *b)
{
    loss_function loss = {t->recipe.loss, t->net->arch.classes, t->recipe.smoothing, 1 / (double)b->images};
    need(b->images <= t->recipe.micro_batch || FAIL(&err, VIT22_ERROR_USAGE, "more images than the batch option"));
    printf("{");
    pass_forward(t->pass, b->pixels, b->images, b->drop_path, t->logits);
    print_floats("logits", t->logits, b->images * loss.classes);
    pass_monitor(t->pass, t->monitor);
    print_heads(t->monitor);
    double value = loss_evaluate(&loss, t->logits, b->targets, b->images, t->logits);
    pass_backward(t->pass, t->logits);
    print_inference(file, t, b);
    printf("\"loss\": %.17g}\n", value);
}

static bool fill(void *context, const micro_batch *piece, vit22_error *failure)
{
    const batches *b = context;
    int64_t first = (piece->step - 1) * b->per_step + piece->first;
    if (first + piece->count > b->images)
        return FAIL(failure, VIT22_ERROR_USAGE, "too few images for step %lld", (long long)piece->step);
    memcpy(piece->pixels, b->pixels + first * b->image_floats,
           (size_t)(piece->count * b->image_floats) * sizeof(float));
    memcpy(piece->targets, b->targets + first, (size_t)piece->count * sizeof(loss_target));
    return true;
}

static void run_training(trainer *t, batches *b)
{
    for (int64_t step = 1; step <= t->recipe.steps; step++) {
        step_report report;
        need(trainer_step(t, step, (batch_source){b->per_step, fill, b}, NULL, &report, &err));
        printf("{\"loss\": %.17g, \"lr\": %.17g, \"grad_norm\": %.17g}\n", report.loss, report.lr, report.grad_norm);
    }
}

static int run(bool training, const char *backend_name, char **paths, char **settings)
{
    if (strcmp(backend_name, "ref") != 0 && !backend_cpu_isa(backend_name, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return err.status == VIT22_ERROR_UNSUPPORTED ? 77 : 1;
    }
    recipe r = recipe_default();
    apply_settings(recipe_fields, &r, settings);
    recipe_resolve(&r, 1);
    if (r.micro_batch == AUTOMATIC)
        r.micro_batch = r.batch;

    model_file *file = have(model_file_open(paths[0], &err));
    backend *be = open_backend(backend_name, &file->card.arch);
    trainer *t = have(trainer_new(be, &file->card.arch, &r, &err));
    need(model_file_read_weights(file, t->net, &err));
    batches b = read_batches(paths[1], &file->card.arch, r.batch);
    if (training)
        run_training(t, &b);
    else
        run_gradients(file, t, &b);
    checkpoint_extras extras = {.buffers = &(stored_buffer){"optimizer.grad.", t->net->grads, &t->net->trained},
                                .buffer_count = 1};
    need(model_save(paths[2], &file->card, t->net, file, &extras, &err));

    mem_free(b.pixels);
    mem_free(b.drop_path);
    mem_free(b.targets);
    trainer_free(t);
    backend_close(be);
    model_file_close(file);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc >= 3 && strcmp(argv[1], "new") == 0) {
        save_new_model(argv[2], argv + 3);
        return 0;
    }
    if (argc >= 6 && (strcmp(argv[1], "gradients") == 0 || strcmp(argv[1], "train") == 0))
        return run(strcmp(argv[1], "train") == 0, argv[2], argv + 3, argv + 6);
    fprintf(stderr, "usage: model_driver new|gradients|train ...\n");
    return 2;
}
