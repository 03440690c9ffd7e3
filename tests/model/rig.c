#include "model/rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "model/prepare.h"

static float *floats(int64_t count)
{
    float *values = calloc((size_t)count, sizeof *values);
    if (!values)
        fail_here(__FILE__, __LINE__, "out of memory");
    return values;
}

static void apply_settings(architecture *arch, const char *settings)
{
    char name[32], value[32];
    for (int used = 0; sscanf(settings, " %31[^=]=%31s%n", name, value, &used) == 2; settings += used) {
        const field *f = field_find(arch_fields, name);
        assert_ok(f && field_set(f, arch, value, &err));
    }
}

architecture preset_arch(const char *name)
{
    architecture arch;
    assert_ok(arch_preset(name, &arch, &err));
    return arch;
}

architecture small_arch(const char *settings)
{
    architecture arch = preset_arch("micro");
    apply_settings(&arch, "width=8 depth=2 heads=2 mlp-width=10 patch=2 image-size=5 classes=3");
    apply_settings(&arch, settings);
    return arch;
}

model_card card_for(const architecture *arch)
{
    model_card card = {.arch = *arch, .temperature = 1};
    card.preprocess = preprocess_default(arch->image_size, arch->channels);
    for (int i = 0; i < arch->classes; i++) {
        char name[32];
        snprintf(name, sizeof name, "class %d", i);
        assert_ok(text_list_add(&card.classes, name, &err));
    }
    return card;
}

/* Zero biases and unit gains would hide faults. */
static void randomise(network *net, random_stream *stream)
{
    for (int64_t i = 0; i < net->params.count; i++) {
        const param *p = &net->params.items[i];
        double mean = p->init == INIT_ONE, spread = p->decay == DECAY_NONE ? 0.3 : 1 / sqrt((double)p->cols);
        float *values = floats(param_elements(p));
        for (int64_t j = 0; j < param_elements(p); j++)
            values[j] = (float)(mean + spread * random_normal(stream));
        op_upload(net->be, values, param_view(p, net->weights));
        free(values);
    }
}

rig rig_open(architecture arch, int threads)
{
    rig r = {.loss = {.kind = LOSS_SOFTMAX, .classes = arch.classes, .smoothing = 0.1, .scale = 1.0 / RIG_IMAGES}};
    assert_ok(arch_check(&arch, &err));
    backend_limits limits = arch_backend_limits(&arch);
    r.be = threads ? backend_open_cpu(NULL, threads, limits, &err) : backend_open_ref(limits, &err);
    assert_ok(r.be);
    r.net = network_new(r.be, &arch, FOR_TRAINING, &err);
    assert_ok(r.net);
    r.pass = pass_new(r.be, r.net, FOR_TRAINING, RIG_IMAGES, &err);
    assert_ok(r.pass);

    random_stream stream = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    randomise(r.net, &stream);
    r.pixels = floats(RIG_IMAGES * arch_input_floats(&arch));
    for (int64_t i = 0; i < RIG_IMAGES * arch_input_floats(&arch); i++)
        r.pixels[i] = (float)(0.4 + random_normal(&stream));
    r.logits = floats(RIG_IMAGES * arch.classes);
    r.d_logits = floats(RIG_IMAGES * arch.classes);
    for (int64_t i = 0; i < RIG_IMAGES; i++)
        r.targets[i] = (loss_target){i % arch.classes, (2 * i + 1) % arch.classes, 0.75};
    return r;
}

void rig_close(rig *r)
{
    free(r->pixels);
    free(r->logits);
    free(r->d_logits);
    pass_free(r->pass);
    network_free(r->net);
    backend_close(r->be);
}

double rig_loss(rig *r)
{
    pass_forward(r->pass, r->pixels, RIG_IMAGES, r->drop_path, r->logits);
    return loss_evaluate(&r->loss, r->logits, r->targets, RIG_IMAGES, r->d_logits);
}

void rig_gradients(rig *r)
{
    op_zero(r->be, params_view(&r->net->params, r->net->grads));
    rig_loss(r);
    pass_backward(r->pass, r->d_logits);
}

static bool download(const void *state, const param *p, int64_t first, int64_t count, float *values,
                     vit22_error *unused)
{
    (void)unused;
    const network *net = state;
    op_download(net->be, param_piece(params_find(&net->params, p->name), net->weights, first, count), values);
    return true;
}

network *rig_prepared(const rig *r, precision_kind in)
{
    char name[] = "the rig";
    network *net = prepare_network(r->be, &(model_file){{r->net->arch}, name, {download, NULL, r->net}}, in, 1, &err);
    assert_ok(net);
    return net;
}

float *host_copy(backend *be, tensor t)
{
    float *values = floats(t.rows * t.cols);
    op_download(be, t, values);
    return values;
}

void assert_same_bits(backend *be, tensor a, tensor b)
{
    float *first = host_copy(be, a), *second = host_copy(be, b);
    assert_int_equal(a.rows * a.cols, b.rows * b.cols);
    assert_memory_equal(first, second, (size_t)(a.rows * a.cols) * sizeof(float));
    free(first);
    free(second);
}
