/* timm's config.json names an architecture and little else. The name gives what tensors cannot show, "model_args"
 * overrides it, and the tensors' names and shapes give the rest. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "import/origin.h"
#include "import/timm_config.h"
#include "import/timm_models.h"

/* Our names are timm's, but its parallel blocks usually keep the two halves of their output apart. */
static const name_rule rules[] = {
    {"blocks.#.out_proj.weight", {"blocks.#.attn_out_proj.weight", "blocks.#.mlp_out_proj.weight"}, JOIN_COLUMNS},
    {"blocks.#.out_proj.bias", {"blocks.#.attn_out_proj.bias", "blocks.#.mlp_out_proj.bias"}, JOIN_SUM},
    {"blocks.#.out_proj.*", {"blocks.#.out_proj.*"}},
    {NULL},
};

bool timm_check(json_t *config, vit22_error *err)
{
    /* No option can supply these, and some leave no trace in the tensors. */
    static const struct {
        const char *part, *need;
    } needs[] = {
        {"rope", "rotary positions"},
        {"dinov3", "rotary positions"},
        {"eva02", "rotary positions"},
        {"vit_pe_", "rotary positions"},
        {"relpos", "relative positions"},
        {"beit_", "relative positions"},
        {"beitv2_", "relative positions"},
        {"beit3_", "norms inside attention and the MLP"},
        {"aimv2_", "a norm in the patch embedding"},
        {"_rpn_", "norms after each branch"},
        {"_18x2_", "two branches of each kind in a block"},
        {"_distilled_", "a distillation token"},
        {"naflex", "images of any shape"},
        {"_dwee_", "differential attention"},
        {"_dpwee_", "differential attention"},
        {"_dlittle_", "differential attention"},
    };
    const char *name = "";
    if (!config_text(config, "architecture", &name, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (strstr(name, needs[i].part))
            return FAIL(err, VIT22_ERROR_UNSUPPORTED, "architecture \"%.80s\" has %s, which vit22 cannot run", name,
                        needs[i].need);
    return true;
}

/* ---- What the tensors show ---- */

static bool has(const shards *tensors, const char *name)
{
    return shards_find(tensors, "", name) != NULL;
}

static int64_t length(const shards *tensors, const char *name, int axis)
{
    return shards_length(tensors, "", name, axis);
}

static short_text block_scope(int64_t index)
{
    short_text scope;
    snprintf(scope.text, sizeof scope.text, "blocks.%" PRId64 ".", index);
    return scope;
}

static int64_t count_blocks(const shards *tensors)
{
    int64_t depth = 0;
    while (shards_starts(tensors, block_scope(depth).text))
        depth++;
    return depth;
}

/* In any block, so that the loss of one block's tensor is reported as that. */
static bool blocks_have(const shards *tensors, const architecture *arch, const char *sequential, const char *parallel)
{
    bool found = false;
    for (int64_t i = 0; !found && i < arch->depth; i++)
        found =
            shards_find(tensors, block_scope(i).text, arch->block == BLOCK_PARALLEL ? parallel : sequential) != NULL;
    return found;
}

static void measure_blocks(const shards *tensors, architecture *arch)
{
    bool parallel = shards_starts(tensors, "blocks.0.in_");
    arch->block = parallel ? BLOCK_PARALLEL : BLOCK_SEQUENTIAL;
    arch->norm_bias = blocks_have(tensors, arch, "norm1.bias", "in_norm.bias");
    arch->norm = arch->norm_bias ? NORM_LAYER : NORM_RMS;
    arch->qkv_bias = blocks_have(tensors, arch, "attn.qkv.bias", "in_proj.bias");
    arch->qk_norm = blocks_have(tensors, arch, "attn.q_norm.weight", "q_norm.weight");
    arch->layer_scale = blocks_have(tensors, arch, "ls1.gamma", "ls.gamma");
    arch->mlp_bias = blocks_have(tensors, arch, "mlp.fc1.bias", "in_proj.weight"); /* a parallel block always has it */
    arch->mlp_width = parallel ? length(tensors, "blocks.0.in_proj.weight", 0) - size_mul(3, arch->width)
                               : length(tensors, "blocks.0.mlp.fc2.weight", 1);
}

static bool is_square(int64_t count, int64_t *side)
{
    *side = count > 0 && count < INT32_MAX ? llround(sqrt((double)count)) : 0;
    return *side > 0 && *side * *side == count;
}

/* The positions are a square grid, with or without a row for each token before it. `size` is the one it is run at. */
static bool measure_grid(const shards *tensors, int64_t size, architecture *arch, vit22_error *err)
{
    int64_t rows = length(tensors, "pos_embed", -2), expected = size / size_max(arch->patch, 1), with, without;
    bool prefixed = is_square(rows - arch_prefix_tokens(arch), &with), bare = is_square(rows, &without);
    if (!prefixed && !bare)
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "the %" PRId64 " rows of tensor \"pos_embed\" are not a square grid",
                    rows);
    arch->patch_positions_only = !prefixed || (bare && without != with && without == expected);
    int64_t side = arch->patch_positions_only ? without : with;
    arch->image_size = side == expected ? size : size_mul(side, arch->patch);
    return true;
}

static last_norm_place find_last_norm(const shards *tensors, const architecture *arch)
{
    last_norm_place usual = arch_last_norm(arch), place = usual;
    if (shards_starts(tensors, "fc_norm."))
        place = LAST_NORM_AFTER;
    else if (shards_starts(tensors, "norm."))
        place = LAST_NORM_BEFORE;
    return place == usual ? arch->last_norm : place;
}

static bool measure(const shards *tensors, int64_t size, architecture *arch, vit22_error *err)
{
    arch->channels = length(tensors, "patch_embed.proj.weight", 1);
    arch->patch = length(tensors, "patch_embed.proj.weight", 2);
    arch->pre_norm = shards_starts(tensors, "norm_pre.");
    arch->spare_class_token = arch->pool != POOL_TOKEN && has(tensors, "cls_token");
    measure_blocks(tensors, arch);
    arch->last_norm = find_last_norm(tensors, arch);
    arch->classes = length(tensors, "head.weight", 0);
    return measure_grid(tensors, size, arch, err);
}

/* ---- What they cannot ---- */

/* Whether the sizes that the tensors show are those that the name and "model_args" imply. If not, neither can be
 * trusted for the rest. It replaces them with the tensors'. */
static bool take_sizes(const shards *tensors, architecture *arch, vit22_error *err)
{
    const struct {
        const char *key;
        int64_t *value, found;
    } sizes[] = {
        {"embed_dim", &arch->width, length(tensors, "patch_embed.proj.weight", 0)},
        {"depth", &arch->depth, count_blocks(tensors)},
        {"reg_tokens", &arch->registers, length(tensors, "reg_token", -2)},
    };
    bool agree = true;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        agree = agree && (*sizes[i].value == sizes[i].found ||
                          FAIL(err, VIT22_ERROR_DAMAGED,
                               "its %s should be %" PRId64 ", but the tensors' is %" PRId64
                               "; download the whole model again, or state it in \"model_args\"",
                               sizes[i].key, *sizes[i].value, sizes[i].found));
        *sizes[i].value = sizes[i].found;
    }
    return agree;
}

