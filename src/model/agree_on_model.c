#include "model/agree_on_model.h"

#include "base/memory.h"
#include "base/random.h"
#include "comm/agree.h"

enum { SAMPLED_FLOATS = 256 };

static bool hash_model(const model_file *file, uint64_t *hash, vit22_error *err)
{
    text_buffer card = {0};
    param_table table = {0};
    bool ok = card_write(&file->card, &card, err) && card_params(&file->card, &table, err);
    *hash = ok ? hash_bytes(0, card.text, card.length) : 0;
    for (int64_t i = 0; ok && i < table.count; i++) {
        float values[SAMPLED_FLOATS];
        int64_t count = size_min(SAMPLED_FLOATS, param_elements(&table.items[i]));
        if ((ok = model_file_read(file, &table.items[i], 0, count, values, err)))
            *hash = hash_bytes(*hash, values, (size_t)count * sizeof *values);
    }
    params_free(&table);
    buffer_free(&card);
    return ok;
}

bool agree_on_model(const comm *world, const model_file *file, vit22_error *err)
{
    uint64_t hash = 0;
    return !world || ((!file || hash_model(file, &hash, err)) && comm_agree_on(world, "the model", hash, err));
}
