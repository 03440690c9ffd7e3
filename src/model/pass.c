#include "model/pass.h"

#include "model/drop_path.h"
#include "model/readout.h"
#include "model/stem.h"

/* Laid out afresh for each batch, so that every tensor has exactly its rows, and a small batch stays compact. */
typedef struct {
    int64_t images;
    stem_state stem;
    block_state *blocks; /* NULL when only measuring */
    pool_state pool;
    readout_state readout;
    tensor logits;
    tensor stats; /* [layers · images, heads · HEAD_STAT_COUNT], or absent */
    /* Training only. */
    tensor dx;        /* the residual stream's gradient */
    tensor drop_path; /* [branches, images], or absent */
} activations;

struct pass {
    backend *be;
    const network *net;
    plan room;             /* with all of its memory still to take */
    bool class_token_only; /* nobody has yet wanted the last block's other outputs */
    float *host;           /* room for the statistics, or for a token */
    activations now;
    layer_supply supply; /* optional */
};

static tensor stats_of(const plan *p, const activations *a, int64_t layer)
{
    return tensor_rows(a->stats, layer * p->images * p->ranks, p->images * p->ranks);
}

/* A block that is trained keeps its input, and its own state too unless it will be recomputed. The others reuse one
 * state, and two streams in turn. Returns the last block's output. */
static tensor lay_out_blocks(plan *p, activations *a)
{
    int64_t tokens = plan_tokens(p), width = p->arch->width, branches = block_branches(p->arch->block);
    int64_t first_trained = size_max(p->frozen - 1, 0);
    bool training = p->training;
    block_state s = {.out = a->stem.x};
    for (int64_t i = 0; i < p->arch->depth; i++) {
        tensor x = s.out, out = s.x;
        p->training = training && i >= first_trained;
        if (i == 0 || (p->training && (i == first_trained || !p->recomputes)))
            s = block_plan(p);
        if (i == 0 || p->training)
            out = plan_dense(p, tokens, width);
        s.x = x;
        s.out = out;
        if (a->blocks) {
            s.drop_path = tensor_rows(a->drop_path, i * branches, branches);
            s.stats = stats_of(p, a, i);
            a->blocks[i] = s;
        }
    }
    p->training = training;
    return s.out;
}

static activations lay_out(plan *p, block_state *blocks, bool dropping)
{
    const architecture *arch = p->arch;
    activations a = {.images = p->images, .blocks = blocks};
    if (p->training)
        a.dx = plan_dense(p, plan_tokens(p), arch->width);
    if (p->monitored)
        a.stats = plan_dense(p, size_mul(monitor_layers(arch) * p->ranks, p->images),
                             arch->heads / p->ranks * HEAD_STAT_COUNT);
    if (p->training && dropping)
        a.drop_path = plan_dense(p, drop_path_branches(arch), p->images);
    a.stem = stem_plan(p);
    a.pool = pool_plan(p, lay_out_blocks(p, &a));
    a.readout = readout_plan(p);
    if (blocks && arch->pool == POOL_MAP)
        a.pool.stats = stats_of(p, &a, arch->depth);
    a.logits = plan_dense(p, p->images, arch->classes);
    return a;
}

static plan plan_for(const architecture *arch, purpose use, int64_t frozen, bool recomputes, int ranks, int64_t images)
{
    return (plan){.arch = arch,
                  .images = images,
                  .ranks = ranks,
                  .training = use == FOR_TRAINING,
                  .monitored = use != FOR_INFERENCE,
                  .recomputes = recomputes,
                  .frozen = frozen};
}

typedef struct {
    int64_t floats, host_floats;
} pass_size;

static pass_size measure(plan p)
{
    tensor stats = lay_out(&p, NULL, true).stats;
    return (pass_size){p.floats, size_max(size_mul(stats.rows, stats.cols), p.arch->width)};
}

static int64_t bytes_of(pass_size size)
{
    return size_mul(size_add(size.floats, size.host_floats), sizeof(float));
}

int64_t pass_bytes(const architecture *arch, purpose use, int64_t capacity)
{
    return bytes_of(measure(plan_for(arch, use, 0, false, 1, capacity)));
}

int64_t pass_training_bytes(const architecture *arch, int64_t frozen, bool recomputes, int ranks, int64_t capacity)
{
    return bytes_of(measure(plan_for(arch, FOR_TRAINING, frozen, recomputes, ranks, capacity)));
}

double pass_inference_flops(const architecture *arch)
{
    double d = (double)arch->width, m = (double)arch->mlp_width, tokens = (double)arch_tokens(arch);
    double mlp_in = arch->block == BLOCK_PARALLEL ? 0 : (arch->swiglu ? 2 : 1) * d * m;
    double after_qkv = 2 * (2 * d * tokens + d * d + mlp_in + d * m); /* for one token of the last block */
    return arch_inference_flops(arch) - (arch->pool == POOL_TOKEN ? (tokens - 1) * after_qkv : 0);
}

static pass *make(backend *be, const network *net, plan room, vit22_error *err)
{
    pass_size size = measure(room);
    pass *p = mem_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    *p = (pass){.be = be, .net = net, .room = room};
    p->class_token_only = net->arch.pool == POOL_TOKEN && !room.monitored;
    p->now.blocks = mem_alloc((size_t)net->arch.depth, sizeof *p->now.blocks, err);
    if (p->now.blocks)
        p->host = mem_alloc((size_t)size.host_floats, sizeof(float), err);
    if (p->host)
        p->room.memory = be->allocate(be, size.floats, err);
    if (p->room.memory)
        return p;
    pass_free(p);
    return NULL;
}

