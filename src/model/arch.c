#include "model/arch.h"

#define AT(member) offsetof(architecture, member)

static const char *const block_names[] = {"parallel", "sequential", NULL};
static const char *const norm_names[] = {"rms", "layer", NULL};
static const char *const pool_names[] = {"map", "token", "avg", "both", NULL};
static const char *const last_norm_names[] = {"auto", "before", "after", "none", NULL};
static const char *const resampling_names[] = {"antialiased", "plain", NULL};
static const char *const gelu_names[] = {"tanh", "erf", "sigmoid", NULL};

/* Within these limits no count of parameters comes near 2^63. */
const field arch_fields[] = {
    {"width", FIELD_INT, AT(width), 1, 65536, NULL, "Size of each token's vector"},
    {"depth", FIELD_INT, AT(depth), 1, 1024, NULL, "Number of blocks"},
    {"heads", FIELD_INT, AT(heads), 1, 1024, NULL, "Attention heads, which must divide the width"},
    {"mlp-width", FIELD_INT, AT(mlp_width), 1, 1048576, NULL, "Hidden units of each MLP"},
    {"patch", FIELD_INT, AT(patch), 1, 4096, NULL, "Side of a patch, in pixels"},
    {"image-size", FIELD_INT, AT(image_size), 1, 4096, NULL, "Side of the square input, in pixels"},
    {"channels", FIELD_INT, AT(channels), 1, 3, NULL, "1 for grey images or 3 for colour"},
    {"classes", FIELD_INT, AT(classes), 0, CLASS_LIMIT, NULL, "Outputs of the classifier; 0 for an encoder"},
    {"block", FIELD_CHOICE, AT(block), 0, 0, block_names, "Attention and MLP side by side, or in turn"},
    {"norm", FIELD_CHOICE, AT(norm), 0, 0, norm_names, "RMSNorm or LayerNorm"},
    {"pool", FIELD_CHOICE, AT(pool), 0, 0, pool_names,
     "Pool by attention, by a class token, by the mean, or by both of those"},
    {"gelu", FIELD_CHOICE, AT(gelu), 0, 0, gelu_names, "Form of the activation"},
    {"qk-norm", FIELD_SWITCH, AT(qk_norm), 0, 0, NULL, "Normalise each head's queries and keys"},
    {"qkv-bias", FIELD_SWITCH, AT(qkv_bias), 0, 0, NULL, "Biases on queries, keys and values"},
    {"norm-bias", FIELD_SWITCH, AT(norm_bias), 0, 0, NULL, "Biases in the norms"},
    {"mlp-bias", FIELD_SWITCH, AT(mlp_bias), 0, 0, NULL, "Biases in each block's MLP and output"},
    {"soft-cap", FIELD_REAL, AT(soft_cap), 0, 1e6, NULL, "Bound the blocks' attention logits with tanh; 0 is off"},
    {"norm-epsilon", FIELD_REAL, AT(norm_epsilon), 1e-20, 1, NULL, "Added under each norm's square root"},
    {"registers", FIELD_INT, AT(registers), 0, 1024, NULL, "Learned tokens that stand for no patch"},
    {"spare-class-token", FIELD_SWITCH, AT(spare_class_token), 0, 0, NULL, "A class token, whatever the pool"},
    {"patch-positions-only", FIELD_SWITCH, AT(patch_positions_only), 0, 0, NULL, "Give positions to the patches alone"},
    {"pre-norm", FIELD_SWITCH, AT(pre_norm), 0, 0, NULL, "A norm before the blocks"},
    {"layer-scale", FIELD_SWITCH, AT(layer_scale), 0, 0, NULL, "A gain for each channel of each residual branch"},
    {"swiglu", FIELD_SWITCH, AT(swiglu), 0, 0, NULL, "Gated MLPs in the blocks"},
    {"pool-all-tokens", FIELD_SWITCH, AT(pool_all_tokens), 0, 0, NULL, "Pool the class token and the registers too"},
    {"last-norm", FIELD_CHOICE, AT(last_norm), 0, 0, last_norm_names, "Which side of the pool the last norm is on"},
    {"projection", FIELD_INT, AT(projection), 0, 65536, NULL, "Outputs of a matrix after the pool; 0 is none"},
    {"resampling", FIELD_CHOICE, AT(resampling), 0, 0, resampling_names, "How positions fit another image size"},
    {NULL},
};

bool arch_field_is_optional(const field *f)
{
    return f >= field_find(arch_fields, "registers");
}

const char *const arch_preset_names[] = {"micro",    "tiny",     "small", "base", "large",
                                         "gigantic", "enormous", "22b",   NULL};

/* In the order of the names: width, depth, heads, MLP width, patch, image size. */
static const architecture preset_sizes[] = {
    {64, 4, 2, 256, 4, 28},         {192, 12, 3, 768, 16, 224},     {384, 12, 6, 1536, 16, 224},
    {768, 12, 12, 3072, 16, 224},   {1024, 24, 16, 4096, 16, 224},  {1664, 48, 16, 8192, 14, 224},
    {1792, 56, 16, 15360, 14, 224}, {6144, 48, 48, 24576, 14, 224},
};
_Static_assert(COUNT_OF(preset_sizes) + 1 == COUNT_OF(arch_preset_names), "each preset has a name");

static architecture with_papers_switches(architecture sizes)
{
    sizes.channels = 3;
    sizes.classes = 1000;
    sizes.block = BLOCK_PARALLEL;
    sizes.norm = NORM_RMS;
    sizes.pool = POOL_MAP;
    sizes.gelu = GELU_TANH;
    sizes.qk_norm = true;
    sizes.mlp_bias = true;
    sizes.norm_epsilon = 1e-6;
    return sizes;
}

