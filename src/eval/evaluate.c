#include "eval/evaluate.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/observer.h"
#include "comm/rounds.h"
#include "data/loader.h"
#include "eval/clips.h"

/* ---- Batches ---- */

typedef struct {
    const evaluator *with;
    const dataset *data;
    const data_split *split;
    const vit22_observer *observer;
    batch_visitor visitor;

    loader *loader;
    float *inputs, *logits;
    float *told; /* the logits of the rank whose turn it is */
    data_target *targets;
} batch_job;

bool evaluator_check(const evaluator *with, vit22_error *err)
{
    if (!with->failure || with->failure->status == VIT22_OK)
        return true;
    *err = *with->failure;
    return false;
}

int64_t evaluate_bytes(const architecture *arch, int64_t batch)
{
    int64_t floats = size_add(arch_input_floats(arch), arch->classes);
    return size_mul(batch, size_add(size_mul(floats, sizeof(float)), sizeof(data_target)));
}

static bool room_open(batch_job *job, split_kind split, vit22_error *err)
{
    const evaluator *with = job->with;
    const model_card *card = with->card;
    size_t batch = (size_t)size_min(with->batch, job->split->count), logits = batch * (size_t)card->arch.classes;
    loader_options options = {.recipe = card->preprocess, .threads = with->threads, .batch = with->batch};
    return (job->loader = loader_open(job->data, split, &options, err)) &&
           (job->inputs = mem_alloc(batch, (size_t)arch_input_floats(&card->arch) * sizeof(float), err)) &&
           (job->logits = mem_alloc(logits, sizeof(float), err)) &&
           (job->told = mem_alloc(with->ranks ? logits : 0, sizeof(float), err)) &&
           (job->targets = mem_alloc(batch, sizeof(data_target), err));
}

static void room_close(batch_job *job)
{
    mem_free(job->targets);
    mem_free(job->told);
    mem_free(job->logits);
    mem_free(job->inputs);
    loader_close(job->loader);
}

/* Blank images fill the batch up to `rows`. */
static bool load_part(const batch_job *job, list_part mine, int64_t rows, vit22_error *err)
{
    int64_t floats = arch_input_floats(&job->with->card->arch);
    if (job->data->kind == MEDIA_VIDEOS)
        return true;
    memset(job->inputs + mine.count * floats, 0, (size_t)((rows - mine.count) * floats) * sizeof(float));
    return mine.count == 0 || loader_fill_in_order(job->loader, mine.first, mine.count, job->inputs, job->targets, err);
}

/* A short part is the split's last, so the clips before it fill the batch. */
static bool run_clips(const batch_job *job, list_part mine, int64_t rows, float *logits, vit22_error *err)
{
    int64_t spare = rows - mine.count, classes = job->with->card->arch.classes;
    if (!clips_forward(job->with, job->data->clips.shape, job->split->samples + mine.first - spare, rows, logits, err))
        return false;
    if (logits)
        memmove(logits, logits + spare * classes, (size_t)(mine.count * classes) * sizeof *logits);
    return true;
}

static bool run_part(const batch_job *job, list_part mine, int64_t rows, float *logits, vit22_error *err)
{
    if (job->data->kind == MEDIA_VIDEOS)
        return run_clips(job, mine, rows, logits, err);
    pass_forward(job->with->pass, job->inputs, rows, NULL, logits);
    return evaluator_check(job->with, err);
}

static void visit_part(const batch_job *job, list_part part, int from)
{
    int64_t floats = job->visitor.without_logits ? 0 : part.count * job->with->card->arch.classes;
    const float *logits = rounds_tell(job->with->ranks, from, job->logits, job->told, (size_t)floats * sizeof(float));
    if (job->visitor.visit && part.count > 0)
        job->visitor.visit(job->visitor.context, job->split->samples + part.first, part.count, logits);
}

