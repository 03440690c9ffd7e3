#include "model/quantise.h"

#include "backend/quantise.h"

bool quantise_rows(const model_file *file, const param *p, int64_t first_row, int8_rows into, float *floats,
                   vit22_error *err)
{
    if (file->integers && safetensors_find(file->integers, p->name)->int8)
        return int8_file_read_rows(file->integers, p, first_row, into, err);
    if (!model_file_read(file, p, first_row * p->cols, into.rows * p->cols, floats, err))
        return false;
    for (int64_t row = 0; row < into.rows; row++)
        into.scales[row] = quantise_row(floats + row * p->cols, p->cols, into.values + row * p->cols);
    return true;
}

bool quantise_in_pieces(const model_file *file, const param *p, int8_receiver receive, void *context, vit22_error *err)
{
    int64_t most = size_min(ceil_div(PARAM_PIECE_FLOATS, p->cols), p->rows);
    int8_rows piece = {.cols = p->cols};
    float *floats = mem_alloc((size_t)(most * p->cols), sizeof *floats, err);
    bool ok = floats && (piece.values = mem_alloc((size_t)(most * p->cols), sizeof *piece.values, err)) &&
              (piece.scales = mem_alloc((size_t)most, sizeof *piece.scales, err));
    for (int64_t first = 0; ok && first < p->rows; first += most) {
        piece.rows = size_min(most, p->rows - first);
        ok = quantise_rows(file, p, first, piece, floats, err) && receive(context, piece, err);
    }
    mem_free(piece.scales);
    mem_free(piece.values);
    mem_free(floats);
    return ok;
}
