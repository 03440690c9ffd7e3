/* The weights of the network's parts, as views of its flat buffers. */
#ifndef VIT22_MODEL_LAYERS_H
#define VIT22_MODEL_LAYERS_H

#include "backend/operands.h"

/* A parameter that is used element by element. */
typedef struct {
    tensor value, grad;
} embedding;

typedef struct {
    patch_grid grid; /* all zero if the input is vectors already */
    linear_layer patch_embed;
    embedding class_token; /* [1, width], or absent */
    embedding registers;   /* [registers, width], or absent */
    embedding positions;   /* [positions, width], for the last so many tokens */
    norm_layer norm;       /* off when the gain is absent */
} stem_weights;

typedef struct {
    norm_layer norm;
    linear_layer in, out; /* under SwiGLU, `in` has two outputs for each hidden unit */
    gelu_form gelu;
    embedding scale; /* LayerScale: [1, width], or absent */
} mlp_weights;

typedef struct {
    norm_layer norm;
    linear_layer in; /* to [u, q, k, v] */
    attention_layer attention;
    gelu_form gelu;
    linear_layer out; /* from [attention, gelu(u)] */
    embedding scale;
} parallel_weights;

typedef struct {
    norm_layer norm;
    linear_layer qkv;
    attention_layer attention;
    linear_layer proj;
    embedding scale;
    mlp_weights mlp;
} sequential_weights;

typedef union {
    parallel_weights parallel;
    sequential_weights sequential;
} block_weights;

typedef struct {
    norm_layer norm;         /* before or after the pool; off when the gain is absent */
    linear_layer projection; /* off when the weight has no rows */
    /* The rest is for attention pooling. */
    embedding latent; /* [1, width] */
    linear_layer q, kv;
    attention_layer attention;
    linear_layer proj;
    mlp_weights mlp;
} pool_weights;

#endif