static bool run_round(const batch_job *job, list_part round, vit22_error *err)
{
    const evaluator *with = job->with;
    const comm *ranks = with->ranks;
    list_part mine = rounds_part(ranks, round, comm_rank(ranks));
    int64_t rows = rounds_part(ranks, round, 0).count;
    float *logits = job->visitor.without_logits ? NULL : job->logits;
    bool loaded = observe_may_continue(job->observer, err) && load_part(job, mine, rows, err);
    if (!comm_agree(ranks, "the batch to evaluate", loaded, err) ||
        !comm_agree(ranks, "the batch that was evaluated", run_part(job, mine, rows, logits, err), err))
        return false;
    for (int from = 0; from < comm_size(ranks); from++)
        visit_part(job, rounds_part(ranks, round, from), from);
    if (with->watcher.watch && mine.count > 0)
        with->watcher.watch(with->watcher.context, job->inputs, mine.count, logits);
    observe_count(job->observer, "evaluating", round.first + round.count, job->split->count);
    return true;
}

bool evaluate_batches(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
                      batch_visitor visitor, vit22_error *err)
{
    const comm *ranks = with->ranks;
    batch_job job = {with, data, &data->splits[split], observer, visitor};
    int64_t total = job.split->count, batch = with->batch;
    bool ok = comm_agree_on(ranks, "the samples to evaluate", (uint64_t)total, err) && room_open(&job, split, err);
    ok = rounds_start(ranks, "the size of a batch", ok, &batch, err) && ok;
    for (list_part round = {0}; ok && (round = rounds_at(ranks, round.first + round.count, total, batch)).count;)
        ok = run_round(&job, round, err);
    room_close(&job);
    return ok && comm_agree(ranks, "the last batch that was watched", evaluator_check(with, err), err);
}

/* ---- Scores ---- */

typedef struct {
    int64_t classes;
    matching match;
    full_evaluation *result;
    int64_t scored;
} scoring;

static void score_batch(void *context, const data_sample *samples, int64_t count, const float *logits)
{
    scoring *s = context;
    for (int64_t i = 0; i < count; i++) {
        int64_t label = s->match.model_class[samples[i].label];
        if (label >= 0) {
            tally_add(s->result->tally, logits + i * s->classes, label);
            s->result->samples[s->scored++] = &samples[i];
        }
    }
}

static void sum_up(const scoring *s, const vit22_observer *observer)
{
    scores total = tally_scores(s->result->tally);
    s->result->summary = (evaluation){total, s->match.unknown_classes, s->match.unknown_images};
    if (total.non_finite > 0)
        observe_warning(observer,
                        "the model's logits are not finite for %" PRId64 " of %" PRId64 " images, which count as wrong",
                        total.non_finite, total.count);
}

bool evaluate_in_full(const evaluator *with, const dataset *data, split_kind split, binning bins,
                      const vit22_observer *observer, full_evaluation *result, vit22_error *err)
{
    const model_card *card = with->card;
    tally_plan most = {card->arch.classes, data->splits[split].count, card->temperature, bins};
    scoring s = {card->arch.classes, .result = result};
    *result = (full_evaluation){.bins = bins};
    bool ok = matching_make(&card->classes, data, split, observer, &s.match, err) &&
              (result->tally = tally_new(most, err)) &&
              (result->samples = mem_alloc((size_t)most.capacity, sizeof(const data_sample *), err));
    ok = comm_agree(with->ranks, "the classes to score", ok, err) && ok &&
         evaluate_batches(with, data, split, observer, (batch_visitor){score_batch, &s}, err);
    if (ok)
        sum_up(&s, observer);
    matching_free(&s.match);
    return ok;
}

void full_evaluation_free(full_evaluation *e)
{
    mem_free(e->samples);
    tally_free(e->tally);
    *e = (full_evaluation){0};
}

bool evaluate(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
              evaluation *result, vit22_error *err)
{
    full_evaluation full;
    bool ok = evaluate_in_full(with, data, split, (binning){0}, observer, &full, err);
    *result = full.summary;
    full_evaluation_free(&full);
    return ok;
}

/* ---- Attention ---- */

typedef struct {
    pass *pass;
    attention_monitor *monitor;
} monitoring;

static void monitor_batch(void *context, const data_sample *samples, int64_t count, const float *logits)
{
    (void)samples, (void)count, (void)logits;
    const monitoring *m = context;
    pass_monitor(m->pass, m->monitor);
}

bool evaluate_attention(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
                        attention_monitor *monitor, vit22_error *err)
{
    batch_visitor visitor = {monitor_batch, &(monitoring){with->pass, monitor}, .without_logits = true};
    return evaluate_batches(with, data, split, observer, visitor, err);
}
