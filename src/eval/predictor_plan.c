/* Planning memory: whether a model is streamed, and the batch of a handle on it. */
#include "eval/predictor_state.h"

#include "base/machine.h"
#include "base/memory.h"
#include "base/observer.h"
#include "model/budget.h"

enum {
    DEFAULT_BATCH_TOKENS = 2048,     /* enough rows to keep the matmuls busy, and few enough that progress is seen */
    STREAMED_BATCH_TOKENS = 1 << 15, /* so many that reading a weight costs little beside using it */
    DECODING_BYTES = 48 << 20        /* for a photograph of 12 megapixels */
};

int64_t predictor_bytes(const architecture *arch, int threads, int64_t batch)
{
    int64_t scratch = backend_cpu_bytes(threads, arch_backend_limits(arch));
    int64_t image_floats = size_add(size_add(arch_input_floats(arch), arch_patches(arch)), arch_features(arch));
    return size_add(size_add(scratch, pass_bytes(arch, FOR_INFERENCE, batch)),
                    size_add(size_mul(size_mul(batch, image_floats), sizeof(float)), evaluate_bytes(arch, batch)));
}

int64_t predictor_total_bytes(model_form form, int threads, int64_t batch)
{
    int64_t bytes = size_add(model_held_bytes(form), predictor_bytes(&form.card->arch, threads, batch));
    if (!form.streamed)
        return bytes;
    int64_t outcomes = size_mul(batch, sizeof(vit22_error)); /* they count once batches are this large */
    return size_add(size_add(bytes, outcomes), stream_bytes(card_image_arch(form.card), form.precision, threads));
}

static int threads_of(predictor_options options)
{
    return options.threads ? options.threads : machine_threads();
}

/* Of a video model's temporal transformer and its part of a handle, which takes a clip for each thread. */
static int64_t temporal_bytes(const model_card *card, int threads)
{
    if (!card_is_video(card))
        return 0;
    return size_add(model_bytes(&card->arch, PRECISION_FP32), predictor_bytes(&card->arch, threads, threads));
}

predictor_options predictor_options_for_frames(const model_card *card, predictor_options options)
{
    if (card_is_video(card)) {
        options.frames = card->frames;
        options.monitored = false;
        options.max_memory = size_max(1, budget_limit(options.max_memory) - temporal_bytes(card, threads_of(options)));
    }
    return options;
}

/* ---- The batch ---- */

typedef struct {
    model_form form;
    predictor_options options;
} handle_job;

/* Each thread may hold the sampled frames of a clip, at a byte for each value. */
static int64_t fitted_frame_bytes(const handle_job *job)
{
    const predictor_options *o = &job->options;
    int64_t frames = job->form.card->arch.frames ? 0 : size_max(o->frames, 0) * size_max(o->views, 1);
    return size_mul(frames * threads_of(*o), arch_input_floats(&job->form.card->arch));
}

static int64_t handle_bytes(const void *context, int64_t batch)
{
    const handle_job *job = context;
    const architecture *arch = &job->form.card->arch;
    int64_t statistics =
        pass_bytes(arch, predictor_purpose(job->options), batch) - pass_bytes(arch, FOR_INFERENCE, batch);
    int64_t token_floats = job->options.features == FEATURES_TOKENS ? pass_feature_floats(arch, FEATURES_TOKENS) : 0;
    int64_t extras = size_add(statistics, size_mul(size_mul(batch, token_floats), sizeof(float)));
    extras = size_add(extras, fitted_frame_bytes(job));
    return size_add(extras, predictor_total_bytes(job->form, threads_of(job->options), batch));
}

static int64_t bytes_while_decoding(const void *context, int64_t batch)
{
    const handle_job *job = context;
    return size_add(handle_bytes(job, batch), size_min(batch, threads_of(job->options)) * DECODING_BYTES);
}

/* Each batch reads the whole file, so it is large. It leaves room for the images being decoded, and a quarter of what
 * is spare for what the command keeps. Clips run one at a time. */
static int64_t streamed_batch(const handle_job *job)
{
    const predictor_options *o = &job->options;
    int64_t most = size_max(STREAMED_BATCH_TOKENS / arch_tokens(&job->form.card->arch), threads_of(*o));
    if (o->frames > 0)
        most = size_min(most, o->frames * size_max(o->views, 1));
    int64_t limit = budget_limit(o->max_memory), spare = size_max(limit - handle_bytes(job, 1), 0);
    return budget_largest_fit(&(memory_job){.images = most, bytes_while_decoding, job}, limit - spare / 4);
}

static int64_t resident_batch(const handle_job *job)
{
    int64_t most = size_max(DEFAULT_BATCH_TOKENS / arch_tokens(&job->form.card->arch), threads_of(job->options));
    return budget_comfortable_fit(&(memory_job){.images = most, handle_bytes, job}, job->options.max_memory,
                                  threads_of(job->options));
}

int64_t predictor_batch_for(model_form form, predictor_options options)
{
    handle_job job = {form, options};
    bool gives_way = form.streamed && handle_bytes(&job, options.batch) > budget_limit(options.max_memory);
    if (options.batch > 0 && !gives_way)
        return options.batch;
    return size_max(form.streamed ? streamed_batch(&job) : resident_batch(&job), 1);
}

static const char *job_name(model_form form)
{
    return form.streamed ? "running this model a block at a time" : "running this model";
}

bool predictor_plan(model_form form, predictor_options options, evaluator *runs, vit22_error *err)
{
    if (options.threads < 0 || options.batch < 0 || options.max_memory < 0)
        return FAIL(err, VIT22_ERROR_USAGE, "the threads, batch and memory limit must not be negative");
    runs->threads = threads_of(options);
    runs->batch = predictor_batch_for(form, options);
    memory_job job = {job_name(form), "--batch", runs->batch, handle_bytes, &(handle_job){form, options}};
    return budget_check(&job, options.max_memory, err);
}

/* ---- Streaming ---- */

/* For the model and a handle, with `images` images or frames at a time. */
static int64_t running_bytes(const void *context, int64_t images)
{
    const handle_job *job = context;
    const model_card *card = job->form.card;
    model_card encoder = card_of_encoder(card);
    handle_job on_images = *job;
    if (card_is_video(card))
        on_images.form.card = &encoder;
    return size_add(handle_bytes(&on_images, images), temporal_bytes(card, threads_of(job->options)));
}

model_form predictor_choose_form(const model_card *card, precision_kind in, predictor_options options)
{
    handle_job resident = {{card, in, false}, options}, streamed = {{card, in, true}, options};
    int64_t whole = running_bytes(&resident, 1);
    bool streams = whole > budget_limit(options.max_memory) && running_bytes(&streamed, 1) < whole;
    return streams ? streamed.form : resident.form;
}

model *predictor_load_model(const model_file *file, precision_kind in, predictor_options options,
                            const vit22_observer *observer, vit22_error *err)
{
    model_form form = predictor_choose_form(&file->card, in, options);
    memory_job job = {job_name(form), NULL, 1, running_bytes, &(handle_job){form, options}};
    if (!budget_check(&job, options.max_memory, err)) {
        error_add_context(err, "%s", file->path);
        return NULL;
    }
    if (form.streamed)
        observe_note(observer,
                     "%s: streaming its blocks from the file for each batch, since the whole model needs %s "
                     "of memory and the limit is %s",
                     file->path, text_of_bytes(running_bytes(&(handle_job){{form.card, in}, options}, 1)).text,
                     text_of_bytes(budget_limit(options.max_memory)).text);
    return model_load(file, (load_options){in, threads_of(options), options.max_memory, form.streamed}, err);
}
