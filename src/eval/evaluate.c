#include "eval/evaluate.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/observer.h"
#include "data/loader.h"
#include "eval/clips.h"

/* ---- Batches ---- */

typedef struct {
    loader *loader;
    float *inputs, *logits;
    data_target *targets;
} batch_room;

int64_t evaluate_bytes(const architecture *arch, int64_t batch)
{
    int64_t floats = size_add(arch_input_floats(arch), arch->classes);
    return size_mul(batch, size_add(size_mul(floats, sizeof(float)), sizeof(data_target)));
}

static bool room_open(batch_room *room, const evaluator *with, const dataset *data, split_kind split, vit22_error *err)
{
    const model_card *card = with->card;
    size_t batch = (size_t)size_min(with->batch, data->splits[split].count);
    loader_options options = {.recipe = card->preprocess, .threads = with->threads, .batch = with->batch};
    return (room->loader = loader_open(data, split, &options, err)) &&
           (room->inputs = mem_alloc(batch, (size_t)arch_input_floats(&card->arch) * sizeof(float), err)) &&
           (room->logits = mem_alloc(batch * (size_t)card->arch.classes, sizeof(float), err)) &&
           (room->targets = mem_alloc(batch, sizeof(data_target), err));
}

static void room_close(batch_room *room)
{
    mem_free(room->targets);
    mem_free(room->logits);
    mem_free(room->inputs);
    loader_close(room->loader);
}

static bool run_batch(const evaluator *with, const dataset *data, split_kind split, int64_t first, int64_t count,
                      const batch_room *room, float *logits, vit22_error *err)
{
    if (data->kind == MEDIA_VIDEOS)
        return clips_forward(with, data->clips.shape, data->splits[split].samples + first, count, logits, err);
    if (!loader_fill_in_order(room->loader, first, count, room->inputs, room->targets, err))
        return false;
    pass_forward(with->pass, room->inputs, count, NULL, logits);
    return evaluator_check(with, err);
}

bool evaluate_batches(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
                      batch_visitor visitor, vit22_error *err)
{
    const data_split *all = &data->splits[split];
    batch_room room = {0};
    bool ok = room_open(&room, with, data, split, err);
    for (int64_t first = 0; ok && first < all->count; first += with->batch) {
        int64_t count = size_min(with->batch, all->count - first);
        float *logits = visitor.without_logits ? NULL : room.logits;
        ok = observe_may_continue(observer, err) && run_batch(with, data, split, first, count, &room, logits, err);
        if (ok) {
            if (visitor.visit)
                visitor.visit(visitor.context, all->samples + first, count, room.logits);
            if (with->watcher.watch)
                with->watcher.watch(with->watcher.context, room.inputs, count, logits);
            observe_count(observer, "evaluating", first + count, all->count);
        }
    }
    room_close(&room);
    return ok && evaluator_check(with, err); /* the watcher may have failed */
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
              (result->samples = mem_alloc((size_t)most.capacity, sizeof(const data_sample *), err)) &&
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
