/* Signs that a data set is not laid out as its owner thinks. */
#ifndef VIT22_DATA_MISTAKES_H
#define VIT22_DATA_MISTAKES_H

#include "data/dataset.h"

/* Warns of images that lie outside every class, of classes that look like splits under unknown names, and of the data
 * set's remarks. */
bool dataset_warn_of_layout(const dataset *data, const vit22_observer *observer, vit22_error *err);

/* Warns of classes that have no training image, and fails unless at least two have one. Call it after dataset_check. */
bool dataset_check_trainable(const dataset *data, const vit22_observer *observer, vit22_error *err);

#endif
