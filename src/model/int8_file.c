#include "model/int8_file.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static const char scale_ending[] = "_scale";

safetensors_tensor int8_file_scales(const param *p, stored_name *name)
{
    snprintf(name->text, sizeof name->text, "%s%s", p->name, scale_ending);
    return (safetensors_tensor){name->text, 1, {p->rows}};
}

bool int8_file_is_scale(const safetensors_reader *reader, const char *name)
{
    stored_name weight = {{0}};
    if (!text_ends_with(name, scale_ending) || strlen(name) >= sizeof weight.text)
        return false;
    memcpy(weight.text, name, strlen(name) - strlen(scale_ending));
    const safetensors_tensor *t = safetensors_find(reader, weight.text);
    return t && t->int8;
}

static const safetensors_tensor *expect_scales(const safetensors_reader *reader, const param *p, vit22_error *err)
{
    stored_name name;
    safetensors_tensor wanted = int8_file_scales(p, &name);
    return safetensors_expect(reader, &wanted, err);
}

bool int8_file_check(const safetensors_reader *reader, const param *p, vit22_error *err)
{
    if (!param_is_matrix(p))
        return FAIL(err, VIT22_ERROR_UNSUPPORTED,
                    "%s: tensor \"%s\" is of type I8, which only a linear layer's weight can be; save it as F32",
                    safetensors_path(reader), p->name);
    return expect_scales(reader, p, err) != NULL;
}

static bool read_scales(const safetensors_reader *reader, const param *p, int64_t first_row, int64_t rows,
                        float *scales, vit22_error *err)
{
    const safetensors_tensor *t = expect_scales(reader, p, err);
    if (!t || !safetensors_read(reader, t, first_row, rows, scales, err))
        return false;
    for (int64_t i = 0; i < rows; i++)
        if (scales[i] < 0 || !isfinite(scales[i] * INT8_MIN))
            return FAIL(err, VIT22_ERROR_DAMAGED,
                        "%s: tensor %s holds %g, which cannot be a scale; convert the model to int8 again",
                        safetensors_path(reader), t->name, scales[i]);
    return true;
}

bool int8_file_read_rows(const safetensors_reader *reader, const param *p, int64_t first_row, int8_rows into,
                         vit22_error *err)
{
    const safetensors_tensor *t = safetensors_find(reader, p->name);
    return read_scales(reader, p, first_row, into.rows, into.scales, err) &&
           safetensors_read_int8(reader, t, first_row * p->cols, into.rows * p->cols, into.values, err);
}

/* The integers land in the last quarter of `values`, and are widened from the front, which never overtakes them. */
bool int8_file_read_floats(const safetensors_reader *reader, const param *p, int64_t first, int64_t count,
                           float *values, vit22_error *err)
{
    int8_t *integers = (int8_t *)(values + count) - count;
    if (!safetensors_read_int8(reader, safetensors_find(reader, p->name), first, count, integers, err))
        return false;
    float scales[256];
    int64_t first_row = first / p->cols, rows = ceil_div(first + count, p->cols) - first_row;
    for (int64_t row = 0, at = 0; row < rows; row++) {
        int64_t place = row % (int64_t)COUNT_OF(scales);
        if (place == 0 && !read_scales(reader, p, first_row + row, size_min(COUNT_OF(scales), rows - row), scales, err))
            return false;
        for (int64_t end = size_min((first_row + row + 1) * p->cols - first, count); at < end; at++)
            values[at] = (float)integers[at] * scales[place];
    }
    return true;
}
