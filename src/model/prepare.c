#include "model/prepare.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "model/quantise.h"

/* Rows of a matrix that are read together, and laid out while they are still in cache. */
typedef struct {
    int64_t index; /* among the places */
    weight_run rows;
} piece;

typedef struct {
    float *floats;
    int8_t *integers;
    float scales[PREPARED_RUN];
    bool failed;
    vit22_error err;
} worker;

struct preparer {
    network *net;
    const param *places;
    int64_t count;
    int threads;
    piece *pieces;
    int64_t piece_count, largest; /* elements */
    worker *workers;
    /* Of the fill under way. */
    const model_file *file;
    const param *stored;
};

/* ---- Making room ---- */

int64_t preparer_bytes(int64_t cols, int threads)
{
    return threads * (PREPARED_RUN * cols * (int64_t)(sizeof(float) + sizeof(int8_t)) + (int64_t)sizeof(worker));
}

/* Counts them, and lists them too once there is room. */
static void list_pieces(preparer *job)
{
    job->piece_count = 0;
    for (int64_t i = 0; i < job->count; i++) {
        const param *p = &job->places[i];
        for (int64_t first = 0; param_is_matrix(p) && first < p->rows; first += PREPARED_RUN) {
            weight_run rows = {p->rows, p->cols, first, size_min(PREPARED_RUN, p->rows - first)};
            if (job->pieces)
                job->pieces[job->piece_count] = (piece){i, rows};
            job->piece_count++;
            job->largest = size_max(job->largest, rows.count * rows.in);
        }
    }
}

static bool allocate(preparer *job, vit22_error *err)
{
    list_pieces(job);
    if (!(job->pieces = mem_alloc((size_t)job->piece_count, sizeof *job->pieces, err)) ||
        !(job->workers = mem_alloc((size_t)job->threads, sizeof *job->workers, err)))
        return false;
    list_pieces(job);
    for (worker *w = job->workers; w < job->workers + job->threads; w++)
        if (!(w->floats = mem_alloc((size_t)job->largest, sizeof *w->floats, err)) ||
            !(w->integers = mem_alloc((size_t)job->largest, sizeof *w->integers, err)))
            return false;
    return true;
}

preparer *preparer_new(network *net, const param *places, int64_t count, int threads, vit22_error *err)
{
    preparer *job = mem_alloc(1, sizeof *job, err);
    if (!job)
        return NULL;
    *job = (preparer){net, places, count, threads};
    if (allocate(job, err))
        return job;
    preparer_free(job);
    return NULL;
}

void preparer_free(preparer *job)
{
    if (!job)
        return;
    for (int i = 0; job->workers && i < job->threads; i++) {
        mem_free(job->workers[i].floats);
        mem_free(job->workers[i].integers);
    }
    mem_free(job->workers);
    mem_free(job->pieces);
    mem_free(job);
}

/* ---- Filling ---- */

/* An error of the system's names only the file. */
static bool fail_in_tensor(const param *p, vit22_error *err)
{
    return !strstr(err->message, p->name) && FAIL_WITHIN(err, "tensor %s", p->name);
}

static bool prepare_piece(const preparer *job, int64_t index, weight_run run, worker *w)
{
    const network *net = job->net;
    const param *p = &job->stored[index];
    float *place = net->weights + job->places[index].offset;
    if (param_is_int8(&job->places[index], &net->arch, net->precision)) {
        int8_rows rows = {w->integers, w->scales, run.count, run.in};
        if (!quantise_rows(job->file, p, run.first, rows, w->floats, &w->err))
            return fail_in_tensor(p, &w->err);
        net->be->prepare_int8_rows(net->be, run, rows.values, rows.scales, place);
    } else {
        if (!model_file_read(job->file, p, run.first * run.in, run.count * run.in, w->floats, &w->err))
            return fail_in_tensor(p, &w->err);
        net->be->prepare_rows(net->be, run, w->floats, place);
    }
    return true;
}

static void prepare_task(void *context, int64_t index, int thread)
{
    const preparer *job = context;
    worker *w = &job->workers[thread];
    w->failed = w->failed || !prepare_piece(job, job->pieces[index].index, job->pieces[index].rows, w);
}

/* A thread takes neighbouring pieces, so it reads the file in order and is the first to touch its own pages. */
static bool prepare_matrices(preparer *job, vit22_error *err)
{
    for (worker *w = job->workers; w < job->workers + job->threads; w++)
        w->failed = false;
    parallel_for(job->threads, job->piece_count, prepare_task, job);
    for (const worker *w = job->workers; w < job->workers + job->threads; w++)
        if (w->failed) {
            *err = w->err;
            return false;
        }
    return true;
}

static bool copy_vector(const preparer *job, int64_t index, vit22_error *err)
{
    const param *p = &job->stored[index];
    float *values = job->workers->floats;
    for (int64_t first = 0; first < param_elements(p); first += job->largest) {
        int64_t count = size_min(job->largest, param_elements(p) - first);
        if (!model_file_read(job->file, p, first, count, values, err))
            return fail_in_tensor(p, err);
        op_upload(job->net->be, values, param_piece(&job->places[index], job->net->weights, first, count));
    }
    return true;
}

bool preparer_fill(preparer *job, const model_file *file, const param *stored, vit22_error *err)
{
    job->file = file;
    job->stored = stored;
    bool ok = prepare_matrices(job, err);
    for (int64_t i = 0; ok && i < job->count; i++)
        ok = param_is_matrix(&stored[i]) || copy_vector(job, i, err);
    return ok;
}

/* ---- Whole networks ---- */

/* Frees the network, which may be NULL, if it fails. */
static network *fill_network(network *net, const model_file *file, int threads, vit22_error *err)
{
    preparer *job = net ? preparer_new(net, net->params.items, net->params.count, threads, err) : NULL;
    bool ok = job && preparer_fill(job, file, net->params.items, err);
    preparer_free(job);
    if (ok)
        return net;
    network_free(net);
    return NULL;
}

network *prepare_network(backend *be, const model_file *file, precision_kind in, int threads, vit22_error *err)
{
    return fill_network(network_new_prepared(be, &file->card.arch, in, err), file, threads, err);
}

network *prepare_without_blocks(backend *be, const model_file *file, precision_kind in, int threads, vit22_error *err)
{
    architecture ends = file->card.arch;
    ends.depth = 0;
    return fill_network(network_new_prepared(be, &ends, in, err), file, threads, err);
}
