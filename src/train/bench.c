#include "train/bench.h"

#include <math.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "base/random.h"
#include "comm/agree.h"
#include "model/agree_on_model.h"
#include "model/budget.h"
#include "model/model.h"
#include "model/prepare.h"
#include "train/trainer.h"

#define BENCH_SECONDS 3.0
#define PEAK_SECONDS 0.2
#define STEP_FLOPS 2.5e11 /* a default batch is halved until its step costs no more */

enum { PEAK_TRIES = 4, PICTURES = 3 };

typedef struct {
    const vit22_observer *observer;
    model_file *file; /* NULL for random weights */
    architecture arch;
    backend *be;
    trainer *trainer; /* for training; the rest is for inference */
    network *net;
    pass *pass;
    float *logits;
    float *pixels; /* a batch for inference, or the pictures that training takes in turn */
    int64_t batch;
    const comm *world;
    double loss;
} bench;

static void make_pixels(const architecture *arch, int64_t images, float *pixels)
{
    for (int64_t index = 0; index < images; index++) {
        random_stream random = random_start(0, RANDOM_SYNTHETIC, 0, (uint64_t)index);
        for (int64_t i = 0; i < arch_input_floats(arch); i++)
            *pixels++ = (float)(2 * random_uniform(&random) - 1);
    }
}

/* The labels change, so that nothing is learnt and gradients never dwindle. A position holds the same on any mesh. */
static bool draw_batch(void *context, const micro_batch *piece, vit22_error *err)
{
    (void)err;
    const bench *b = context;
    const architecture *arch = &b->arch;
    int64_t floats = arch_input_floats(arch);
    for (int64_t i = 0; i < piece->count; i++) {
        memcpy(piece->pixels + i * floats, b->pixels + (piece->first + i) % PICTURES * floats,
               (size_t)floats * sizeof(float));
        random_stream random = random_start(0, RANDOM_SYNTHETIC, (uint64_t)piece->step, (uint64_t)(piece->first + i));
        int64_t label = random_below(&random, arch->classes);
        piece->targets[i] = (loss_target){label, label, 1};
    }
    return true;
}

static bool find_architecture(bench *b, const options *o, vit22_error *err)
{
    if (!o->job.model[0])
        return options_architecture(o, (shape_hints){0}, &b->arch, err);
    b->file = import_model(o->job.model, options_wishes(o), b->observer, err);
    if (!b->file)
        return false;
    if (card_is_video(&b->file->card))
        return FAIL(err, VIT22_ERROR_USAGE,
                    "%s is a video model, whose time goes to its encoder; time that image model", b->file->path);
    b->arch = b->file->card.arch;
    if (!o->job.infer && options_given(o, "classes"))
        b->arch.classes = o->shape.classes;
    return options_adjust_architecture(o, &b->arch, err);
}

static bool open_backend(bench *b, const options *o, bench_result *result, vit22_error *err)
{
    b->be = backend_open_cpu(NULL, result->threads, arch_backend_limits(&b->arch), err);
    if (b->be && b->world)
        b->be->poll = comm_poll;
    if (b->be && o->job.profile)
        b->be = backend_open_profiled(b->be, &result->profile, err);
    return b->be != NULL;
}

static int64_t default_training_batch(const architecture *arch, int64_t batch)
{
    int64_t least = trainer_best_micro_batch(arch, batch);
    while (batch / 2 >= least && (double)batch * arch_training_flops(arch, 0) > STEP_FLOPS)
        batch /= 2;
    return batch;
}

static bool prepare_training(bench *b, const options *o, bench_result *result, vit22_error *err)
{
    if (options_precision(o, PRECISION_FP32) != PRECISION_FP32)
        return FAIL(err, VIT22_ERROR_USAGE, "training is in fp32; add --infer to time --precision int8");
    recipe r = o->recipe;
    r.schedule = SCHEDULE_CONSTANT;
    r.warmup = r.cooldown = 0;
    if (!options_given(o, "batch"))
        r.batch = size_max(default_training_batch(&b->arch, r.batch), r.micro_batch) * mesh_ranks(r.mesh);
    recipe_resolve(&r, 1);
    if (b->arch.classes == 0)
        return FAIL(err, VIT22_ERROR_USAGE, "training needs a classifier: give --classes 1 or more, or --infer");
    trainer_budget budget = {.threads = result->threads, .max_memory = o->job.max_memory};
    if (!agree_on_model(b->world, b->file, err) || !trainer_share_budget(b->world, &budget, err) ||
        !trainer_fit(&b->arch, budget, &r, err))
        return false;
    b->batch = r.batch;
    result->micro_batch = r.micro_batch;
    result->recompute = r.recompute == RECOMPUTE_ON;

    b->trainer = open_backend(b, o, result, err) ? trainer_new(b->be, &b->arch, &r, err) : NULL;
    if (!b->trainer || !(b->pixels = mem_alloc(PICTURES, (size_t)arch_input_floats(&b->arch) * sizeof(float), err)))
        return false;
    make_pixels(&b->arch, PICTURES, b->pixels);
    network *net = b->trainer->net;
    if (!b->file)
        return network_initialise(net, 0, 0, err);
    return network_initialise_classifier(net, 0, err) && model_file_read_encoder(b->file, net, err);
}

typedef struct {
    const architecture *arch;
    int threads;
    precision_kind precision;
} inference_job;

static int64_t inference_bytes(const void *context, int64_t images)
{
    const inference_job *job = context;
    int64_t host =
        size_mul(size_mul(images, size_add(arch_input_floats(job->arch), job->arch->classes)), sizeof(float));
    int64_t scratch = backend_cpu_bytes(job->threads, arch_backend_limits(job->arch));
    int64_t activations = pass_bytes(job->arch, FOR_INFERENCE, images);
    return size_add(size_add(model_bytes(job->arch, job->precision), activations), size_add(host, scratch));
}

