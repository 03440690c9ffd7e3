/* X.npy with a row of features for each image, and X.paths.txt with that image's path on the same line. */
#ifndef VIT22_EVAL_EMBEDDING_FILE_H
#define VIT22_EVAL_EMBEDDING_FILE_H

#include "format/npy.h"

typedef struct embedding_file embedding_file;

/* Either file being there already is VIT22_ERROR_CONFLICT, unless `force` is set. */
embedding_file *embedding_file_begin(const char *path, const int64_t *row_shape, int row_rank, bool force,
                                     vit22_error *err);
bool embedding_file_add(embedding_file *file, const char *image_path, const float *features, vit22_error *err);
/* Either of these ends the save and frees `file`. Whatever fails, the two files never disagree. */
bool embedding_file_commit(embedding_file *file, vit22_error *err);
void embedding_file_abandon(embedding_file *file);

#endif
