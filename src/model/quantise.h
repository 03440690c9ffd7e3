/* A model's matrices as int8. Loading and saving both go through here, so a saved model runs as its origin does. */
#ifndef VIT22_MODEL_QUANTISE_H
#define VIT22_MODEL_QUANTISE_H

#include "model/int8_file.h"
#include "model/model_file.h"

/* Fills `into` with a matrix's rows from `first_row`: as they are stored if that is int8, and otherwise rounded by
 * quantise_row. `floats` is scratch space for as many values. Threads may read at once. */
bool quantise_rows(const model_file *file, const param *p, int64_t first_row, int8_rows into, float *floats,
                   vit22_error *err);

/* The same for a whole matrix, in bounded pieces that are handed over in order. */
typedef bool (*int8_receiver)(void *context, int8_rows piece, vit22_error *err);
bool quantise_in_pieces(const model_file *file, const param *p, int8_receiver receive, void *context, vit22_error *err);

#endif
