#include "model/layout.h"

#include <stdio.h>

#include "base/memory.h"
#include "model/parts.h"
#include "model/prepared_form.h"

enum { ALIGNMENT = 16 }; /* floats */

/* ---- Describing one tensor ---- */

typedef struct {
    segment_role role;
    int64_t size;
} part;

#define PARTS(...) ((const part[]){__VA_ARGS__, {ROLE_OTHER, 0}})

/* Lays the parts end to end along an axis, and returns their total size. */
static int64_t divide(param *p, shard_axis axis, const part *parts)
{
    int64_t first = 0;
    for (; parts->size; first += parts->size, parts++)
        p->segments[p->segment_count++] = (segment){parts->role, axis, first, parts->size};
    return first;
}

static param vector(initialiser init, shard_axis axis, const part *parts)
{
    param p = {.rank = 1, .rows = 1, .init = init};
    p.shape[0] = p.cols = divide(&p, axis, parts);
    return p;
}

/* `other` is the length of the axis that is not divided. */
static param matrix(shard_axis axis, const part *parts, int64_t other)
{
    param p = {.rank = 2, .init = INIT_XAVIER, .decay = DECAY_BODY};
    int64_t total = divide(&p, axis, parts);
    p.shape[0] = p.rows = axis == SHARD_COLS ? other : total;
    p.shape[1] = p.cols = axis == SHARD_COLS ? total : other;
    return p;
}

/* A bias is divided as its matrix's outputs are. */
static param bias_for(const param *weight)
{
    initialiser init = param_in_classifier(weight) ? INIT_HEAD_BIAS : INIT_ZERO;
    if (weight->segments[0].axis != SHARD_ROWS)
        return vector(init, SHARD_NONE, PARTS({init == INIT_HEAD_BIAS ? ROLE_CLASSES : ROLE_OTHER, weight->rows}));
    part parts[PARAM_MAX_SEGMENTS + 1] = {0};
    for (int i = 0; i < weight->segment_count; i++)
        parts[i] = (part){weight->segments[i].role, weight->segments[i].count};
    return vector(init, SHARD_COLS, parts);
}

/* ---- Placing tensors, one after another ---- */

typedef struct {
    const architecture *arch;
    mesh_place place;
    layout_size size, of_layer; /* so far; in the second, `elements` are aligned as in a slot */
    int64_t layer, first_layer; /* earlier layers are passed over */
    char scope[24];             /* starts each name */
    param *items;
    backend *be;
    bool prepared;
    precision_kind precision;
    const network *net; /* when binding */
} walk;

static void count_tensor(walk *w, const param *p)
{
    bool prepared = w->prepared && param_is_matrix(p), int8 = param_is_int8(p, w->arch, w->precision);
    int64_t held = prepared ? round_up(prepared_room(w->be, p, int8), ALIGNMENT)
                            : mesh_piece_floats(param_elements(p), w->place.shape.data);
    w->size.tensors++;
    w->size.elements += param_elements(p);
    w->size.floats += held;
    w->size.most_in_layer = size_max(w->size.most_in_layer, ++w->of_layer.tensors);
    w->size.largest_held_layer = size_max(w->size.largest_held_layer, w->of_layer.floats += held);
    w->size.largest_layer =
        size_max(w->size.largest_layer, w->of_layer.elements += round_up(param_elements(p), ALIGNMENT));
}

/* With a data axis, a layer works on the copy that is gathered into a slot. */
static embedding views_of(const network *net, const param *p)
{
    bool gathered = net->place.shape.data > 1, trained = net->grads && p->layer >= net->frozen;
    float *value = gathered ? net->slots[p->layer % 2] + p->slot_offset : net->weights + p->offset, *grad = NULL;
    if (trained)
        grad = gathered ? net->grad_slots[p->layer % 2] + p->slot_offset
                        : net->grads + (p->offset - (net->params.floats - net->trained.floats));
    return (embedding){tensor_of(value, p->rows, p->cols), trained ? tensor_of(grad, p->rows, p->cols) : (tensor){0}};
}

