#include "import/timm_config.h"

#include <math.h>
#include <string.h>

/* Old configs have these keys at the top. */
static json_t *pretrained_part(json_t *config)
{
    json_t *part = config_get(config, "pretrained_cfg");
    return part ? part : config;
}

static bool is_among(const char *key, const char *const *keys)
{
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys != NULL;
}

static bool check_arguments(json_t *arguments, vit22_error *err)
{
    static const char *const understood[] = {
        /* read here */
        "img_size", "embed_dim", "depth", "num_heads", "reg_tokens", "global_pool", "act_layer", "norm_layer",
        "final_norm", "pool_include_prefix",
        /* shown by the tensors */
        "patch_size", "in_chans", "num_classes", "mlp_ratio", "qkv_bias", "qk_norm", "proj_bias", "init_values",
        "class_token", "no_embed_class", "pre_norm", "fc_norm", "pos_embed",
        /* of no account to a trained model's answers */
        "dynamic_img_size", "weight_init", "fix_init", "drop_rate", "pos_drop_rate", "patch_drop_rate",
        "proj_drop_rate", "attn_drop_rate", "drop_path_rate", NULL};
    for (void *at = json_object_iter(arguments); at; at = json_object_iter_next(arguments, at))
        if (!is_among(json_object_iter_key(at), understood) && config_is_set(json_object_iter_value(at)))
            return FAIL(err, VIT22_ERROR_UNSUPPORTED, "\"%.80s\" in \"model_args\" is not supported",
                        json_object_iter_key(at));
    return true;
}

static bool read_layers(const json_t *arguments, architecture *arch, vit22_error *err)
{
    static const config_word activations[] = {
        {"gelu", GELU_ERF}, {"gelu_tanh", GELU_TANH}, {"quick_gelu", GELU_SIGMOID}, {NULL}};
    static const config_word gates[] = {{"silu", GELU_ERF}, {"swish", GELU_ERF}, {NULL}};
    static const config_word norms[] = {{"layernorm", NORM_LAYER}, {"rmsnorm", NORM_RMS}, {NULL}};
    bool final_norm = arch->last_norm != LAST_NORM_NONE;
    if (!config_choice(arguments, "act_layer", arch->swiglu ? gates : activations, &arch->gelu, err) ||
        !config_choice(arguments, "norm_layer", norms, &arch->norm, err) ||
        !config_switch(arguments, "final_norm", &final_norm, err))
        return false;
    if (config_get(arguments, "norm_layer")) /* by name, a norm has its default */
        arch->norm_epsilon = 1e-6;
    arch->last_norm = final_norm ? LAST_NORM_AUTO : LAST_NORM_NONE;
    return true;
}

static bool read_pool(const json_t *object, architecture *arch, vit22_error *err)
{
    static const config_word pools[] = {{"token", POOL_TOKEN}, {"avg", POOL_AVG}, {"map", POOL_MAP}, {NULL}};
    /* "" is a model that was saved with no pool, for which the name's serves. */
    return !config_is_set(config_get(object, "global_pool")) ||
           config_choice(object, "global_pool", pools, &arch->pool, err);
}

bool timm_config_switches(json_t *config, architecture *arch, vit22_error *err)
{
    json_t *arguments = NULL;
    bool ok = config_object(config, "model_args", &arguments, err) && check_arguments(arguments, err) &&
              config_count(arguments, "embed_dim", &arch->width, err) &&
              config_count(arguments, "depth", &arch->depth, err) &&
              config_count(arguments, "num_heads", &arch->heads, err) &&
              config_count(arguments, "reg_tokens", &arch->registers, err) &&
              config_switch(arguments, "pool_include_prefix", &arch->pool_all_tokens, err) &&
              read_layers(arguments, arch, err) && read_pool(pretrained_part(config), arch, err) &&
              read_pool(config, arch, err) && read_pool(arguments, arch, err);
    return ok && (!(arch->swiglu && arch->pool == POOL_MAP) ||
                  FAIL(err, VIT22_ERROR_UNSUPPORTED, "an attention pool with SiLU is not supported"));
}

bool timm_config_size(json_t *config, int64_t *size, vit22_error *err)
{
    const json_t *arguments = config_get(config, "model_args");
    if (config_get(arguments, "img_size"))
        return config_side(arguments, "img_size", size, err);
    const json_t *shape = config_get(pretrained_part(config), "input_size");
    int64_t width = 0;
    if (json_array_size(shape) != 3 || !config_to_count(json_array_get(shape, 1), size) ||
        !config_to_count(json_array_get(shape, 2), &width) || *size == 0)
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "\"pretrained_cfg\" must give an \"input_size\" of [channels, height, width]");
    return *size == width ||
           FAIL(err, VIT22_ERROR_UNSUPPORTED, "\"input_size\" is not a square, and only squares are supported");
}

bool timm_config_recipe(json_t *config, int64_t size, int64_t channels, preprocess *recipe, vit22_error *err)
{
    static const config_word filters[] = {{"bilinear", FILTER_BILINEAR}, {"bicubic", FILTER_BICUBIC}, {NULL}};
    static const config_word fits[] = {{"center", FIT_CROP}, {"squash", FIT_SQUASH}, {"border", FIT_PAD}, {NULL}};
    const json_t *part = pretrained_part(config);
    double share = 0.875;
    *recipe = preprocess_default(size, channels);
    if (!config_get(part, "mean") || !config_get(part, "std"))
        return FAIL(err, VIT22_ERROR_DAMAGED,
                    "\"pretrained_cfg\" must give the \"mean\" and \"std\" that images are scaled with");
    if (!config_channels(part, "mean", channels, recipe->mean, err) ||
        !config_channels(part, "std", channels, recipe->std, err) ||
        !config_choice(part, "interpolation", filters, &recipe->filter, err) ||
        !config_choice(part, "crop_mode", fits, &recipe->fit, err) || !config_positive(part, "crop_pct", &share, err))
        return false;
    recipe->resize = (int64_t)fmin(floor((double)size / share), 0x1p31);
    return preprocess_check(recipe, err);
}

bool timm_config_classifies(json_t *config)
{
    const json_t *count = config_get(config, "num_classes");
    return json_number_value(count ? count : config_get(pretrained_part(config), "num_classes")) > 0;
}

bool timm_config_classes(json_t *config, int64_t count, text_list *names, vit22_error *err)
{
    const char *key = config_get(config, "label_names") ? "label_names" : "labels";
    return count == 0 || config_classes(config, key, count, names, err);
}
