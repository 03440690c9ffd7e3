#include "model/arch.h"

#define AT(member) offsetof(architecture, member)

static const char *const block_names[] = {"parallel", "sequential", NULL};
static const char *const norm_names[] = {"rms", "layer", NULL};
static const char *const pool_names[] = {"map", "token", "avg", NULL};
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
    {"classes", FIELD_INT, AT(classes), 1, 1000000, NULL, "Outputs of the classifier"},
    {"block", FIELD_CHOICE, AT(block), 0, 0, block_names, "Attention and MLP side by side, or in turn"},
    {"norm", FIELD_CHOICE, AT(norm), 0, 0, norm_names, "RMSNorm or LayerNorm"},
    {"pool", FIELD_CHOICE, AT(pool), 0, 0, pool_names, "Pool by attention, by a class token or by the mean"},
    {"gelu", FIELD_CHOICE, AT(gelu), 0, 0, gelu_names, "Form of the activation"},
    {"qk-norm", FIELD_SWITCH, AT(qk_norm), 0, 0, NULL, "Normalise each head's queries and keys"},
    {"qkv-bias", FIELD_SWITCH, AT(qkv_bias), 0, 0, NULL, "Biases on queries, keys and values"},
    {"norm-bias", FIELD_SWITCH, AT(norm_bias), 0, 0, NULL, "Biases in the norms"},
    {"mlp-bias", FIELD_SWITCH, AT(mlp_bias), 0, 0, NULL, "Biases in each block's MLP and output"},
    {"soft-cap", FIELD_REAL, AT(soft_cap), 0, 1e6, NULL, "Bound the blocks' attention logits with tanh; 0 is off"},
    {"norm-epsilon", FIELD_REAL, AT(norm_epsilon), 1e-20, 1, NULL, "Added under each norm's square root"},
    {NULL},
};

const char *const arch_preset_names[] = {"micro",    "tiny",     "small", "base", "large",
                                         "gigantic", "enormous", "22b",   NULL};

/* In the order of the names: width, depth, heads, MLP width, patch, image size. */
static const architecture preset_sizes[] = {
    {64, 4, 2, 256, 4, 28},         {192, 12, 3, 768, 16, 224},     {384, 12, 6, 1536, 16, 224},
    {768, 12, 12, 3072, 16, 224},   {1024, 24, 16, 4096, 16, 224},  {1664, 48, 16, 8192, 14, 224},
    {1792, 56, 16, 15360, 14, 224}, {6144, 48, 48, 24576, 14, 224},
};
_Static_assert(COUNT_OF(preset_sizes) + 1 == COUNT_OF(arch_preset_names), "each preset has a name");

bool arch_preset(const char *name, architecture *arch, vit22_error *err)
{
    static const field preset = {"arch", FIELD_CHOICE, 0, 0, 0, arch_preset_names, NULL};
    int index = 0;
    if (!field_set(&preset, &index, name, err))
        return false;
    *arch = preset_sizes[index];
    arch->channels = 3;
    arch->classes = 1000;
    arch->block = BLOCK_PARALLEL;
    arch->norm = NORM_RMS;
    arch->pool = POOL_MAP;
    arch->gelu = GELU_TANH;
    arch->qk_norm = true;
    arch->mlp_bias = true;
    arch->norm_epsilon = 1e-6;
    return true;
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
    return true;
}

int64_t arch_head_size(const architecture *arch)
{
    return arch->width / arch->heads;
}

int64_t arch_patches(const architecture *arch)
{
    int64_t side = arch->image_size / arch->patch;
    return side * side;
}

int64_t arch_tokens(const architecture *arch)
{
    return arch_patches(arch) + (arch->pool == POOL_TOKEN);
}

int64_t arch_pixels(const architecture *arch)
{
    return arch->image_size * arch->image_size * arch->channels;
}

double arch_inference_flops(const architecture *arch)
{
    double d = (double)arch->width, m = (double)arch->mlp_width, tokens = (double)arch_tokens(arch);
    double stem = (double)(arch_patches(arch) * arch->channels * arch->patch * arch->patch) * d;
    double block = tokens * (4 * d * d + 2 * d * m + 2 * d * tokens);
    /* Keys and values for every token; the query, its projection and the MLP once. */
    double pool = arch->pool == POOL_MAP ? tokens * (2 * d * d + 2 * d) + 2 * d * d + 2 * d * m : 0;
    double classifier = d * (double)arch->classes;
    return 2 * (stem + (double)arch->depth * block + pool + classifier);
}

double arch_training_flops(const architecture *arch)
{
    return 3 * arch_inference_flops(arch);
}

backend_limits arch_backend_limits(const architecture *arch)
{
    return (backend_limits){.width = arch->width, .keys = arch_tokens(arch), .head_size = arch_head_size(arch)};
}
