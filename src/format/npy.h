/* Saving a float32 array in NumPy's .npy format, a row at a time, when the number of rows is not known ahead. */
#ifndef VIT22_FORMAT_NPY_H
#define VIT22_FORMAT_NPY_H

#include "base/file.h"

enum { NPY_MAX_ROW_RANK = 3 };

typedef struct {
    file_saver *saver; /* borrowed: its owner commits or abandons it */
    int64_t row_shape[NPY_MAX_ROW_RANK];
    int row_rank; /* at least 1 */
    int64_t rows; /* so far */
} npy_writer;

/* Call these in order, with any number of rows. */
bool npy_begin(npy_writer *writer, vit22_error *err);
bool npy_add_row(npy_writer *writer, const float *row, vit22_error *err);
bool npy_finish(npy_writer *writer, vit22_error *err);

#endif
