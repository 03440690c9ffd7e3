#include "eval/evaluate.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/observer.h"
#include "data/loader.h"

enum { UNKNOWN_CLASSES_NAMED = 5 };

typedef struct {
    const evaluator *with;
    const dataset *data;
    split_kind split;
    const vit22_observer *observer;
    attention_monitor *monitor; /* if there is one, it sees each batch and the tally does not */
    int64_t *model_class;       /* for each of the data's classes: the model's, or -1 */
    int64_t *unknown_images;    /* for each of them: its images in the split, if the model lacks it */
    loader *loader;
    float *inputs, *logits;
    data_target *targets;
    tally *tally;
} scoring;

int64_t evaluate_bytes(const architecture *arch, int64_t batch)
{
    int64_t floats = size_add(arch_pixels(arch), arch->classes);
    return size_mul(batch, size_add(size_mul(floats, sizeof(float)), sizeof(data_target)));
}

static bool scoring_open(scoring *s, vit22_error *err)
{
    const model_card *card = s->with->card;
    size_t batch = (size_t)size_min(s->with->batch, s->data->splits[s->split].count);
    loader_options options = {.recipe = card->preprocess, .threads = s->with->threads, .batch = s->with->batch};
    return (s->loader = loader_open(s->data, s->split, &options, err)) &&
           (s->model_class = mem_alloc(s->data->classes.count, sizeof(int64_t), err)) &&
           (s->unknown_images = mem_alloc(s->data->classes.count, sizeof(int64_t), err)) &&
           (s->inputs = mem_alloc(batch, (size_t)arch_pixels(&card->arch) * sizeof(float), err)) &&
           (s->logits = mem_alloc(batch, (size_t)card->arch.classes * sizeof(float), err)) &&
           (s->targets = mem_alloc(batch, sizeof(data_target), err)) &&
           (s->tally =
                tally_new((tally_plan){card->arch.classes, s->data->splits[s->split].count, card->temperature}, err));
}

static void scoring_close(scoring *s)
{
    tally_free(s->tally);
    mem_free(s->targets);
    mem_free(s->logits);
    mem_free(s->inputs);
    mem_free(s->unknown_images);
    mem_free(s->model_class);
    loader_close(s->loader);
}

static void count_unknown(scoring *s, evaluation *result)
{
    const data_split *split = &s->data->splits[s->split];
    for (int64_t i = 0; i < split->count; i++) {
        int64_t label = split->samples[i].label;
        if (s->model_class[label] < 0) {
            result->unknown_classes += s->unknown_images[label]++ == 0;
            result->unknown_images++;
        }
    }
}

static void name_unknown(const scoring *s, int64_t total, text_buffer *names)
{
    int64_t named = 0;
    for (size_t i = 0; i < s->data->classes.count && named < UNKNOWN_CLASSES_NAMED; i++)
        if (s->unknown_images[i] > 0)
            buffer_format(names, "%s\"%s\"", named++ ? ", " : "", s->data->classes.items[i]);
    if (total > named)
        buffer_format(names, " and %" PRId64 " more", total - named);
}

static bool report_unknown(const scoring *s, const evaluation *result, vit22_error *err)
{
    int64_t total = s->data->splits[s->split].count;
    text_buffer names = {0};
    name_unknown(s, result->unknown_classes, &names);
    bool ok = buffer_check(&names, err);
    if (ok && result->unknown_images == total)
        ok = FAIL(err, VIT22_ERROR_CONFLICT,
                  "%s: the model has none of these classes (%s); they are matched by name, and its first is \"%s\"",
                  s->data->path, names.text, s->with->card->classes.items[0]);
    else if (ok)
        observe_warning(s->observer,
                        "%s: the model does not have the %s %s; the scores leave out %" PRId64 " of %" PRId64 " images",
                        s->data->path, result->unknown_classes == 1 ? "class" : "classes", names.text,
                        result->unknown_images, total);
    buffer_free(&names);
    return ok;
}

static bool match_classes(scoring *s, evaluation *result, vit22_error *err)
{
    if (!dataset_match_classes(s->data, &s->with->card->classes, s->model_class, err))
        return false;
    count_unknown(s, result);
    return result->unknown_images == 0 || report_unknown(s, result, err);
}

static bool run_batch(scoring *s, int64_t first, int64_t count, vit22_error *err)
{
    if (!loader_fill_in_order(s->loader, first, count, s->inputs, s->targets, err))
        return false;
    pass_forward(s->with->pass, s->inputs, count, NULL, s->logits);
    if (s->monitor) {
        pass_monitor(s->with->pass, s->monitor);
        return true;
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t label = s->model_class[s->targets[i].label];
        if (label >= 0)
            tally_add(s->tally, s->logits + i * s->with->card->arch.classes, label);
    }
    return true;
}

static bool run_split(scoring *s, vit22_error *err)
{
    int64_t total = s->data->splits[s->split].count;
    for (int64_t done = 0; done < total;) {
        int64_t count = size_min(s->with->batch, total - done);
        if (!observe_may_continue(s->observer, err) || !run_batch(s, done, count, err))
            return false;
        done += count;
        observe_count(s->observer, "evaluating", done, total);
    }
    return true;
}

static bool score_split(scoring *s, scores *result, vit22_error *err)
{
    if (!run_split(s, err))
        return false;
    *result = tally_scores(s->tally);
    if (result->non_finite > 0)
        observe_warning(s->observer,
                        "the model's logits are not finite for %" PRId64 " of %" PRId64 " images, which count as wrong",
                        result->non_finite, result->count);
    return true;
}

bool evaluate(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
              evaluation *result, vit22_error *err)
{
    scoring s = {with, data, split, observer};
    *result = (evaluation){0};
    bool ok = scoring_open(&s, err) && match_classes(&s, result, err) && score_split(&s, &result->scores, err);
    scoring_close(&s);
    return ok;
}

bool evaluate_attention(const evaluator *with, const dataset *data, split_kind split, const vit22_observer *observer,
                        attention_monitor *monitor, vit22_error *err)
{
    scoring s = {with, data, split, observer, monitor};
    bool ok = scoring_open(&s, err) && run_split(&s, err);
    scoring_close(&s);
    return ok;
}
