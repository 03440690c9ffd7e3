/* Opening whatever a user means by MODEL. */
#ifndef VIT22_IMPORT_IMPORT_H
#define VIT22_IMPORT_IMPORT_H

#include "model/model_file.h"

/* What the user asks of a model. A zeroed one asks nothing. */
typedef struct {
    int64_t image_size;
    bool has_fit;
    fit_mode fit;
    /* For a checkpoint whose config leaves them out. */
    int64_t heads;
    double norm_epsilon;
    bool has_gelu;
    gelu_form gelu;
} import_wishes;

/* `name` is a vit22 file or run folder, a transformers or timm folder or a file in one, or "hf:OWNER/NAME[@REVISION]".
 * It reads no weights but positions that it resamples. A wish that contradicts the model is VIT22_ERROR_USAGE.
 * `observer` may be NULL. */
model_file *import_model(const char *name, import_wishes wishes, const vit22_observer *observer, vit22_error *err);

#endif
