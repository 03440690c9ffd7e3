/* All that a model is besides its weights: the JSON object under a model file's metadata key "vit22". */
#ifndef VIT22_MODEL_CARD_H
#define VIT22_MODEL_CARD_H

#include "media/preprocess.h"
#include "model/params.h"
#include "model/sketch.h"

enum { MODEL_FORMAT = 1 };

typedef struct {
    architecture arch; /* of the network that gives the answers: for a video model, the temporal transformer */
    preprocess preprocess;
    text_list classes; /* `arch.classes` names; none for an encoder */
    double temperature;
    sketch_list fitted;   /* the images that fitted it, as far as they are known */
    architecture encoder; /* of a video model's frames; it has no classes */
    int64_t frames;       /* that are sampled from a clip: a video model's, or those of a probe on clips; else 0 */
} model_card;

static inline bool card_is_video(const model_card *card)
{
    return card->arch.frames > 0;
}

/* The network that sees pixels. */
static inline const architecture *card_image_arch(const model_card *card)
{
    return card_is_video(card) ? &card->encoder : &card->arch;
}

/* That network as a model with no classes. It owns nothing. */
model_card card_of_encoder(const model_card *card);
/* Every tensor of the model. Those of a video model's encoder come first, and each part's offsets start at 0. */
bool card_params(const model_card *card, param_table *table, vit22_error *err);

/* Appends the JSON to `text`. */
bool card_write(const model_card *card, text_buffer *text, vit22_error *err);
/* A newer format or an unknown key in the architecture or recipe is VIT22_ERROR_UNSUPPORTED; any other fault is
 * VIT22_ERROR_DAMAGED. On success, the caller frees the card. */
bool card_read(const char *json, model_card *card, vit22_error *err);
bool card_copy(const model_card *from, model_card *to, vit22_error *err);
void card_free(model_card *card);

#endif
