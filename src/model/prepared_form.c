#include "model/prepared_form.h"

#include "base/memory.h"

int64_t prepared_room(backend *be, const param *p, bool int8)
{
    if (be)
        return (int8 ? be->prepared_int8_floats : be->prepared_floats)(be, p->rows, p->cols);
    /* A row's bytes fill whole groups. Beside them are its scale and its share of its run's header. */
    int64_t row = int8 ? round_up(p->cols, GROUP_COLS) / (int64_t)sizeof(float) + 2 : p->cols;
    return round_up(p->rows, PREPARED_RUN) * row;
}

void prepared_bind(linear_layer *layer, bool int8)
{
    layer->prepared = layer->weight.data;
    layer->weight.data = NULL;
    layer->arithmetic = int8 ? ARITHMETIC_INTEGER : ARITHMETIC_FLOAT;
}