bool arch_preset(const char *name, architecture *arch, vit22_error *err)
{
    static const field preset = {"arch", FIELD_CHOICE, 0, 0, 0, arch_preset_names, NULL};
    int index = 0;
    if (!field_set(&preset, &index, name, err))
        return false;
    *arch = with_papers_switches(preset_sizes[index]);
    return true;
}

architecture arch_temporal(const architecture *encoder, int64_t frames)
{
    architecture arch = with_papers_switches((architecture){128, 2, 4, 512, encoder->patch, encoder->image_size});
    arch.channels = encoder->channels;
    arch.frames = frames;
    arch.frame_features = arch_features(encoder);
    return arch;
}

/* A value is in range if its field would accept it as text. */
static bool check_ranges(const architecture *arch, vit22_error *err)
{
    architecture copy;
    short_text space;
    for (const field *f = arch_fields; f->name; f++)
        if (!field_set(f, &copy, field_get(f, arch, &space), err))
            return false;
    return true;
}

bool arch_check(const architecture *arch, vit22_error *err)
{
    if (!check_ranges(arch, err))
        return false;
    if (arch->width % arch->heads != 0)
        return FAIL(err, VIT22_ERROR_USAGE, "width %lld cannot be shared equally among %lld heads",
                    (long long)arch->width, (long long)arch->heads);
    if (arch->patch > arch->image_size)
        return FAIL(err, VIT22_ERROR_USAGE, "patch %lld is larger than image-size %lld", (long long)arch->patch,
                    (long long)arch->image_size);
    if (arch->channels == 2)
        return FAIL(err, VIT22_ERROR_USAGE, "channels must be 1 for grey or 3 for colour, not 2");
    if (arch->soft_cap > 0 && arch->soft_cap < 1e-3)
        return FAIL(err, VIT22_ERROR_USAGE, "soft-cap must be 0 (off) or at least 0.001, not %s",
                    text_of_real(arch->soft_cap).text);
    if (arch->swiglu && arch->block == BLOCK_PARALLEL)
        return FAIL(err, VIT22_ERROR_USAGE, "swiglu needs sequential blocks");
    if (arch->pool == POOL_BOTH && arch->last_norm == LAST_NORM_AFTER)
        return FAIL(err, VIT22_ERROR_USAGE, "with pool both, the last norm must come before the pool");
    return true;
}

int64_t arch_head_size(const architecture *arch)
{
    return arch->width / arch->heads;
}

bool arch_has_class_token(const architecture *arch)
{
    return arch->pool == POOL_TOKEN || arch->pool == POOL_BOTH || arch->spare_class_token;
}

last_norm_place arch_last_norm(const architecture *arch)
{
    if (arch->last_norm != LAST_NORM_AUTO)
        return arch->last_norm;
    return arch->pool == POOL_AVG ? LAST_NORM_AFTER : LAST_NORM_BEFORE;
}

int64_t arch_input_floats(const architecture *arch)
{
    return arch->frames ? arch->frames * arch->frame_features : arch->image_size * arch->image_size * arch->channels;
}

int64_t arch_patch_floats(const architecture *arch)
{
    return arch->frames ? arch->frame_features : arch->channels * arch->patch * arch->patch;
}

int64_t arch_patches(const architecture *arch)
{
    int64_t side = arch->image_size / arch->patch;
    return arch->frames ? arch->frames : side * side;
}

int64_t arch_prefix_tokens(const architecture *arch)
{
    return arch_has_class_token(arch) + arch->registers;
}

int64_t arch_tokens(const architecture *arch)
{
    return arch_prefix_tokens(arch) + arch_patches(arch);
}

int64_t arch_positions(const architecture *arch)
{
    return arch->patch_positions_only ? arch_patches(arch) : arch_tokens(arch);
}

int64_t arch_pooled_tokens(const architecture *arch)
{
    return arch->pool_all_tokens ? arch_tokens(arch) : arch_patches(arch);
}

int64_t arch_pooled_width(const architecture *arch)
{
    return arch->pool == POOL_BOTH ? 2 * arch->width : arch->width;
}

int64_t arch_features(const architecture *arch)
{
    return arch->projection ? arch->projection : arch_pooled_width(arch);
}

/* Of the forward pass from a layer on, where the stem is layer 0. */
static double flops_from(const architecture *arch, int64_t layer)
{
    double d = (double)arch->width, m = (double)arch->mlp_width, tokens = (double)arch_tokens(arch);
    double stem = (double)(arch_patches(arch) * arch_patch_floats(arch)) * d;
    double block = tokens * (4 * d * d + (arch->swiglu ? 3 : 2) * d * m + 2 * d * tokens);
    /* Keys and values for every token; the query, its projection and the MLP once. */
    double map = (double)arch_pooled_tokens(arch) * (2 * d * d + 2 * d) + 2 * d * d + 2 * d * m;
    double top = (arch->pool == POOL_MAP ? map : 0) + (double)(arch_pooled_width(arch) * arch->projection) +
                 (double)(arch_features(arch) * arch->classes);
    double below = layer == 0 ? stem + (double)arch->depth * block : (double)(arch->depth + 1 - layer) * block;
    return 2 * (below + top);
}

double arch_inference_flops(const architecture *arch)
{
    return flops_from(arch, 0);
}

double arch_training_flops(const architecture *arch, int64_t frozen)
{
    return flops_from(arch, 0) + 2 * flops_from(arch, frozen);
}

backend_limits arch_backend_limits(const architecture *arch)
{
    return (backend_limits){.width = arch->width, .keys = arch_tokens(arch), .head_size = arch_head_size(arch)};
}
