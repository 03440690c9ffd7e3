/* transformers' config.json. What it leaves out has the default of the family's own configuration class. */
#include <math.h>
#include <string.h>

#include "import/origin.h"
#include "import/processor.h"
#include "import/transformers_names.h"

static const config_word model_types[] = {
    {"vit", FAMILY_VIT},
    {"dinov2", FAMILY_DINOV2},
    {"dinov2_with_registers", FAMILY_DINOV2_REGISTERS},
    {"siglip", FAMILY_SIGLIP},
    {"siglip_vision_model", FAMILY_SIGLIP},
    {"clip", FAMILY_CLIP},
    {"clip_vision_model", FAMILY_CLIP},
    {NULL},
};

static const config_word activations[] = {
    {"gelu", GELU_ERF},
    {"gelu_python", GELU_ERF},
    {"gelu_pytorch_tanh", GELU_TANH},
    {"gelu_python_tanh", GELU_TANH},
    {"gelu_new", GELU_TANH},
    {"gelu_fast", GELU_TANH},
    {"gelu_accurate", GELU_TANH},
    {"quick_gelu", GELU_SIGMOID},
    {NULL},
};

static const struct {
    architecture arch; /* beyond what all families share */
    processor_kind processor;
} families[] = {
    [FAMILY_VIT] =
        {{.patch = 16, .gelu = GELU_ERF, .norm_epsilon = 1e-12, .pool = POOL_TOKEN, .resampling = RESAMPLE_PLAIN},
         PROCESSOR_VIT},
    [FAMILY_DINOV2] = {{.patch = 14,
                        .gelu = GELU_ERF,
                        .norm_epsilon = 1e-6,
                        .pool = POOL_TOKEN,
                        .layer_scale = true,
                        .resampling = RESAMPLE_PLAIN},
                       PROCESSOR_CLIP},
    [FAMILY_DINOV2_REGISTERS] = {{.patch = 16,
                                  .gelu = GELU_ERF,
                                  .norm_epsilon = 1e-6,
                                  .pool = POOL_TOKEN,
                                  .layer_scale = true,
                                  .registers = 4,
                                  .patch_positions_only = true,
                                  .resampling = RESAMPLE_ANTIALIASED},
                                 PROCESSOR_CLIP},
    [FAMILY_SIGLIP] =
        {{.patch = 16, .gelu = GELU_TANH, .norm_epsilon = 1e-6, .pool = POOL_MAP, .resampling = RESAMPLE_PLAIN},
         PROCESSOR_SIGLIP},
    [FAMILY_CLIP] = {{.patch = 32,
                      .gelu = GELU_SIGMOID,
                      .norm_epsilon = 1e-5,
                      .pool = POOL_TOKEN,
                      .pre_norm = true,
                      .resampling = RESAMPLE_PLAIN},
                     PROCESSOR_CLIP},
};

/* The image tower's part of a config, which is all of it for a model that has no other. Old CLIP configs have two. */
static json_t *vision_part(json_t *config)
{
    json_t *part = config_get(config, "vision_config_dict");
    part = part ? part : config_get(config, "vision_config");
    return part ? part : config;
}

/* ---- What would be run wrongly ---- */

/* `word` is one of the parts that underscores divide a key into. */
static bool has_word(const char *key, const char *word)
{
    for (const char *at = strstr(key, word); at; at = strstr(at + 1, word))
        if ((at == key || at[-1] == '_') && (!at[strlen(word)] || at[strlen(word)] == '_'))
            return true;
    return false;
}

static bool check_keys(json_t *config, vit22_error *err)
{
    static const struct {
        const char *word, *need;
    } needs[] = {
        {"rope", "rotary positions"},
        {"rotary", "rotary positions"},
        {"relative_position", "relative positions"},
        {"pruned_heads", "pruned heads"},
        {"quantization_config", "quantised weights"},
        {"auto_map", "the repository's own code"},
    };
    static const config_word learned[] = {{"absolute"}, {"learned"}, {NULL}};
    for (void *at = json_object_iter(config); at; at = json_object_iter_next(config, at))
        for (size_t i = 0; i < COUNT_OF(needs); i++)
            if (has_word(json_object_iter_key(at), needs[i].word) && config_is_set(json_object_iter_value(at)))
                return FAIL(err, VIT22_ERROR_UNSUPPORTED, "\"%.80s\" asks for %s, which vit22 cannot run",
                            json_object_iter_key(at), needs[i].need);
    int meaning;
    return config_choice(config, "position_embedding_type", learned, &meaning, err);
}

bool transformers_check(json_t *config, vit22_error *err)
{
    model_family family;
    const char *type = NULL;
    if (!config_text(config, "model_type", &type, err))
        return false;
    if (!type)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "expected the \"model_type\" of transformers or the \"architecture\" of timm");
    if (!json_is_object(vision_part(config)))
        return FAIL(err, VIT22_ERROR_DAMAGED, "\"vision_config\" must be an object");
    if (!check_keys(config, err) || !check_keys(vision_part(config), err))
        return FAIL_WITHIN(err, "model_type \"%.80s\"", type);
    return config_choice(config, "model_type", model_types, &family, err);
}