static bool start_unknown(const checkpoint_folder *from, architecture *arch, vit22_error *err)
{
    const import_wishes *w = &from->wishes;
    if (!w->heads || !w->has_gelu || w->norm_epsilon <= 0)
        return FAIL(
            err, VIT22_ERROR_UNSUPPORTED,
            "not a name that vit22 knows. If it is a plain timm VisionTransformer, give what the config leaves out: "
            "--heads, --gelu and --norm-epsilon");
    arch->heads = w->heads;
    arch->gelu = w->gelu;
    arch->norm_epsilon = w->norm_epsilon;
    arch->pool = shards_starts(from->tensors, "attn_pool.")                                     ? POOL_MAP
                 : has(from->tensors, "cls_token") && !shards_starts(from->tensors, "fc_norm.") ? POOL_TOKEN
                                                                                                : POOL_AVG;
    return true;
}

static bool read_architecture(const checkpoint_folder *from, const char *name, int64_t size, architecture *arch,
                              vit22_error *err)
{
    bool known = timm_look_up(name, arch);
    if (!known && !start_unknown(from, arch, err))
        return false;
    if (!timm_config_switches(from->config, arch, err) || (!take_sizes(from->tensors, arch, err) && known))
        return false;
    return measure(from->tensors, size, arch, err) && arch_check(arch, err);
}

/* The tensors that the architecture is measured by, so that a missing one is not taken for a strange size. */
static bool need_measured(const checkpoint_folder *from, vit22_error *err)
{
    const shards *tensors = from->tensors;
    bool parallel = shards_starts(tensors, "blocks.0.in_");
    return shards_need(tensors, "", "patch_embed.proj.weight", err) && shards_need(tensors, "", "pos_embed", err) &&
           shards_need(tensors, "", parallel ? "blocks.0.in_proj.weight" : "blocks.0.mlp.fc2.weight", err) &&
           (!timm_config_classifies(from->config) || shards_need(tensors, "", "head.weight", err));
}

bool timm_read(const checkpoint_folder *from, model_card *card, mapping *names, vit22_error *err)
{
    char name[128];
    snprintf(name, sizeof name, "%s", json_string_value(json_object_get(from->config, "architecture")));
    name[strcspn(name, ".")] = '\0'; /* what follows names the weights */
    if (!shards_starts(from->tensors, "blocks.") || !shards_starts(from->tensors, "patch_embed."))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED, "%s: architecture \"%s\" is not a plain Vision Transformer",
                    from->config_path, name);
    *names = (mapping){.prefix = "", .rules = {rules}};
    architecture *arch = &card->arch;
    int64_t size = 0;
    if (!need_measured(from, err))
        return false;
    return (timm_config_size(from->config, &size, err) && read_architecture(from, name, size, arch, err) &&
            timm_config_recipe(from->config, size, arch->channels, &card->preprocess, err) &&
            timm_config_classes(from->config, arch->classes, &card->classes, err)) ||
           FAIL_WITHIN(err, "%s: architecture \"%s\"", from->config_path, name);
}
