/* One hash of all that decides a model's pooled features. */
#ifndef VIT22_EVAL_ENCODER_KEY_H
#define VIT22_EVAL_ENCODER_KEY_H

#include "model/model_file.h"

/* It covers the weights, architecture, preprocessing, precision and the kernel set `isa`, and leaves out the classifier
 * and the file's form. So a probed model has its encoder's key. The observer, which may be NULL, can cancel. */
bool encoder_key(const model_file *file, precision_kind in, const char *isa, const vit22_observer *observer,
                 uint64_t *key, vit22_error *err);

#endif
