#include "eval/encoder_key.h"

#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "base/random.h"
#include "model/quantise.h"

/* Change a number whenever the same model would give other features for the same file. */
static const char *const methods[] = {[PRECISION_FP32] = "pooled fp32 2", [PRECISION_INT8] = "pooled int8 1"};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

static uint64_t hash_fields(uint64_t hash, const field *table, const void *record)
{
    short_text space;
    for (const field *f = table; f->name; f++)
        hash = hash_text(hash_text(hash, f->name), field_get(f, record, &space));
    return hash;
}

static uint64_t hash_card(uint64_t hash, const model_card *card)
{
    architecture encoder = card->arch;
    encoder.classes = 0;
    const preprocess *recipe = &card->preprocess;
    hash = hash_fields(hash_fields(hash, arch_fields, &encoder), preprocess_fields, recipe);
    hash = hash_bytes(hash, recipe->mean, (size_t)recipe->channels * sizeof *recipe->mean);
    return hash_bytes(hash, recipe->std, (size_t)recipe->channels * sizeof *recipe->std);
}

static bool hash_integers(void *context, int8_rows piece, vit22_error *err)
{
    (void)err;
    uint64_t *hash = context;
    *hash = hash_bytes(*hash, piece.values, (size_t)(piece.rows * piece.cols));
    *hash = hash_bytes(*hash, piece.scales, (size_t)piece.rows * sizeof *piece.scales);
    return true;
}

static bool hash_floats(const model_file *file, const param *p, float *piece, uint64_t *hash, vit22_error *err)
{
    for (int64_t first = 0; first < param_elements(p); first += PARAM_PIECE_FLOATS) {
        int64_t count = size_min(PARAM_PIECE_FLOATS, param_elements(p) - first);
        if (!model_file_read(file, p, first, count, piece, err))
            return false;
        *hash = hash_bytes(*hash, piece, (size_t)count * sizeof *piece);
    }
    return true;
}

bool encoder_key(const model_file *file, precision_kind in, const char *isa, const vit22_observer *observer,
                 uint64_t *key, vit22_error *err)
{
    *key = hash_card(hash_text(hash_text(0, methods[in]), isa), &file->card);
    param_table table = {0};
    float *piece = mem_alloc(PARAM_PIECE_FLOATS, sizeof *piece, err);
    bool ok = piece && params_build(&file->card.arch, &table, err);
    for (const param *p = table.items; ok && p < table.items + table.count; p++) {
        if (param_is_int8(p, &file->card.arch, in))
            ok = quantise_in_pieces(file, p, hash_integers, key, err);
        else if (!param_in_classifier(p))
            ok = hash_floats(file, p, piece, key, err);
        ok = ok && observe_may_continue(observer, err);
    }
    params_free(&table);
    mem_free(piece);
    return ok;
}
