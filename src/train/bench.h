/* Times whole training steps, or inference, on synthetic images, beside the machine's peak in the same run. */
#ifndef VIT22_TRAIN_BENCH_H
#define VIT22_TRAIN_BENCH_H

#include "backend/profile.h"
#include "train/options.h"

typedef struct {
    double images_per_s;
    double peak; /* FLOP/s on these threads */
    double mfu;  /* useful FLOP/s over the peak, from 0 to 1 */
    int64_t batch, micro_batch;
    bool recompute;
    int64_t steps; /* timed, after one that warms up */
    double seconds;
    int64_t parameters;
    int threads; /* of each rank */
    mesh_shape mesh;
    double loss;        /* of the last step; NaN for inference */
    int64_t peak_bytes; /* the most memory that any rank has had resident */
    precision_kind precision;
    const char *isa;    /* static */
    op_profile profile; /* under --profile: of the timed steps together, longest first */
} bench_result;

/* Times --model, or else --arch, for a few seconds or for --steps. Without --batch, a batch is small enough for that.
 * The observer hears of progress once after each timed step. */
bool bench_run(const options *o, const vit22_observer *observer, bench_result *result, vit22_error *err);

/* FLOP/s: the best of several tries that take `seconds` together. */
double bench_peak(backend *be, double seconds);

#endif