static embedding place(walk *w, const char *name, const char *ending, param whole)
{
    if (w->layer < w->first_layer)
        return (embedding){0};
    param p = param_part(whole, w->place);
    p.offset = w->size.floats;
    p.slot_offset = w->of_layer.elements;
    p.layer = w->layer;
    p.temporal = w->arch->frames > 0;
    if (w->items) {
        snprintf(p.name, sizeof p.name, "%s%s%s%s", p.temporal ? "temporal." : "", w->scope, name, ending);
        w->items[w->size.tensors] = p;
    }
    count_tensor(w, &p);
    return w->net ? views_of(w->net, &p) : (embedding){0};
}

static void next_layer(walk *w)
{
    w->layer++;
    w->of_layer = (layout_size){0};
}

static embedding learned_tokens(walk *w, const char *name, int64_t count, initialiser init)
{
    int64_t d = w->arch->width;
    param p = {.rank = 3, .shape = {1, count, d}, .rows = count, .cols = d, .init = init};
    divide(&p, SHARD_NONE, PARTS({ROLE_OTHER, count}));
    return place(w, name, "", p);
}

static void add_bias(linear_layer *layer, embedding bias, int64_t first)
{
    layer->bias = bias.value;
    layer->bias_grad = bias.grad;
    layer->bias_first = first;
}

static linear_layer linear(walk *w, const char *name, param weight, bool biased)
{
    embedding placed = place(w, name, ".weight", weight);
    linear_layer layer = {.weight = placed.value, .weight_grad = placed.grad};
    if (biased)
        add_bias(&layer, place(w, name, ".bias", bias_for(&weight)), 0);
    weight.layer = w->layer;
    weight.temporal = w->arch->frames > 0;
    if (w->net && !param_is_replicated(&weight))
        layer.ring = w->net->ring;
    if (weight.segments[0].axis == SHARD_COLS)
        layer.split = param_in_classifier(&weight) ? SPLIT_FEATURES : SPLIT_INPUTS;
    if (w->prepared)
        prepared_bind(&layer, param_is_int8(&weight, w->arch, w->precision));
    return layer;
}

static norm_layer norm_of(walk *w, const char *name, part size)
{
    embedding gain = place(w, name, ".weight", vector(INIT_ONE, SHARD_NONE, PARTS(size)));
    embedding bias = {0};
    if (w->arch->norm_bias)
        bias = place(w, name, ".bias", vector(INIT_ZERO, SHARD_NONE, PARTS(size)));
    return (norm_layer){.gain = gain.value,
                        .gain_grad = gain.grad,
                        .bias = bias.value,
                        .bias_grad = bias.grad,
                        .centred = w->arch->norm == NORM_LAYER,
                        .epsilon = (float)w->arch->norm_epsilon};
}

static norm_layer norm(walk *w, const char *name)
{
    return norm_of(w, name, (part){ROLE_OTHER, w->arch->width});
}

/* ---- The network's parts ---- */

static attention_layer block_attention(walk *w, const char *q_norm, const char *k_norm)
{
    attention_layer layer = {.heads = w->arch->heads / w->place.shape.model, .soft_cap = (float)w->arch->soft_cap};
    if (w->arch->qk_norm) {
        layer.q_norm = norm_of(w, q_norm, (part){ROLE_QUERY, arch_head_size(w->arch)});
        layer.k_norm = norm_of(w, k_norm, (part){ROLE_KEY, arch_head_size(w->arch)});
    }
    return layer;
}

static embedding layer_scale(walk *w, const char *name)
{
    if (!w->arch->layer_scale)
        return (embedding){0};
    return place(w, name, ".gamma", vector(INIT_ONE, SHARD_NONE, PARTS({ROLE_OTHER, w->arch->width})));
}

