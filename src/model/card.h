/* All that a model is besides its weights: the JSON object under a model file's metadata key "vit22". */
#ifndef VIT22_MODEL_CARD_H
#define VIT22_MODEL_CARD_H

#include "media/preprocess.h"
#include "model/arch.h"
#include "model/sketch.h"

enum { MODEL_FORMAT = 1 };

typedef struct {
    architecture arch;
    preprocess preprocess;
    text_list classes; /* `arch.classes` names; none for an encoder */
    double temperature;
    sketch_list fitted; /* the images that fitted it, as far as they are known */
} model_card;

/* Appends the JSON to `text`. */
bool card_write(const model_card *card, text_buffer *text, vit22_error *err);
/* A newer format or an unknown key in the architecture or recipe is VIT22_ERROR_UNSUPPORTED; any other fault is
 * VIT22_ERROR_DAMAGED. On success, the caller frees the card. */
bool card_read(const char *json, model_card *card, vit22_error *err);
bool card_copy(const model_card *from, model_card *to, vit22_error *err);
void card_free(model_card *card);

#endif
