#include "eval/seen.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"

static uint64_t *hash_samples(const data_sample *samples, int64_t count, vit22_error *err)
{
    uint64_t *hashes = mem_alloc((size_t)count, sizeof *hashes, err);
    for (int64_t i = 0; hashes && i < count; i++)
        if (!sample_content(&samples[i], &hashes[i], err)) {
            mem_free(hashes);
            return NULL;
        }
    return hashes;
}

bool seen_record(model_card *card, fitted_part part, const data_sample *samples, int64_t count, vit22_error *err)
{
    uint64_t *hashes = hash_samples(samples, count, err);
    bool ok = hashes && sketches_add(&card->fitted, part, hashes, count, err);
    mem_free(hashes);
    return ok;
}

bool seen_measure(const model_card *card, const data_sample *samples, int64_t count,
                  sketch_overlap overlaps[FITTED_PARTS], vit22_error *err)
{
    uint64_t *hashes = hash_samples(samples, count, err);
    bool ok = hashes != NULL;
    for (fitted_part part = 0; ok && part < FITTED_PARTS; part++)
        overlaps[part] = sketches_overlap(&card->fitted, part, hashes, count);
    mem_free(hashes);
    return ok;
}

short_text seen_share_text(sketch_overlap overlap)
{
    short_text words = {"all"};
    if (overlap.share < 1)
        snprintf(words.text, sizeof words.text, "about %.20s%%",
                 text_of_rounded(fmin(100 * overlap.share, 99), 2).text);
    return words;
}

seen_warning seen_explain(const sketch_overlap overlaps[FITTED_PARTS])
{
    seen_warning warning = {""};
    if (overlaps[FITTED_WEIGHTS].notable)
        snprintf(warning.text, sizeof warning.text,
                 "the model was trained on %s of these images, so the scores flatter it; use held-out images",
                 seen_share_text(overlaps[FITTED_WEIGHTS]).text);
    else if (overlaps[FITTED_TEMPERATURE].notable)
        snprintf(warning.text, sizeof warning.text,
                 "the model was calibrated on %s of these images, so the log loss, Brier score and ECE "
                 "flatter it; use other images",
                 seen_share_text(overlaps[FITTED_TEMPERATURE]).text);
    return warning;
}
