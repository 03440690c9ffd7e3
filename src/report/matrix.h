/* A matrix of counts with named rows and columns, as SVG inside a page. */
#ifndef VIT22_REPORT_MATRIX_H
#define VIT22_REPORT_MATRIX_H

#include "base/text.h"

/* A cell is shaded by its share of its row: blue on the diagonal, and orange off it. */
typedef struct {
    const char *title, *caption;
    const char *row_label, *column_label; /* of the axes */
    int64_t rows, columns;
    const char *const *row_names, *const *column_names; /* a long one is cut short, and whole in its tooltip */
    const int64_t *counts;                              /* [rows, columns] */
} count_matrix;

/* Appends a <figure>. */
void matrix_draw(text_buffer *page, const count_matrix *m);

#endif