static mlp_weights mlp(walk *w, const char *norm_name, bool biased, bool gated)
{
    int64_t d = w->arch->width, m = w->arch->mlp_width;
    part u = {ROLE_MLP_IN, m};
    mlp_weights layer = {.gelu = gated ? GELU_SILU : w->arch->gelu};
    layer.norm = norm(w, norm_name);
    layer.in = linear(w, "mlp.fc1", matrix(SHARD_ROWS, gated ? PARTS(u, u) : PARTS(u), d), biased);
    layer.out = linear(w, "mlp.fc2", matrix(SHARD_COLS, PARTS({ROLE_MLP_OUT, m}), d), biased);
    return layer;
}

static stem_weights stem(walk *w)
{
    const architecture *a = w->arch;
    param kernel = matrix(SHARD_NONE, PARTS({ROLE_OTHER, a->width}), arch_patch_floats(a));
    stem_weights layer = {0};
    if (!a->frames) {
        kernel.rank = 4;
        kernel.shape[1] = a->channels;
        kernel.shape[2] = kernel.shape[3] = a->patch;
        layer.grid = (patch_grid){.size = a->image_size, .channels = a->channels, .patch = a->patch};
    }
    layer.patch_embed = linear(w, "patch_embed.proj", kernel, !a->pre_norm);
    if (arch_has_class_token(a))
        layer.class_token = learned_tokens(w, "cls_token", 1, INIT_EMBEDDING);
    if (a->registers > 0)
        layer.registers = learned_tokens(w, "reg_token", a->registers, INIT_EMBEDDING);
    layer.positions = learned_tokens(w, "pos_embed", arch_positions(a), a->frames ? INIT_TIME : INIT_EMBEDDING);
    if (a->pre_norm)
        layer.norm = norm(w, "norm_pre");
    return layer;
}

static parallel_weights parallel_block(walk *w)
{
    const architecture *a = w->arch;
    part u = {ROLE_MLP_IN, a->mlp_width}, q = {ROLE_QUERY, a->width}, k = {ROLE_KEY, a->width},
         v = {ROLE_VALUE, a->width};
    part attended = {ROLE_ATTENTION_OUT, a->width}, hidden = {ROLE_MLP_OUT, a->mlp_width};

    parallel_weights block = {.gelu = a->gelu};
    block.norm = norm(w, "in_norm");
    block.in = linear(w, "in_proj", matrix(SHARD_ROWS, PARTS(u, q, k, v), a->width), a->mlp_bias && a->qkv_bias);
    if (a->mlp_bias && !a->qkv_bias)
        add_bias(&block.in, place(w, "mlp_bias", "", vector(INIT_ZERO, SHARD_COLS, PARTS(u))), 0);
    if (a->qkv_bias && !a->mlp_bias)
        add_bias(&block.in, place(w, "qkv_bias", "", vector(INIT_ZERO, SHARD_COLS, PARTS(q, k, v))),
                 u.size / w->place.shape.model);
    block.attention = block_attention(w, "q_norm", "k_norm");
    block.out = linear(w, "out_proj", matrix(SHARD_COLS, PARTS(attended, hidden), a->width), a->mlp_bias);
    block.scale = layer_scale(w, "ls");
    return block;
}

static sequential_weights sequential_block(walk *w)
{
    const architecture *a = w->arch;
    part q = {ROLE_QUERY, a->width}, k = {ROLE_KEY, a->width}, v = {ROLE_VALUE, a->width};
    part attended = {ROLE_ATTENTION_OUT, a->width};

    sequential_weights block;
    block.norm = norm(w, "norm1");
    block.qkv = linear(w, "attn.qkv", matrix(SHARD_ROWS, PARTS(q, k, v), a->width), a->qkv_bias);
    block.attention = block_attention(w, "attn.q_norm", "attn.k_norm");
    block.proj = linear(w, "attn.proj", matrix(SHARD_COLS, PARTS(attended), a->width), a->mlp_bias);
    block.scale = layer_scale(w, "ls1");
    block.mlp = mlp(w, "norm2", a->mlp_bias, a->swiglu);
    block.mlp.scale = layer_scale(w, "ls2");
    return block;
}

