/* The kinds of data set behind dataset_open. Each fills an empty data set, or leaves it empty if the folder is not of
 * its kind. */
#ifndef VIT22_DATA_SOURCE_H
#define VIT22_DATA_SOURCE_H

#include "data/dataset.h"
#include "format/idx.h"

struct data_store {
    text_list paths;
    idx_file *images[SPLIT_COUNT];
    float *vectors[SPLIT_COUNT]; /* of the clips that were in each split when it was checked */
    int64_t vector_bytes;
};

bool source_read_idx(dataset *data, vit22_error *err);
bool source_read_folders(dataset *data, vit22_error *err);

/* A copy that lives as long as the data set. */
const char *source_keep_path(dataset *data, const char *path, vit22_error *err);

#endif
