#include "models.h"

#include "base/random.h"
#include "model/model_save.h"
#include "support/test.h"

static model_card small_card(void)
{
    static const char *const names[CLASSES] = {"class2", "class0", "class1"};
    model_card card = {.preprocess = preprocess_default(IMAGE_SIZE, 3), .temperature = 2};
    assert_ok(arch_preset("micro", &card.arch, &err));
    card.arch.width = 24;
    card.arch.mlp_width = 40;
    card.arch.depth = 2;
    card.arch.image_size = IMAGE_SIZE;
    card.arch.classes = CLASSES;
    for (int i = 0; i < CLASSES; i++)
        assert_ok(text_list_add(&card.classes, names[i], &err));
    return card;
}

static void set_weights(network *net, float reach, const float *head_bias)
{
    random_stream random = random_start(1, RANDOM_SYNTHETIC, 0, 0);
    for (const param *p = net->params.items; p < net->params.items + net->params.count; p++)
        for (int64_t i = 0; i < param_elements(p); i++) {
            float value = reach * (float)(2 * random_uniform(&random) - 1);
            op_upload(net->be, &value, param_piece(p, net->weights, i, 1));
        }
    op_upload(net->be, head_bias, net->classifier.bias);
}

model *small_model(float reach, const float head_bias[static CLASSES])
{
    const char *path = scratch_path("model.safetensors");
    model_card card = small_card();
    backend *be = backend_open_ref(arch_backend_limits(&card.arch), &err);
    assert_ok(be);
    network *net = network_new(be, &card.arch, FOR_INFERENCE, &err);
    assert_ok(net);
    set_weights(net, reach, head_bias);
    assert_ok(model_save(path, &card, net, NULL, NULL, &err));
    network_free(net);
    backend_close(be);
    card_free(&card);

    model_file *file = model_file_open(path, &err);
    assert_ok(file);
    model *loaded = model_load(file, (load_options){0}, &err);
    assert_ok(loaded);
    model_file_close(file);
    return loaded;
}
