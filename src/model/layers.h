/* The weights of the network's parts, as views of its flat buffers. */
#ifndef VIT22_MODEL_LAYERS_H
#define VIT22_MODEL_LAYERS_H

#include "backend/operands.h"

/* A parameter that is added or copied, and not multiplied. */
typedef struct {
    tensor value, grad;
} embedding;

typedef struct {
    patch_grid grid;
    linear_layer patch_embed;
    embedding class_token; /* [1, width], or absent */
    embedding positions;   /* [tokens, width] */
} stem_weights;

typedef struct {
    norm_layer norm;
    linear_layer in, out;
    gelu_form gelu;
} mlp_weights;

typedef struct {
    norm_layer norm;
    linear_layer in; /* to [u, q, k, v] */
    attention_layer attention;
    gelu_form gelu;
    linear_layer out; /* from [attention, gelu(u)] */
} parallel_weights;

typedef struct {
    norm_layer norm;
    linear_layer qkv;
    attention_layer attention;
    linear_layer proj;
    mlp_weights mlp;
} sequential_weights;

typedef union {
    parallel_weights parallel;
    sequential_weights sequential;
} block_weights;

typedef struct {
    norm_layer norm;
    /* The rest is for attention pooling. */
    embedding latent; /* [1, width] */
    linear_layer q, kv;
    attention_layer attention;
    linear_layer proj;
    mlp_weights mlp;
} pool_weights;

#endif