static bool prepare_inference(bench *b, const options *o, bench_result *result, vit22_error *err)
{
    if (b->world)
        return FAIL(err, VIT22_ERROR_USAGE,
                    "ranks run inference apart, so --infer times one process; start it without mpirun");
    if (options_given(o, "micro-batch"))
        return FAIL(err, VIT22_ERROR_USAGE, "--micro-batch is for training; with --infer, use --batch");
    if (o->recipe.recompute == RECOMPUTE_ON)
        return FAIL(err, VIT22_ERROR_USAGE, "--recompute is for training; leave it out with --infer");
    b->batch = options_given(o, "batch") ? o->recipe.batch : trainer_best_micro_batch(&b->arch, o->recipe.batch);
    result->micro_batch = b->batch;
    result->precision = options_precision(o, b->file ? model_file_precision(b->file) : PRECISION_FP32);
    inference_job context = {&b->arch, result->threads, result->precision};
    memory_job job = {"running this model", "--batch", b->batch, inference_bytes, &context};
    if (!budget_check(&job, o->job.max_memory, err) || !open_backend(b, o, result, err))
        return false;

    b->net = b->file ? prepare_network(b->be, b->file, result->precision, result->threads, err)
                     : model_random_network(b->be, &b->arch, result->precision, err);
    if (!b->net)
        return false;
    b->pass = pass_new(b->be, b->net, FOR_INFERENCE, b->batch, err);
    b->pixels = mem_alloc((size_t)b->batch, (size_t)arch_input_floats(&b->arch) * sizeof(float), err);
    b->logits = mem_alloc((size_t)b->batch, (size_t)b->arch.classes * sizeof(float), err);
    if (!b->pass || !b->pixels || !b->logits)
        return false;
    make_pixels(&b->arch, b->batch, b->pixels);
    return true;
}

static bool take_step(bench *b, int64_t step, vit22_error *err)
{
    if (!b->trainer) {
        pass_forward(b->pass, b->pixels, b->batch, NULL, b->logits);
        return observe_may_continue(b->observer, err);
    }
    step_report report;
    batch_source source = {b->batch, draw_batch, b};
    if (!trainer_step(b->trainer, step, source, b->observer, &report, err))
        return false;
    b->loss = report.loss;
    return report.applied || FAIL(err, VIT22_ERROR_DIVERGED, "a timed step was not finite in %s", report.trouble.text);
}

/* Noise only ever lowers the figure, so the best try is the truest. */
double bench_peak(backend *be, double seconds)
{
    double peak = 0;
    for (int i = 0; i < PEAK_TRIES; i++)
        peak = fmax(peak, be->measure_peak(be, seconds / PEAK_TRIES));
    return peak;
}

/* `steps` is AUTOMATIC to go by the clock. */
static bool time_steps(bench *b, int64_t steps, bench_result *result, vit22_error *err)
{
    if (!take_step(b, 1, err))
        return false;
    result->profile = (op_profile){0};
    double peak_before = comm_sum(b->world, bench_peak(b->be, PEAK_SECONDS)), start = machine_seconds();
    do {
        if (!take_step(b, result->steps + 2, err))
            return false;
        result->steps++;
        result->seconds = comm_max(b->world, machine_seconds() - start);
        double expected = fmax(1, ceil(BENCH_SECONDS / result->seconds * (double)result->steps));
        observe_count(b->observer, "timing", result->steps,
                      size_max(result->steps, steps == AUTOMATIC ? (int64_t)fmin(expected, 1e12) : steps));
    } while (steps == AUTOMATIC ? result->seconds < BENCH_SECONDS : result->steps < steps);

    double flops = b->trainer ? trainer_flops(b->trainer) : pass_inference_flops(&b->arch);
    result->peak = fmax(peak_before, comm_sum(b->world, bench_peak(b->be, PEAK_SECONDS)));
    result->peak_bytes = (int64_t)comm_max(b->world, (double)machine_peak_bytes());
    result->loss = b->loss;
    result->parameters = params_total(&b->arch);
    result->batch = b->batch;
    result->images_per_s = (double)result->steps * (double)b->batch / result->seconds;
    result->mfu = result->images_per_s * flops / result->peak;
    result->isa = b->be->name;
    profile_sort(&result->profile);
    return true;
}

static bool prepare(bench *b, options *o, bench_result *result, vit22_error *err)
{
    if (!options_agree(o, b->world, err) || !options_settle_mesh(o, comm_size(b->world), b->observer, err))
        return false;
    if (o->recipe.steps == 0)
        return FAIL(err, VIT22_ERROR_USAGE, "--steps must be at least 1 for a benchmark");
    *result = (bench_result){.threads = options_threads(o), .mesh = o->recipe.mesh, .precision = PRECISION_FP32};
    return find_architecture(b, o, err) &&
           (o->job.infer ? prepare_inference(b, o, result, err) : prepare_training(b, o, result, err));
}

bool bench_run(const options *asked, const vit22_observer *observer, bench_result *result, vit22_error *err)
{
    bench b = {.observer = observer, .world = comm_world(), .loss = NAN};
    options o = *asked;
    bool ok = prepare(&b, &o, result, err) && time_steps(&b, o.recipe.steps, result, err);

    mem_free(b.logits);
    mem_free(b.pixels);
    pass_free(b.pass);
    network_free(b.net);
    trainer_free(b.trainer);
    backend_close(b.be);
    model_file_close(b.file);
    return comm_conclude(b.world, ok, err);
}
