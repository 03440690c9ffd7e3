/* Both forms are PyTorch's bicubic interpolation with align_corners=False: with antialiasing, and without. */
#include "import/positions.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

static const char positions_name[] = "pos_embed";

typedef struct {
    model_file *original;
    int64_t width, old_side, new_side;
    int64_t prefix;  /* rows before the grid, which belong to class and register tokens and stay as they are */
    float *stored;   /* [prefix + old_side², width] */
    double *weights; /* [new_side, old_side], for both axes */
} resized;

static double cubic(double x, double a)
{
    x = fabs(x);
    if (x < 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

/* Four neighbours at any scale, with the edges repeated. In both forms, cell i has its centre at i. */
static void weigh_plain(double centre, int64_t side, double *weights)
{
    int64_t first = (int64_t)floor(centre) - 1;
    for (int64_t at = first; at < first + 4; at++)
        weights[size_min(size_max(at, 0), side - 1)] += cubic((double)at - centre, -0.75);
}

/* The filter widens as the grid shrinks, and what is left of it inside the grid sums to one. */
static void weigh_antialiased(double centre, double scale, int64_t side, double *weights)
{
    double total = 0;
    for (int64_t at = 0; at < side; at++) {
        weights[at] = cubic(((double)at - centre) / fmax(scale, 1), -0.5);
        total += weights[at];
    }
    for (int64_t at = 0; at < side; at++)
        weights[at] /= total;
}

static void weigh(resized *r, resample_kind kind)
{
    double scale = (double)r->old_side / (double)r->new_side;
    for (int64_t i = 0; i < r->new_side; i++) {
        double centre = ((double)i + 0.5) * scale - 0.5;
        if (kind == RESAMPLE_PLAIN)
            weigh_plain(centre, r->old_side, r->weights + i * r->old_side);
        else
            weigh_antialiased(centre, scale, r->old_side, r->weights + i * r->old_side);
    }
}

/* `count` values of one cell of the new grid, from its `first`. */
static void blend(const resized *r, int64_t cell, int64_t first, int64_t count, float *values)
{
    const double *down = r->weights + cell / r->new_side * r->old_side;
    const double *across = r->weights + cell % r->new_side * r->old_side;
    memset(values, 0, (size_t)count * sizeof *values);
    for (int64_t y = 0; y < r->old_side; y++) {
        for (int64_t x = 0; down[y] != 0 && x < r->old_side; x++) {
            const float *from = r->stored + (r->prefix + y * r->old_side + x) * r->width + first;
            float weight = (float)(down[y] * across[x]);
            for (int64_t i = 0; weight != 0 && i < count; i++)
                values[i] += weight * from[i];
        }
    }
}

static bool read_resized(const void *state, const param *p, int64_t first, int64_t count, float *values,
                         vit22_error *err)
{
    const resized *r = state;
    if (strcmp(p->name, positions_name) != 0)
        return r->original->source.read(r->original->source.state, p, first, count, values, err);
    for (int64_t at = first, run; at < first + count; at += run) {
        int64_t row = at / r->width, column = at % r->width;
        run = size_min(r->width - column, first + count - at);
        if (row < r->prefix)
            memcpy(values + (at - first), r->stored + at, (size_t)run * sizeof *values);
        else
            blend(r, row - r->prefix, column, run, values + (at - first));
    }
    return true;
}

static void close_resized(void *state)
{
    resized *r = state;
    model_file_close(r->original);
    mem_free(r->stored);
    mem_free(r->weights);
    mem_free(r);
}

static bool read_stored(resized *r, vit22_error *err)
{
    const architecture *arch = &r->original->card.arch;
    param_table params = {0};
    if (!params_build(arch, &params, err))
        return false;
    const param *p = params_find(&params, positions_name);
    r->prefix = p->rows - arch_patches(arch);
    bool ok = (r->stored = mem_alloc((size_t)param_elements(p), sizeof(float), err)) &&
              model_file_read(r->original, p, 0, param_elements(p), r->stored, err);
    params_free(&params);
    return ok;
}

static model_file *resample(model_file *original, const architecture *arch, vit22_error *err)
{
    model_file *file = mem_alloc(1, sizeof *file, err);
    resized *r = file ? mem_alloc(1, sizeof *r, err) : NULL;
    if (!r) {
        model_file_close(original);
        mem_free(file);
        return NULL;
    }
    *r = (resized){original, arch->width, original->card.arch.image_size / arch->patch, arch->image_size / arch->patch};
    file->source = (weight_source){read_resized, close_resized, r};
    file->integers = original->integers;
    if (!(r->weights = mem_alloc((size_t)(r->new_side * r->old_side), sizeof(double), err)) || !read_stored(r, err) ||
        !card_copy(&original->card, &file->card, err) || !(file->path = text_copy(original->path, err))) {
        model_file_close(file);
        return NULL;
    }
    weigh(r, arch->resampling);
    file->card.arch = *arch;
    return file;
}

model_file *positions_resize(model_file *file, int64_t size, vit22_error *err)
{
    architecture arch = file->card.arch;
    arch.image_size = size;
    if (!arch_check(&arch, err)) {
        error_add_context(err, "%s", file->path);
        model_file_close(file);
        return NULL;
    }
    if (arch_patches(&arch) != arch_patches(&file->card.arch))
        return resample(file, &arch, err);
    file->card.arch = arch;
    return file;
}
