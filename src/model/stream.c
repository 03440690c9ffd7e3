#include "model/stream.h"

#include "base/memory.h"
#include "model/layout.h"
#include "model/prepare.h"

struct block_stream {
    const model_file *file;
    param_table stored; /* the file's tensors, from the first block's on */
    int64_t per_block;  /* how many of them a block has */
    network *slot;      /* its one block takes each of the file's in turn */
    preparer *fills;
    network whole; /* it borrows the model's stem, pool and classifier, and each of its blocks is the slot's */
    vit22_error *failure;
};

/* One of the model's blocks, with next to nothing around it. */
static architecture slot_arch(const architecture *arch)
{
    architecture one = *arch;
    one.depth = one.patch = one.image_size = one.channels = 1;
    one.classes = one.projection = 0;
    one.pool = POOL_AVG;
    return one;
}

int64_t stream_bytes(const architecture *arch, precision_kind in, int threads)
{
    architecture one = slot_arch(arch);
    int64_t tables =
        layout_list(arch, 1, NULL).tensors * (int64_t)sizeof(param) + arch->depth * (int64_t)sizeof(block_weights);
    return model_bytes(&one, in) + preparer_bytes(arch->width + arch->mlp_width, threads) + tables;
}

static bool open_slot(block_stream *s, const model *m, backend *be, vit22_error *err)
{
    architecture one = slot_arch(&m->card.arch);
    if (!(s->slot = network_new_prepared(be, &one, m->net->precision, err)))
        return false;
    const param *places = s->slot->params.items;
    while (places->layer == 0)
        places++;
    s->per_block = layout_list(&one, 1, NULL).tensors - layout_list(&one, 2, NULL).tensors;
    s->fills = preparer_new(s->slot, places, s->per_block, be->threads, err);
    return s->fills != NULL;
}

static bool join_parts(block_stream *s, const model *m, vit22_error *err)
{
    block_weights *blocks = mem_alloc((size_t)m->card.arch.depth, sizeof *blocks, err);
    if (!blocks)
        return false;
    for (int64_t i = 0; i < m->card.arch.depth; i++)
        blocks[i] = s->slot->blocks[0];
    s->whole = *m->net;
    s->whole.arch = m->card.arch;
    s->whole.blocks = blocks;
    return true;
}

block_stream *stream_new(const model *m, backend *be, vit22_error *failure, vit22_error *err)
{
    block_stream *s = mem_alloc(1, sizeof *s, err);
    if (!s)
        return NULL;
    *s = (block_stream){&m->source, .failure = failure};
    if (params_build_from(&m->card.arch, (mesh_place){MESH_ALONE}, 1, &s->stored, err) && open_slot(s, m, be, err) &&
        join_parts(s, m, err))
        return s;
    stream_free(s);
    return NULL;
}

void stream_free(block_stream *s)
{
    if (!s)
        return;
    mem_free(s->whole.blocks);
    preparer_free(s->fills);
    network_free(s->slot);
    params_free(&s->stored);
    mem_free(s);
}

static void fetch(void *context, int64_t layer, bool backward)
{
    (void)backward;
    block_stream *s = context;
    if (layer < 1 || layer > s->whole.arch.depth || s->failure->status != VIT22_OK)
        return;
    /* Never VIT22_ERROR_DAMAGED, which callers take for the fault of an input that may be skipped. */
    if (!preparer_fill(s->fills, s->file, s->stored.items + (layer - 1) * s->per_block, s->failure))
        s->failure->status = VIT22_ERROR_IO;
}

pass *stream_new_pass(block_stream *s, purpose use, int64_t capacity, vit22_error *err)
{
    pass *p = pass_new(s->slot->be, &s->whole, use, capacity, err);
    if (p)
        pass_set_supply(p, (layer_supply){.fetch = fetch, .context = s});
    return p;
}
