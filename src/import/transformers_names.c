#include "import/transformers_names.h"

#define LAYER "encoder.layer.#."
#define LAYERS "encoder.layers.#."
#define QKV(scope, q, k, v)                                                                                            \
    {                                                                                                                  \
        scope q ".*", scope k ".*", scope v ".*"                                                                       \
    }

/* ---- ViT and DINOv2 ---- */

static const name_rule vit_and_dinov2[] = {
    {"patch_embed.proj.*", {"embeddings.patch_embeddings.projection.*"}},
    {"cls_token", {"embeddings.cls_token"}},
    {"pos_embed", {"embeddings.position_embeddings"}},
    {"blocks.#.attn.qkv.*", QKV(LAYER "attention.attention.", "query", "key", "value")},
    {"blocks.#.attn.proj.*", {LAYER "attention.output.dense.*"}},
    {"norm.*", {"layernorm.*"}},
    {"head.*", {"/classifier.*"}},
    {NULL},
};

static const name_rule vit[] = {
    {"blocks.#.norm1.*", {LAYER "layernorm_before.*"}},
    {"blocks.#.norm2.*", {LAYER "layernorm_after.*"}},
    {"blocks.#.mlp.fc1.*", {LAYER "intermediate.dense.*"}},
    {"blocks.#.mlp.fc2.*", {LAYER "output.dense.*"}},
    /* The module's own names since transformers 5, which save_pretrained usually turns back into those above. */
    {"blocks.#.norm1.*", {"layers.#.layernorm_before.*"}},
    {"blocks.#.attn.qkv.*", QKV("layers.#.attention.", "q_proj", "k_proj", "v_proj")},
    {"blocks.#.attn.proj.*", {"layers.#.attention.o_proj.*"}},
    {"blocks.#.norm2.*", {"layers.#.layernorm_after.*"}},
    {"blocks.#.mlp.fc1.*", {"layers.#.mlp.fc1.*"}},
    {"blocks.#.mlp.fc2.*", {"layers.#.mlp.fc2.*"}},
    {NULL},
};

static const name_rule dinov2[] = {
    {"blocks.#.norm1.*", {LAYER "norm1.*"}},
    {"blocks.#.ls1.gamma", {LAYER "layer_scale1.lambda1"}},
    {"blocks.#.norm2.*", {LAYER "norm2.*"}},
    {"blocks.#.mlp.fc1.*", {LAYER "mlp.fc1.*"}},
    {"blocks.#.mlp.fc1.*", {LAYER "mlp.weights_in.*"}},
    {"blocks.#.mlp.fc2.*", {LAYER "mlp.fc2.*"}},
    {"blocks.#.mlp.fc2.*", {LAYER "mlp.weights_out.*"}},
    {"blocks.#.ls2.gamma", {LAYER "layer_scale2.lambda1"}},
    {NULL},
};

/* Its class token has a position and its registers have none. Adding the first to its token leaves only the patches'.
 */
static const name_rule dinov2_registers[] = {
    {"cls_token", {"embeddings.cls_token", "embeddings.position_embeddings"}, ADD_CLASS_POSITION},
    {"reg_token", {"embeddings.register_tokens"}},
    {"pos_embed", {"embeddings.position_embeddings"}, TAKE_PATCH_ROWS},
    {NULL},
};

static const char *const training_parts[] = {"embeddings.mask_token", "pooler.dense.", NULL};

/* ---- SigLIP and CLIP ---- */

static const name_rule vision_tower[] = {
    {"patch_embed.proj.*", {"embeddings.patch_embedding.*"}},
    {"cls_token", {"embeddings.class_embedding"}},
    {"pos_embed", {"embeddings.position_embedding.weight"}},
    {"norm_pre.*", {"pre_layrnorm.*"}},
    {"blocks.#.norm1.*", {LAYERS "layer_norm1.*"}},
    {"blocks.#.attn.qkv.*", QKV(LAYERS "self_attn.", "q_proj", "k_proj", "v_proj")},
    {"blocks.#.attn.proj.*", {LAYERS "self_attn.out_proj.*"}},
    {"blocks.#.norm2.*", {LAYERS "layer_norm2.*"}},
    {"blocks.#.mlp.*", {LAYERS "mlp.*"}},
    {"norm.*", {"post_layernorm.*"}},
    {"attn_pool.latent", {"head.probe"}},
    {"attn_pool.q.*", {"head.attention.in_proj_*"}, TAKE_QUERY},
    {"attn_pool.kv.*", {"head.attention.in_proj_*"}, TAKE_KEY_VALUE},
    {"attn_pool.proj.*", {"head.attention.out_proj.*"}},
    {"attn_pool.norm.*", {"head.layernorm.*"}},
    {"attn_pool.mlp.*", {"head.mlp.*"}},
    {"projection.*", {"/visual_projection.*"}},
    {"head.*", {"/classifier.*"}},
    {NULL},
};

static const char *const text_parts[] = {"text_model.", "text_projection.",        "logit_scale",
                                         "logit_bias",  "embeddings.position_ids", NULL};
/* Their classifiers read the mean patch, and pass these by. */
static const char *const tower_pools[] = {"head.", "post_layernorm.", NULL};

mapping transformers_names(model_family family, const shards *tensors, bool classifies)
{
    static const mapping by_family[] = {
        [FAMILY_VIT] = {"vit.", {vit_and_dinov2, vit}, {training_parts}},
        [FAMILY_DINOV2] = {"dinov2.", {vit_and_dinov2, dinov2}, {training_parts}},
        [FAMILY_DINOV2_REGISTERS] = {"dinov2_with_registers.",
                                     {dinov2_registers, vit_and_dinov2, dinov2},
                                     {training_parts}},
        [FAMILY_SIGLIP] = {"vision_model.", {vision_tower}, {text_parts}},
        [FAMILY_CLIP] = {"vision_model.", {vision_tower}, {text_parts}},
    };
    mapping names = by_family[family];
    if (!shards_starts(tensors, names.prefix)) /* only a model that is more than the encoder has it */
        names.prefix = "";
    if (classifies && names.rules[0] == vision_tower)
        names.ignored[1] = tower_pools;
    return names;
}
