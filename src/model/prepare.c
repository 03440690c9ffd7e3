#include "model/prepare.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "model/quantise.h"

/* Rows of a matrix that are read together, and laid out while they are still in cache. */
typedef struct {
    const param *p;
    weight_run rows;
} piece;

typedef struct {
    float *floats;
    int8_t *integers;
    float scales[PREPARED_RUN];
    bool failed;
    vit22_error err;
} worker;

typedef struct {
    const model_file *file;
    network *net;
    piece *pieces;
    int64_t piece_count, largest; /* elements */
    worker *workers;
    int threads;
} preparation;

/* Counts them, and lists them too once there is room. */
static void list_pieces(preparation *job)
{
    const param_table *params = &job->net->params;
    job->piece_count = 0;
    for (const param *p = params->items; p < params->items + params->count; p++) {
        for (int64_t first = 0; param_is_matrix(p) && first < p->rows; first += PREPARED_RUN) {
            weight_run rows = {p->rows, p->cols, first, size_min(PREPARED_RUN, p->rows - first)};
            if (job->pieces)
                job->pieces[job->piece_count] = (piece){p, rows};
            job->piece_count++;
            job->largest = size_max(job->largest, rows.count * rows.in);
        }
    }
}

static bool preparation_open(preparation *job, vit22_error *err)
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

static void preparation_close(preparation *job)
{
    for (int i = 0; job->workers && i < job->threads; i++) {
        mem_free(job->workers[i].floats);
        mem_free(job->workers[i].integers);
    }
    mem_free(job->workers);
    mem_free(job->pieces);
}

static bool prepare_piece(const preparation *job, const param *p, weight_run run, worker *w)
{
    const network *net = job->net;
    float *place = net->weights + p->offset;
    if (param_is_int8(p, &net->arch, net->precision)) {
        int8_rows rows = {w->integers, w->scales, run.count, run.in};
        if (!quantise_rows(job->file, p, run.first, rows, w->floats, &w->err))
            return false;
        net->be->prepare_int8_rows(net->be, run, rows.values, rows.scales, place);
    } else {
        if (!model_file_read(job->file, p, run.first * run.in, run.count * run.in, w->floats, &w->err))
            return false;
        net->be->prepare_rows(net->be, run, w->floats, place);
    }
    return true;
}

static void prepare_task(void *context, int64_t index, int thread)
{
    const preparation *job = context;
    worker *w = &job->workers[thread];
    w->failed = w->failed || !prepare_piece(job, job->pieces[index].p, job->pieces[index].rows, w);
}

/* A thread takes neighbouring pieces, so it reads the file in order and is the first to touch its own pages. */
static bool prepare_matrices(preparation *job, vit22_error *err)
{
    parallel_for(job->threads, job->piece_count, prepare_task, job);
    for (const worker *w = job->workers; w < job->workers + job->threads; w++)
        if (w->failed) {
            *err = w->err;
            return false;
        }
    return true;
}

network *prepare_network(backend *be, const model_file *file, precision_kind in, int threads, vit22_error *err)
{
    preparation job = {file, network_new_prepared(be, &file->card.arch, in, err), .threads = threads};
    bool ok = job.net && preparation_open(&job, err) && prepare_matrices(&job, err) &&
              model_file_read_vectors(file, job.net, err);
    preparation_close(&job);
    if (ok)
        return job.net;
    network_free(job.net);
    return NULL;
}
