#include "model/prepared_form.h"

#include "base/memory.h"

int64_t prepared_room(backend *be, const param *p, bool int8)
{
    if (be)
        return (int8 ? be->prepared_int8_floats : be->prepared_floats)(be, p->rows, p->cols);
    /* Beside a row's bytes there is its scale, and there may be a sum for each group of columns. */
    int64_t row = int8 ? ceil_div(p->cols, sizeof(float)) + 1 + ceil_div(p->cols, GROUP_COLS) + 1 : p->cols;
    return round_up(p->rows, PREPARED_RUN) * row;
}

/* An MLP's hidden units have the largest outliers, so the matrix that reads them gets wide inputs. docs/int8.md has the
 * measurements. */
static arithmetic_kind integer_arithmetic(const param *p)
{
    return p->segments[p->segment_count - 1].role == ROLE_MLP_OUT ? ARITHMETIC_WIDE : ARITHMETIC_NARROW;
}

void prepared_bind(linear_layer *layer, const param *p, bool int8)
{
    layer->prepared = layer->weight.data;
    layer->weight.data = NULL;
    if (!int8)
        return;
    layer->arithmetic = integer_arithmetic(p);
    /* A parallel block's attention and MLP give values of very different sizes. */
    if (p->segments[0].axis == SHARD_COLS && p->segment_count > 1)
        layer->split = p->segments[1].first;
}
