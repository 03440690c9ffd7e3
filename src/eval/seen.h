/* Recording which images fitted a model, and noticing when it meets them again. Images are told by their content, so
 * moving, renaming or relabelling them changes nothing. Samples that have not been through dataset_check are read. */
#ifndef VIT22_EVAL_SEEN_H
#define VIT22_EVAL_SEEN_H

#include "data/dataset.h"
#include "model/card.h"

/* Adds to what the card, which must be the caller's own copy, remembers. The same samples again change nothing. */
bool seen_record(model_card *card, fitted_part part, const data_sample *samples, int64_t count, vit22_error *err);

/* Fills in how far the samples are those that fitted each part. */
bool seen_measure(const model_card *card, const data_sample *samples, int64_t count,
                  sketch_overlap overlaps[FITTED_PARTS], vit22_error *err);

/* For whoever scores the model on those samples: a sentence on why the scores flatter it, or "" if they do not. */
typedef struct {
    char text[200];
} seen_warning;

seen_warning seen_explain(const sketch_overlap overlaps[FITTED_PARTS]);

/* "all" or "about 12%", to go before "of these images". */
short_text seen_share_text(sketch_overlap overlap);

#endif
