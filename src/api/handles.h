/* What lies behind the public header's opaque types. */
#ifndef VIT22_API_HANDLES_H
#define VIT22_API_HANDLES_H

#include "eval/predictor.h"
#include "train/options.h"

struct vit22_options {
    options values;
};

struct vit22_model {
    model *loaded;
    model_file *source; /* stays open, so that the model can be saved with another head or temperature */
};

/* A copy of the caller's options, or the defaults for NULL. */
options api_options(const vit22_options *given);
predictor_options api_predictor_options(const options *o);

/* Lists the data: clips if the options or the model ask for frames, and otherwise images. */
dataset *api_open_data(const vit22_model *m, const char *path, const options *o, const vit22_observer *observer,
                       vit22_error *err);
/* Opens the data, and checks the split that the options ask for: by default test, else validation, else everything. */
dataset *api_open_split(const vit22_model *m, const char *path, const options *o, const vit22_observer *observer,
                        split_kind *split, vit22_error *err);
/* "all" for data in one piece. */
const char *api_split_name(const dataset *data, split_kind split);

#endif
