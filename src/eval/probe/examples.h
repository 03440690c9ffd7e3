/* Labelled feature vectors in a back end, and the linear classifier that is fitted to them. */
#ifndef VIT22_EVAL_PROBE_EXAMPLES_H
#define VIT22_EVAL_PROBE_EXAMPLES_H

#include "backend/backend.h"
#include "base/memory.h"

typedef struct {
    int64_t first, count;
} row_range;

static inline bool range_holds(row_range range, int64_t row)
{
    return row >= range.first && row < range.first + range.count;
}

/* It owns nothing. */
typedef struct {
    backend *be;
    tensor features;       /* [rows, width], without gaps */
    const int64_t *labels; /* [rows] */
    int64_t classes;
    bool balanced; /* each class weighs the same in a fit; otherwise each row does */
} examples;

/* Those rows alone. */
examples examples_part(const examples *all, row_range rows);

/* How much one class counts in a fit. */
typedef struct {
    double share;   /* these add up to one */
    double per_row; /* its share, over its rows */
} class_weight;

/* Fills weights [classes] for a fit on all rows but those left out, among which every class must have one. */
void examples_weigh(const examples *e, row_range left_out, class_weight *weights);

/* A head is one array of this many floats on the host: the weight [classes, width], then the bias [classes]. */
static inline int64_t head_floats(int64_t classes, int64_t width)
{
    return size_mul(classes, width + 1);
}

/* Copies a head to `memory`, which is the back end's and as large, and returns it as a layer. */
linear_layer head_upload(const examples *e, const float *head, float *memory);

/* The rows to take at a time, so that features and logits stay in cache and many classes need little memory. */
int64_t examples_block_rows(int64_t rows, int64_t classes);

/* ---- Standardising: x becomes (x - mean) · scale ---- */

typedef struct {
    double mean, scale; /* a feature that does not vary has the scale 0 */
} feature_scale;

/* Fills scales [width] so that the first `measured` rows get mean 0 and deviation 1, and applies them to every row. */
bool examples_standardise(const examples *e, int64_t measured, feature_scale *scales, vit22_error *err);
/* Makes a head of standardised features into the same classifier of plain ones. */
void head_fold(const examples *e, const feature_scale *scales, float *head);

#endif
