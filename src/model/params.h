/* The parameter table: every tensor's name, shape and treatment, and its place in a flat buffer. Weights, gradients and
 * optimiser moments are each one such buffer. The gaps that align tensors hold zeros. */
#ifndef VIT22_MODEL_PARAMS_H
#define VIT22_MODEL_PARAMS_H

#include "base/memory.h"
#include "base/tensor.h"
#include "model/mesh.h"

enum { PARAM_NAME_SIZE = 64, PARAM_MAX_RANK = 4, PARAM_MAX_SEGMENTS = 4 };
/* The most that goes between the host and a back end at once, when weights are drawn, loaded or saved. */
enum { PARAM_PIECE_FLOATS = 1 << 18 };

typedef enum {
    INIT_ZERO,
    INIT_ONE,
    INIT_XAVIER,    /* uniform, by the fans of each segment */
    INIT_EMBEDDING, /* normal, at deviation 1/√width */
    INIT_TIME,      /* normal, at deviation 1: as loud as the frames, whose order nothing else tells */
    INIT_HEAD_BIAS  /* a constant that depends on the loss */
} initialiser;

/* In which a network runs, or a file is stored. Int8 concerns the blocks' matrices alone. */
typedef enum { PRECISION_FP32, PRECISION_INT8 } precision_kind;
extern const char *const precision_names[]; /* ends with NULL */

typedef enum { DECAY_NONE, DECAY_BODY, DECAY_HEAD } decay_class;

typedef enum {
    ROLE_OTHER,
    ROLE_QUERY, /* these two also mark the QK norms' parameters */
    ROLE_KEY,
    ROLE_VALUE,
    ROLE_ATTENTION_OUT,
    ROLE_MLP_IN,
    ROLE_MLP_OUT,
    ROLE_CLASSES
} segment_role;

/* The axis along which segments lie, and along which model ranks divide each one. */
typedef enum { SHARD_NONE, SHARD_ROWS, SHARD_COLS } shard_axis;

/* One logical matrix or vector within a fused one. With SHARD_NONE it is the whole tensor. */
typedef struct {
    segment_role role;
    shard_axis axis;
    int64_t first, count;
} segment;

typedef struct {
    char name[PARAM_NAME_SIZE]; /* timm's */
    int rank;
    int64_t shape[PARAM_MAX_RANK]; /* timm's */
    int64_t rows, cols;            /* as the network sees it; a vector is one row */
    int64_t offset;                /* in floats, at a multiple of 64 bytes */
    initialiser init;
    decay_class decay;
    int64_t layer; /* 0 is the stem, 1 to depth are the blocks, and depth + 1 is the pool with the classifier */
    bool temporal; /* of a temporal transformer, which is always in float */
    int segment_count;
    segment segments[PARAM_MAX_SEGMENTS]; /* together they cover the tensor */

    /* On a mesh, the rows, columns and segments are those of one of so many parts, and a flat buffer has only the
     * elements that the rank holds. Alone, there is one part, and all of it is held. */
    int part, parts;
    int64_t held_first, held_count;
    int64_t slot_offset; /* of the whole part, among its layer's */
} param;

typedef struct {
    param *items; /* in the order of the buffer, and so of the layers */
    int64_t count;
    int64_t floats; /* of one flat buffer */
} param_table;

/* These two allocate nothing. The limits of a checked architecture keep them far from overflow. */
int64_t params_total(const architecture *arch); /* the number of parameters */
int64_t params_bytes(const architecture *arch); /* of one flat buffer */

bool params_build(const architecture *arch, param_table *table, vit22_error *err);
/* The same three for the layers from one on, as if there were no others, and for what one rank holds of them. */
int64_t params_total_from(const architecture *arch, int64_t layer);
int64_t params_bytes_from(const architecture *arch, mesh_shape shape, int64_t layer);
bool params_build_from(const architecture *arch, mesh_place place, int64_t layer, param_table *table, vit22_error *err);
void params_free(param_table *table);
/* NULL if there is none. */
const param *params_find(const param_table *table, const char *name);

/* Views within any flat buffer. */
static inline tensor params_view(const param_table *table, float *buffer)
{
    return tensor_of(buffer, 1, table->floats);
}

static inline tensor param_view(const param *p, float *buffer)
{
    bool is_whole = p->held_count == p->rows * p->cols;
    return tensor_of(buffer ? buffer + p->offset : NULL, is_whole ? p->rows : 1, is_whole ? p->cols : p->held_count);
}

/* What is held of `count` rows from the `first`, or of a vector's elements, as one row. It may be empty. */
static inline tensor param_rows(const param *p, float *buffer, int64_t first, int64_t count)
{
    int64_t unit = p->rank == 1 ? 1 : p->cols;
    int64_t from = size_min(size_max(first * unit - p->held_first, 0), p->held_count);
    int64_t to = size_min(size_max((first + count) * unit - p->held_first, 0), p->held_count);
    return tensor_of(buffer + p->offset + from, 1, to - from);
}

/* For a parameter that is held whole. */
static inline tensor segment_view(const param *p, const segment *s, float *buffer)
{
    tensor whole = param_view(p, buffer);
    if (s->axis == SHARD_NONE)
        return whole;
    return s->axis == SHARD_ROWS ? tensor_rows(whole, s->first, s->count) : tensor_cols(whole, s->first, s->count);
}

/* `count` held elements from the `first`, as one row: for moving a tensor a bounded piece at a time. */
static inline tensor param_piece(const param *p, float *buffer, int64_t first, int64_t count)
{
    return tensor_of(buffer + p->offset + first, 1, count);
}

static inline int64_t param_elements(const param *p)
{
    return p->rows * p->cols;
}

/* Every model rank has all of it. */
static inline bool param_is_replicated(const param *p)
{
    return p->segments[0].axis == SHARD_NONE;
}

static inline bool param_in_block(const param *p, const architecture *arch)
{
    return p->layer >= 1 && p->layer <= arch->depth;
}

/* A linear layer's weight. */
static inline bool param_is_matrix(const param *p)
{
    return p->decay != DECAY_NONE;
}

static inline bool param_is_int8(const param *p, const architecture *arch, precision_kind in)
{
    return in == PRECISION_INT8 && !p->temporal && param_is_matrix(p) && param_in_block(p, arch);
}

static inline bool param_in_classifier(const param *p)
{
    return p->segments[0].role == ROLE_CLASSES;
}

#endif
