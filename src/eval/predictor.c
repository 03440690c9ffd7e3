#include "eval/predictor.h"

#include <math.h>
#include <string.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "model/budget.h"

/* Enough rows to keep the matmuls busy, and few enough that progress is seen. */
enum { DEFAULT_BATCH_TOKENS = 2048 };

struct predictor {
    evaluator runs;
    backend *be;
    float *inputs; /* [batch, size, size, channels] */
};

int64_t predictor_bytes(const architecture *arch, int threads, int64_t batch)
{
    int64_t scratch = backend_cpu_bytes(threads, arch_backend_limits(arch));
    int64_t inputs = size_mul(size_mul(batch, arch_pixels(arch)), sizeof(float));
    return size_add(size_add(scratch, pass_bytes(arch, FOR_INFERENCE, batch)),
                    size_add(inputs, evaluate_bytes(arch, batch)));
}

typedef struct {
    const evaluator *runs;
    purpose use;
} predictor_job;

static purpose purpose_of(predictor_options options)
{
    return options.monitored ? FOR_DIAGNOSIS : FOR_INFERENCE;
}

static int64_t job_bytes(const void *context, int64_t batch)
{
    const predictor_job *job = context;
    const architecture *arch = &job->runs->card->arch;
    int64_t statistics = pass_bytes(arch, job->use, batch) - pass_bytes(arch, FOR_INFERENCE, batch);
    return size_add(size_add(model_bytes(arch), statistics), predictor_bytes(arch, job->runs->threads, batch));
}

/* Settles the threads and the batch. A batch that was asked for is never lowered. */
static bool plan(evaluator *runs, predictor_options options, vit22_error *err)
{
    if (options.threads < 0 || options.batch < 0 || options.max_memory < 0)
        return FAIL(err, VIT22_ERROR_USAGE, "the threads, batch and memory limit must not be negative");
    runs->threads = options.threads ? options.threads : machine_threads();
    predictor_job context = {runs, purpose_of(options)};
    memory_job job = {"running this model", "--batch", options.batch, job_bytes, &context};
    if (options.batch == 0) {
        job.images = size_max(DEFAULT_BATCH_TOKENS / arch_tokens(&runs->card->arch), runs->threads);
        job.images = size_max(budget_largest_fit(&job, options.max_memory), 1);
    }
    runs->batch = job.images;
    return budget_check(&job, options.max_memory, err);
}

predictor *predictor_new(const model *m, predictor_options options, vit22_error *err)
{
    evaluator runs = {.card = &m->card};
    if (!plan(&runs, options, err))
        return NULL;
    predictor *p = mem_alloc(1, sizeof *p, err);
    if (!p)
        return NULL;
    p->runs = runs;
    bool ok = (p->be = model_open_backend(m, runs.threads, err)) &&
              (p->runs.pass = pass_new(p->be, m->net, purpose_of(options), runs.batch, err)) &&
              (p->inputs = mem_alloc((size_t)runs.batch, (size_t)arch_pixels(&m->card.arch) * sizeof(float), err));
    if (!ok) {
        predictor_free(p);
        return NULL;
    }
    return p;
}

void predictor_free(predictor *p)
{
    if (!p)
        return;
    mem_free(p->inputs);
    pass_free(p->runs.pass);
    backend_close(p->be);
    mem_free(p);
}

int64_t predictor_batch(const predictor *p)
{
    return p->runs.batch;
}

static float *input_at(const predictor *p, int64_t index)
{
    return p->inputs + index * arch_pixels(&p->runs.card->arch);
}

static bool check_logits(const predictor *p, const float *logits, vit22_error *err)
{
    return logits_finite(logits, p->runs.card->arch.classes) ||
           FAIL(err, VIT22_ERROR_DAMAGED, "the model's logits for this image are not finite");
}

typedef struct {
    const predictor *p;
    const char *const *paths;
    vit22_error *outcomes;
} file_batch;

/* A file that fails keeps its row, blank. */
static void load_file(void *context, int64_t index, int thread)
{
    (void)thread;
    const file_batch *batch = context;
    const preprocess *recipe = &batch->p->runs.card->preprocess;
    float *input = input_at(batch->p, index);
    if (preprocess_file(recipe, batch->paths[index], input, &batch->outcomes[index]))
        batch->outcomes[index] = (vit22_error){VIT22_OK};
    else
        memset(input, 0, (size_t)preprocess_floats(recipe) * sizeof(float));
}

static void settle_row(const predictor *p, const char *path, float *logits, vit22_error *outcome)
{
    if (outcome->status == VIT22_OK && !check_logits(p, logits, outcome))
        error_add_context(outcome, "%s", path);
    for (int64_t i = 0; outcome->status != VIT22_OK && i < p->runs.card->arch.classes; i++)
        logits[i] = NAN;
}

void predictor_run_files(predictor *p, const char *const *paths, int64_t count, float *logits, vit22_error *outcomes)
{
    int64_t classes = p->runs.card->arch.classes;
    for (int64_t first = 0; first < count; first += p->runs.batch) {
        int64_t images = size_min(p->runs.batch, count - first);
        parallel_for_uneven(p->runs.threads, images, load_file, &(file_batch){p, paths + first, outcomes + first});
        pass_forward(p->runs.pass, p->inputs, images, NULL, logits + first * classes);
        for (int64_t i = first; i < first + images; i++)
            settle_row(p, paths[i], logits + i * classes, &outcomes[i]);
    }
}

static bool load_pixels(predictor *p, const pixel_buffer *images, int64_t count, vit22_error *err)
{
    image copy = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++)
        ok = image_from_pixels(images[i], &copy, err) &&
             preprocess_image(&p->runs.card->preprocess, &copy, input_at(p, i), err);
    image_free(&copy);
    return ok;
}

bool predictor_run_pixels(predictor *p, const pixel_buffer *images, int64_t count, float *logits, vit22_error *err)
{
    int64_t classes = p->runs.card->arch.classes;
    for (int64_t first = 0; first < count; first += p->runs.batch) {
        int64_t batch = size_min(p->runs.batch, count - first);
        if (!load_pixels(p, images + first, batch, err))
            return false;
        pass_forward(p->runs.pass, p->inputs, batch, NULL, logits + first * classes);
        for (int64_t i = first; i < first + batch; i++)
            if (!check_logits(p, logits + i * classes, err))
                return false;
    }
    return true;
}

bool predictor_evaluate(predictor *p, const dataset *data, split_kind split, const vit22_observer *observer,
                        evaluation *result, vit22_error *err)
{
    return evaluate(&p->runs, data, split, observer, result, err);
}

bool predictor_monitor(predictor *p, const dataset *data, split_kind split, const vit22_observer *observer,
                       attention_monitor *monitor, vit22_error *err)
{
    return evaluate_attention(&p->runs, data, split, observer, monitor, err);
}