static block_weights block(walk *w, int index)
{
    snprintf(w->scope, sizeof w->scope, "blocks.%d.", index);
    block_weights layer = w->arch->block == BLOCK_PARALLEL ? (block_weights){.parallel = parallel_block(w)}
                                                           : (block_weights){.sequential = sequential_block(w)};
    w->scope[0] = '\0';
    return layer;
}

static void attention_pool(walk *w, pool_weights *layer)
{
    int64_t d = w->arch->width;
    snprintf(w->scope, sizeof w->scope, "attn_pool.");
    layer->latent = learned_tokens(w, "latent", 1, INIT_EMBEDDING);
    layer->q = linear(w, "q", matrix(SHARD_ROWS, PARTS({ROLE_QUERY, d}), d), true);
    layer->kv = linear(w, "kv", matrix(SHARD_ROWS, PARTS({ROLE_KEY, d}, {ROLE_VALUE, d}), d), true);
    layer->attention = (attention_layer){.heads = w->arch->heads / w->place.shape.model};
    layer->proj = linear(w, "proj", matrix(SHARD_COLS, PARTS({ROLE_ATTENTION_OUT, d}), d), true);
    layer->mlp = mlp(w, "norm", true, false);
    w->scope[0] = '\0';
}

static pool_weights pool(walk *w)
{
    const architecture *a = w->arch;
    pool_weights layer = {0};
    if (arch_last_norm(a) != LAST_NORM_NONE)
        layer.norm = norm(w, arch_last_norm(a) == LAST_NORM_AFTER ? "fc_norm" : "norm");
    if (a->pool == POOL_MAP)
        attention_pool(w, &layer);
    if (a->projection > 0) {
        param weight = matrix(SHARD_NONE, PARTS({ROLE_OTHER, a->projection}), arch_pooled_width(a));
        layer.projection = linear(w, "projection", weight, false);
    }
    return layer;
}

/* It is divided by its features, as there may be fewer classes than ranks. */
static linear_layer classifier(walk *w)
{
    param weight = matrix(SHARD_COLS, PARTS({ROLE_CLASSES, arch_features(w->arch)}), w->arch->classes);
    weight.init = INIT_ZERO;
    weight.decay = DECAY_HEAD;
    return linear(w, "head", weight, true);
}

static void walk_network(walk *w, network *net)
{
    net->stem = stem(w);
    for (int i = 0; i < w->arch->depth; i++) {
        next_layer(w);
        block_weights layer = block(w, i);
        if (net->blocks)
            net->blocks[i] = layer;
    }
    next_layer(w);
    net->pool = pool(w);
    if (w->arch->classes > 0)
        net->classifier = classifier(w);
}

layout_size layout_list(const architecture *arch, int64_t first_layer, param *items)
{
    return layout_list_part(arch, (mesh_place){MESH_ALONE}, first_layer, items);
}

layout_size layout_list_part(const architecture *arch, mesh_place place, int64_t first_layer, param *items)
{
    walk w = {arch, place, .first_layer = first_layer, .items = items};
    walk_network(&w, &(network){0});
    return w.size;
}

layout_size layout_list_prepared(backend *be, const architecture *arch, precision_kind in, param *items)
{
    walk w = {arch, {MESH_ALONE}, .items = items, .be = be, .prepared = true, .precision = in};
    walk_network(&w, &(network){0});
    return w.size;
}

void layout_bind(network *net)
{
    walk w = {&net->arch, net->place, .be = net->be, .prepared = net->prepared, .precision = net->precision,
              .net = net};
    walk_network(&w, net);
}
