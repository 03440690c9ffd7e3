/* The defaults that differ when training starts from a model. */
#ifndef VIT22_TRAIN_FINE_TUNING_H
#define VIT22_TRAIN_FINE_TUNING_H

#include "train/options.h"

/* Changes only what the user has not given. */
void fine_tuning_defaults(options *o, bool new_classifier);
/* The same for a new temporal transformer. */
void temporal_defaults(options *o);

#endif
