/* What a network is, before it has weights: sizes and switches. Nothing here allocates. */
#ifndef VIT22_MODEL_ARCH_H
#define VIT22_MODEL_ARCH_H

#include "backend/operands.h"
#include "base/field.h"

typedef enum { BLOCK_PARALLEL, BLOCK_SEQUENTIAL } block_kind;
typedef enum { NORM_RMS, NORM_LAYER } norm_kind;
typedef enum { POOL_MAP, POOL_TOKEN, POOL_AVG, POOL_BOTH /* [class token, mean] */ } pool_kind;
/* Relative to the pool. timm calls the one before it `norm`, and the one after it `fc_norm`. */
typedef enum { LAST_NORM_AUTO, LAST_NORM_BEFORE, LAST_NORM_AFTER, LAST_NORM_NONE } last_norm_place;
typedef enum { RESAMPLE_ANTIALIASED, RESAMPLE_PLAIN } resample_kind;

typedef struct {
    int64_t width, depth, heads, mlp_width;
    int64_t patch, image_size, channels;
    int64_t classes; /* 0 for an encoder, which has no classifier */
    block_kind block;
    norm_kind norm;
    pool_kind pool;
    gelu_form gelu;
    bool qk_norm, qkv_bias, norm_bias;
    bool mlp_bias;   /* both of a block's MLP biases, and the bias after attention, which a parallel block merges */
    double soft_cap; /* 0 is off */
    double norm_epsilon;

    /* What other projects' checkpoints add. Each is off at zero. A sequence is [class token, registers, patches]. */
    int64_t registers;
    bool spare_class_token;    /* one that the pool has no need of */
    bool patch_positions_only; /* the class token and the registers get no position */
    bool pre_norm;             /* a norm before the blocks, in place of the patch embedding's bias */
    bool layer_scale;          /* a gain for each channel of each residual branch */
    bool swiglu;               /* a block's `mlp_width` hidden units are silu(a) · b; the pool's stay on GELU */
    bool pool_all_tokens;      /* the mean or the attention pool reads more than the patches */
    last_norm_place last_norm; /* see arch_last_norm */
    int64_t projection;        /* outputs of a matrix with no bias, between the pool and the classifier */
    resample_kind resampling;  /* the bicubic form that fits the positions to another image size */

    /* Both are zero but for a temporal transformer, whose "image" is a clip and whose "patches" are its frames'
     * vectors. Its patch, image size and channels are then those of the encoder that made them. */
    int64_t frames, frame_features;
} architecture;

enum { MOST_FRAMES = 1024, CLASS_LIMIT = 1000000 };

/* Every member above but the last two: "width", "mlp-width", "qk-norm"... */
extern const field arch_fields[];
/* True of the fields from "registers" on, which a model file may leave out when they are zero. */
bool arch_field_is_optional(const field *f);
/* "micro" to "22b", then NULL. */
extern const char *const arch_preset_names[];

/* The paper's switches at a named size, with 3 channels and 1000 classes. An unknown name is a usage error. */
bool arch_preset(const char *name, architecture *arch, vit22_error *err);
/* The default temporal transformer over that encoder's features. */
architecture arch_temporal(const architecture *encoder, int64_t frames);
/* Sizes that do not go together are a usage error. Everything else in this layer takes a checked architecture. */
bool arch_check(const architecture *arch, vit22_error *err);

int64_t arch_head_size(const architecture *arch);
bool arch_has_class_token(const architecture *arch);
/* Never LAST_NORM_AUTO, which means after an average and before any other pool. */
last_norm_place arch_last_norm(const architecture *arch);

/* Each of these is for one image. */
int64_t arch_input_floats(const architecture *arch); /* size · size · channels, or frames · frame_features */
int64_t arch_patch_floats(const architecture *arch);
int64_t arch_patches(const architecture *arch);
int64_t arch_prefix_tokens(const architecture *arch); /* the class token and the registers */
int64_t arch_tokens(const architecture *arch);        /* those and the patches */
int64_t arch_positions(const architecture *arch);     /* the last so many tokens have a position */
int64_t arch_pooled_tokens(const architecture *arch); /* the last so many go into the mean or the attention pool */
int64_t arch_pooled_width(const architecture *arch);  /* before any projection */
int64_t arch_features(const architecture *arch);      /* the width of what the classifier reads */

/* Useful FLOPs for one image: 2 per weight applied, and 4 · width per query and key. */
double arch_inference_flops(const architecture *arch);
/* The way back costs twice as much again, but for the first `frozen` layers: the stem, and then blocks. */
double arch_training_flops(const architecture *arch, int64_t frozen);

backend_limits arch_backend_limits(const architecture *arch);

#endif
