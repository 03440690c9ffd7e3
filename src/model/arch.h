/* What a network is, before it has weights: sizes and switches. Nothing here allocates. */
#ifndef VIT22_MODEL_ARCH_H
#define VIT22_MODEL_ARCH_H

#include "backend/operands.h"
#include "base/field.h"

typedef enum { BLOCK_PARALLEL, BLOCK_SEQUENTIAL } block_kind;
typedef enum { NORM_RMS, NORM_LAYER } norm_kind;
typedef enum { POOL_MAP, POOL_TOKEN, POOL_AVG } pool_kind;

typedef struct {
    int64_t width, depth, heads, mlp_width;
    int64_t patch, image_size, channels;
    int64_t classes;
    block_kind block;
    norm_kind norm;
    pool_kind pool;
    gelu_form gelu;
    bool qk_norm, qkv_bias, norm_bias;
    bool mlp_bias;   /* both of a block's MLP biases, and the bias after attention, which a parallel block merges */
    double soft_cap; /* 0 is off */
    double norm_epsilon;
} architecture;

/* Every member above: "width", "mlp-width", "qk-norm", ..., "classes". */
extern const field arch_fields[];
/* "micro" to "22b", then NULL. */
extern const char *const arch_preset_names[];

/* The paper's switches at a named size, with 3 channels and 1000 classes. An unknown name is a usage error. */
bool arch_preset(const char *name, architecture *arch, vit22_error *err);
/* Sizes that do not go together are a usage error. Everything else in this layer takes a checked architecture. */
bool arch_check(const architecture *arch, vit22_error *err);

int64_t arch_head_size(const architecture *arch);
/* Each of these three is for one image. */
int64_t arch_patches(const architecture *arch);
int64_t arch_tokens(const architecture *arch); /* the patches, and the class token if there is one */
int64_t arch_pixels(const architecture *arch); /* size · size · channels */

/* Useful FLOPs for one image: 2 per weight applied, and 4 · width per query and key. Training costs three times that.
 */
double arch_inference_flops(const architecture *arch);
double arch_training_flops(const architecture *arch);

backend_limits arch_backend_limits(const architecture *arch);

#endif