/* ---- The encoder ---- */

static bool read_dinov2_mlp(const json_t *config, architecture *arch, vit22_error *err)
{
    double ratio = 4;
    if (!config_positive(config, "mlp_ratio", &ratio, err) ||
        !config_switch(config, "use_swiglu_ffn", &arch->swiglu, err))
        return false;
    int64_t units = (int64_t)fmin((double)arch->width * ratio, 0x1p31);
    arch->mlp_width = arch->swiglu ? (units * 2 / 3 + 7) / 8 * 8 : units;
    return true;
}

static bool read_encoder(const json_t *config, model_family family, architecture *arch, vit22_error *err)
{
    *arch = families[family].arch;
    arch->width = 768;
    arch->depth = arch->heads = 12;
    arch->mlp_width = 3072;
    arch->image_size = 224;
    arch->channels = 3;
    arch->block = BLOCK_SEQUENTIAL;
    arch->norm = NORM_LAYER;
    arch->qkv_bias = arch->norm_bias = arch->mlp_bias = true;
    bool dinov2 = family == FAMILY_DINOV2 || family == FAMILY_DINOV2_REGISTERS;
    return config_count(config, "hidden_size", &arch->width, err) &&
           config_count(config, "num_hidden_layers", &arch->depth, err) &&
           config_count(config, "num_attention_heads", &arch->heads, err) &&
           config_count(config, "num_channels", &arch->channels, err) &&
           config_side(config, "image_size", &arch->image_size, err) &&
           config_side(config, "patch_size", &arch->patch, err) &&
           config_positive(config, "layer_norm_eps", &arch->norm_epsilon, err) &&
           config_switch(config, "qkv_bias", &arch->qkv_bias, err) &&
           (dinov2 ? read_dinov2_mlp(config, arch, err)
                   : config_count(config, "intermediate_size", &arch->mlp_width, err)) &&
           (arch->swiglu || config_choice(config, "hidden_act", activations, &arch->gelu, err)) &&
           (!arch->registers || config_count(config, "num_register_tokens", &arch->registers, err));
}

/* ---- What follows it ---- */

static bool is_saved_from(const json_t *config, const char *class_ending)
{
    const char *name = json_string_value(json_array_get(json_object_get(config, "architectures"), 0));
    return name && text_ends_with(name, class_ending);
}

static bool read_classifier(const checkpoint_folder *from, model_family family, model_card *card, vit22_error *err)
{
    architecture *arch = &card->arch;
    if (family == FAMILY_DINOV2 || family == FAMILY_DINOV2_REGISTERS)
        arch->pool = POOL_BOTH;
    if (family == FAMILY_SIGLIP || family == FAMILY_CLIP) {
        arch->pool = POOL_AVG;
        arch->spare_class_token = family == FAMILY_CLIP;
        arch->last_norm = family == FAMILY_CLIP ? LAST_NORM_NONE : LAST_NORM_BEFORE;
    }
    return arch_check(arch, err) && config_classes(from->config, "id2label", arch->classes, &card->classes, err);
}

static bool read_pool(const checkpoint_folder *from, model_family family, architecture *arch, vit22_error *err)
{
    bool attends = true;
    if (family == FAMILY_SIGLIP && !config_switch(vision_part(from->config), "vision_use_head", &attends, err))
        return false;
    if (!attends) {
        arch->pool = POOL_AVG;
        arch->last_norm = LAST_NORM_BEFORE;
    }
    if (family == FAMILY_CLIP)
        arch->projection = shards_length(from->tensors, "", "visual_projection.weight", 0);
    return arch_check(arch, err);
}

/* Without these tensors the rest is still a model, but not the one that was saved. */
static bool check_top(const checkpoint_folder *from, vit22_error *err)
{
    const json_t *labels = config_get(from->config, "id2label");
    if (is_saved_from(from->config, "ForImageClassification") && (!labels || config_is_set(labels)))
        return shards_need(from->tensors, "", "classifier.weight", err);
    if (is_saved_from(from->config, "CLIPModel") || is_saved_from(from->config, "WithProjection"))
        return shards_need(from->tensors, "", "visual_projection.weight", err);
    return true;
}

static bool read_card(const checkpoint_folder *from, model_family *family, model_card *card, vit22_error *err)
{
    if (!config_choice(from->config, "model_type", model_types, family, err) ||
        !read_encoder(vision_part(from->config), *family, &card->arch, err))
        return false;
    card->arch.classes = shards_length(from->tensors, "", "classifier.weight", 0);
    return card->arch.classes ? read_classifier(from, *family, card, err) : read_pool(from, *family, &card->arch, err);
}

bool transformers_read(const checkpoint_folder *from, model_card *card, mapping *names, vit22_error *err)
{
    model_family family = FAMILY_VIT;
    if (!read_card(from, &family, card, err))
        return FAIL_WITHIN(err, "%s", from->config_path);
    *names = transformers_names(family, from->tensors, card->arch.classes > 0);
    return check_top(from, err) && processor_read(from->folder, families[family].processor, &card->arch, from->observer,
                                                  &card->preprocess, err);
}
