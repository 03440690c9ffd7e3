/* An int8 matrix in a model file: `X.weight` as I8, beside `X.weight_scale` with a float for each row. */
#ifndef VIT22_MODEL_INT8_FILE_H
#define VIT22_MODEL_INT8_FILE_H

#include "model/model_file.h"

/* Whole rows of a matrix, on the host. A weight is its value times its row's scale. */
typedef struct {
    int8_t *values; /* [rows, cols] */
    float *scales;  /* [rows] */
    int64_t rows, cols;
} int8_rows;

/* The tensor of a matrix's scales. It points into `name`. */
safetensors_tensor int8_file_scales(const param *p, stored_name *name);
/* Whether that names the scales of an I8 tensor. */
bool int8_file_is_scale(const safetensors_reader *reader, const char *name);
/* For a parameter that is I8 in the file: it is a matrix, and its scales are there. It reads no values. */
bool int8_file_check(const safetensors_reader *reader, const param *p, vit22_error *err);

/* Both read a parameter that passed that check, and refuse a scale that is negative or makes a weight not finite. */
bool int8_file_read_rows(const safetensors_reader *reader, const param *p, int64_t first_row, int8_rows into,
                         vit22_error *err);
bool int8_file_read_floats(const safetensors_reader *reader, const param *p, int64_t first, int64_t count,
                           float *values, vit22_error *err);

#endif