pass *pass_new(backend *be, const network *net, purpose use, int64_t capacity, vit22_error *err)
{
    return make(be, net, plan_for(&net->arch, use, net->frozen, false, 1, capacity), err);
}

pass *pass_new_training(backend *be, const network *net, bool recomputes, int64_t capacity, vit22_error *err)
{
    return make(be, net, plan_for(&net->arch, FOR_TRAINING, net->frozen, recomputes, net->place.shape.model, capacity),
                err);
}

void pass_free(pass *p)
{
    if (!p)
        return;
    if (p->room.memory)
        p->be->release(p->be, p->room.memory);
    mem_free(p->host);
    mem_free(p->now.blocks);
    mem_free(p);
}

void pass_set_supply(pass *p, layer_supply supply)
{
    p->supply = supply;
}

static void fetch(const pass *p, int64_t layer, bool backward)
{
    if (p->supply.fetch)
        p->supply.fetch(p->supply.context, layer, backward);
}

static void collect(const pass *p, int64_t layer)
{
    if (p->supply.collect)
        p->supply.collect(p->supply.context, layer);
}

static void start_batch(pass *p, int64_t images, bool dropping)
{
    plan room = p->room;
    room.images = images;
    p->now = lay_out(&room, p->now.blocks, dropping);
    p->now.readout.last_block = &p->now.blocks[p->net->arch.depth - 1];
    p->now.readout.pool = &p->now.pool;
}

static void classify(pass *p, float *logits)
{
    if (!logits || p->net->arch.classes == 0)
        return;
    linear_forward(p->be, &p->net->classifier, p->now.pool.features, p->now.logits, (epilogue){0});
    op_download(p->be, p->now.logits, logits);
}

void pass_forward(pass *p, const float *pixels, int64_t images, const float *drop_path, float *logits)
{
    backend *be = p->be;
    const network *net = p->net;
    const activations *a = &p->now;
    int64_t last = net->arch.depth - 1;
    start_batch(p, images, drop_path != NULL);
    if (tensor_present(a->drop_path))
        op_upload(be, drop_path, a->drop_path);

    op_upload(be, pixels, a->stem.pixels);
    fetch(p, 0, false);
    stem_forward(be, &net->stem, &a->stem);
    for (int64_t i = 0; i <= last; i++) {
        fetch(p, i + 1, false);
        if (i == last && p->class_token_only)
            block_forward_first_tokens(be, &net->blocks[i], &a->blocks[i]);
        else
            block_forward(be, &net->blocks[i], &a->blocks[i]);
    }
    fetch(p, last + 2, false);
    pool_forward(be, &net->pool, &a->pool);
    classify(p, logits);
}

void pass_classify(pass *p, const float *features, int64_t images, float *logits)
{
    start_batch(p, images, false);
    op_upload(p->be, features, p->now.pool.features);
    classify(p, logits);
}

void pass_backward(pass *p, const float *d_logits)
{
    backend *be = p->be;
    const network *net = p->net;
    const activations *a = &p->now;
    int64_t last = net->arch.depth - 1;

    op_upload(be, d_logits, a->logits);
    fetch(p, last + 2, true);
    linear_backward(be, &net->classifier, a->pool.features, a->logits, a->pool.features, (tensor){0});
    pool_backward(be, &net->pool, &a->pool, a->dx);
    collect(p, last + 2);
    for (int64_t i = last; i >= 0 && i + 1 >= net->frozen; i--) {
        fetch(p, i + 1, true);
        if (p->room.recomputes && i < last) /* the shared state is still the last block's */
            block_recompute(be, &net->blocks[i], &a->blocks[i]);
        block_backward(be, &net->blocks[i], &a->blocks[i], a->dx);
        collect(p, i + 1);
    }
    if (net->frozen > 0)
        return;
    fetch(p, 0, true);
    stem_backward(be, &net->stem, &a->stem, a->dx);
    collect(p, 0);
}

void pass_monitor(pass *p, attention_monitor *monitor)
{
    pass_monitor_first(p, p->now.images, monitor);
}

void pass_monitor_first(pass *p, int64_t images, attention_monitor *monitor)
{
    int64_t layers = monitor->layers, each = p->now.stats.rows / layers;
    for (int64_t layer = 0; layer < layers; layer++)
        op_download(p->be, tensor_rows(p->now.stats, layer * each, images),
                    p->host + layer * images * p->now.stats.cols);
    monitor_add(monitor, p->host, images);
}

int64_t pass_feature_floats(const architecture *arch, feature_kind kind)
{
    if (kind == FEATURES_POOLED)
        return arch_features(arch);
    return kind == FEATURES_AVG ? arch->width : arch_patches(arch) * arch->width;
}

void pass_features(pass *p, feature_kind kind, float *features)
{
    if (kind != FEATURES_POOLED && p->class_token_only) { /* this once; later forward passes do the whole block */
        p->class_token_only = false;
        block_forward(p->be, &p->net->blocks[p->net->arch.depth - 1], p->now.readout.last_block);
    }
    readout_features(p->be, p->net, &p->now.readout, kind, features);
}

void pass_attention(pass *p, float *shares)
{
    for (int64_t i = 0; i < p->net->arch.width; i++)
        p->host[i] = 1;
    op_upload(p->be, p->host, p->now.readout.ones);
    readout_attention(p->be, p->net, &p->now.readout, shares);
}
