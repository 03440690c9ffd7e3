/* Running a model at another image size, by resampling its grid of position embeddings. */
#ifndef VIT22_IMPORT_POSITIONS_H
#define VIT22_IMPORT_POSITIONS_H

#include "model/model_file.h"

/* Takes over `file`, even when it fails, and gives the model whose architecture takes images of `size`. The
 * preprocessing is left alone. With as many patches as before, no weight changes. */
model_file *positions_resize(model_file *file, int64_t size, vit22_error *err);

#endif
