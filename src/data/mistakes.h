/* Signs that a data set is not laid out as its owner thinks. */
#ifndef VIT22_DATA_MISTAKES_H
#define VIT22_DATA_MISTAKES_H

#include "data/dataset.h"

/* Warns of the data set's remarks, and of classes that look like splits under unknown names. */
bool dataset_warn_of_layout(const dataset *data, const vit22_observer *observer, vit22_error *err);

/* Warns of classes that have no training image, and fails unless at least two have one. Call it after dataset_check. */
bool dataset_check_trainable(const dataset *data, const vit22_observer *observer, vit22_error *err);

#endif
