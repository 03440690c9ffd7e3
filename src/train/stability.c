#include "train/stability.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/observer.h"

#define SUGGESTED_CLIP 100.0
#define LOWER_RATE "a lower --lr"

static const char *const verdict_names[] = {"healthy", "logit-growth", "entropy-collapse", "non-finite"};

static const struct {
    const char *name;
    verdict_kind verdict;
} symptoms[SYMPTOM_COUNT] = {
    [SYMPTOM_LOGITS] = {"logit-growth", VERDICT_LOGIT_GROWTH},
    [SYMPTOM_ENTROPY] = {"entropy-collapse", VERDICT_ENTROPY_COLLAPSE},
    [SYMPTOM_POOL_LOGITS] = {"pool-logit-growth", VERDICT_LOGIT_GROWTH},
    [SYMPTOM_NON_FINITE] = {"non-finite", VERDICT_NON_FINITE},
};

const char *verdict_name(verdict_kind verdict)
{
    return verdict_names[verdict];
}

bool verdict_from_name(const char *name, verdict_kind *verdict)
{
    for (size_t i = 0; i < COUNT_OF(verdict_names); i++)
        if (strcmp(name, verdict_names[i]) == 0) {
            *verdict = (verdict_kind)i;
            return true;
        }
    return false;
}

const char *symptom_name(symptom kind)
{
    return symptoms[kind].name;
}

/* ---- Looking ---- */

void stability_set_baseline(stability_watch *watch, const attention_monitor *first_step)
{
    watch->logit_limit = LOGIT_LIMIT;
    for (int64_t layer = 0; layer < first_step->layers; layer++) {
        double logit = monitor_layer(first_step, layer).logit_max;
        if (isfinite(logit))
            watch->logit_limit = fmax(watch->logit_limit, ceil(BASELINE_GROWTH * logit));
    }
}

double stability_logit_limit(double own)
{
    return fmax(own, LOGIT_LIMIT);
}

/* Of the layers that show a symptom in its first step, the worst is the one that went first. */
static void keep_first(sighting *first, sighting now, bool worse)
{
    if (first->step == 0 || (first->step == now.step && worse))
        *first = now;
}

static void keep_last(sighting *last, sighting now, bool worse)
{
    if (last->step < now.step || worse)
        *last = now;
}

static void keep_extremes(stability_watch *watch, sighting logit, sighting entropy)
{
    if (watch->largest_logit.step == 0 || logit.logit > watch->largest_logit.logit)
        watch->largest_logit = logit;
    if (watch->lowest_entropy.step == 0 || entropy.entropy < watch->lowest_entropy.entropy)
        watch->lowest_entropy = entropy;
}

void stability_look(stability_watch *watch, layer_reading reading)
{
    sighting logit = {reading.step, reading.layer, reading.logit_head, reading.logit, reading.entropy};
    sighting entropy = {reading.step, reading.layer, reading.entropy_head, reading.logit, reading.entropy};
    bool pool = reading.layer < 0;
    if (!isfinite(reading.logit) || (!pool && !isfinite(reading.entropy))) {
        keep_first(&watch->first[SYMPTOM_NON_FINITE], logit, false);
        return;
    }
    sighting *grown = &watch->first[pool ? SYMPTOM_POOL_LOGITS : SYMPTOM_LOGITS];
    if (reading.logit >= stability_logit_limit(watch->logit_limit))
        keep_first(grown, logit, reading.logit > grown->logit);
    if (pool)
        return;
    sighting *collapsed = &watch->first[SYMPTOM_ENTROPY];
    if (reading.entropy < ENTROPY_LIMIT && reading.tokens != 1)
        keep_first(collapsed, entropy, reading.entropy < collapsed->entropy);
    keep_extremes(watch, logit, entropy);
    keep_last(&watch->final_logit, logit, reading.logit > watch->final_logit.logit);
    keep_last(&watch->final_entropy, entropy, reading.entropy < watch->final_entropy.entropy);
}

static bool is_worse_logit(double logit, double than)
{
    return logit > than || (isnan(logit) && !isnan(than));
}

layer_reading stability_reading(int64_t step, const attention_monitor *monitor, const architecture *arch, int64_t layer)
{
    head_record all = monitor_layer(monitor, layer);
    layer_reading reading = {step, layer < arch->depth ? layer : -1, arch_tokens(arch), all.logit_max, all.entropy};
    for (int64_t h = 1; h < monitor->heads; h++) {
        head_record head = monitor_head(monitor, layer, h);
        if (is_worse_logit(head.logit_max, monitor_head(monitor, layer, reading.logit_head).logit_max))
            reading.logit_head = h;
        if (head.entropy < monitor_head(monitor, layer, reading.entropy_head).entropy)
            reading.entropy_head = h;
    }
    return reading;
}

void stability_look_at_monitor(stability_watch *watch, int64_t step, const attention_monitor *monitor,
                               const architecture *arch)
{
    for (int64_t layer = 0; layer < monitor->layers; layer++)
        stability_look(watch, stability_reading(step, monitor, arch, layer));
}

void stability_note_non_finite(stability_watch *watch, int64_t step)
{
    keep_first(&watch->first[SYMPTOM_NON_FINITE], (sighting){step, -1, -1, NAN, NAN}, false);
}

void stability_adopt(stability_watch *watch, const sighting first[SYMPTOM_COUNT])
{
    for (int kind = 0; kind < SYMPTOM_COUNT; kind++) {
        sighting seen = first[kind];
        if (seen.step == 0 || (watch->first[kind].step > 0 && watch->first[kind].step < seen.step))
            continue;
        watch->first[kind] = seen;
        if (seen.layer >= 0 && isfinite(seen.logit) && isfinite(seen.entropy))
            keep_extremes(watch, seen, seen);
    }
}

/* ---- What it comes to ---- */

verdict_kind stability_verdict(const stability_watch *watch)
{
    verdict_kind worst = VERDICT_HEALTHY;
    for (int kind = 0; kind < SYMPTOM_COUNT; kind++)
        if (watch->first[kind].step > 0 && symptoms[kind].verdict > worst)
            worst = symptoms[kind].verdict;
    return worst;
}

symptom stability_first_symptom(const stability_watch *watch)
{
    symptom first = SYMPTOM_COUNT;
    for (symptom kind = 0; kind < SYMPTOM_COUNT; kind++)
        if (watch->first[kind].step > 0 &&
            (first == SYMPTOM_COUNT || watch->first[kind].step < watch->first[first].step))
            first = kind;
    return first;
}

int64_t stability_first_step(const stability_watch *watch)
{
    symptom first = stability_first_symptom(watch);
    return first == SYMPTOM_COUNT ? 0 : watch->first[first].step;
}

/* A step runs on the weights of the checkpoint before it, and if those give no finite result, nothing can cure them. */
int64_t stability_replay_limit(const stability_watch *watch)
{
    return stability_first_step(watch) - (stability_first_symptom(watch) == SYMPTOM_NON_FINITE);
}

remedies remedies_of(const architecture *arch, const recipe *r)
{
    return (remedies){arch->qk_norm, r->qk_clip > 0, arch->soft_cap > 0};
}

const char *stability_cure(const stability_watch *watch, remedies on)
{
    if (stability_verdict(watch) == VERDICT_HEALTHY)
        return NULL;
    symptom first = stability_first_symptom(watch);
    if (first != SYMPTOM_LOGITS && first != SYMPTOM_ENTROPY) /* the remedies act on the blocks alone */
        return LOWER_RATE;
    if (watch->logit_limit > 0) /* and would undo what a trained model has learnt */
        return LOWER_RATE;
    if (!on.qk_norm)
        return "--qk-norm on";
    /* Entropy can collapse at logits that a clip would never touch. */
    return !on.qk_clip && watch->largest_logit.logit > SUGGESTED_CLIP ? "--qk-clip 100" : LOWER_RATE;
}

static short_text place_of(sighting seen)
{
    short_text place;
    if (seen.layer < 0)
        (void)snprintf(place.text, sizeof place.text, "the pool, head %d", (int)seen.head);
    else
        (void)snprintf(place.text, sizeof place.text, "layer %d, head %d", (int)seen.layer, (int)seen.head);
    return place;
}

static void warn_of(symptom kind, sighting seen, const char *cure, bool capped, const vit22_observer *observer)
{
    const char *raw = capped ? " (raw products, before the soft cap)" : "";
    short_text place = place_of(seen), logit = text_of_rounded(seen.logit, 4);
    if (kind == SYMPTOM_ENTROPY)
        observe_warning(observer,
                        "step %" PRId64 ": entropy collapse in %s: the layer's attention entropy is down to %s nats, "
                        "at logits of %s%s; try %s",
                        seen.step, place.text, text_of_rounded(seen.entropy, 3).text, logit.text, raw, cure);
    else if (kind == SYMPTOM_LOGITS)
        observe_warning(observer, "step %" PRId64 ": logit growth in %s: attention logits have reached %s%s; try %s",
                        seen.step, place.text, logit.text, raw, cure);
    else if (kind == SYMPTOM_POOL_LOGITS)
        observe_warning(observer,
                        "step %" PRId64 ": logit growth in %s: attention logits have reached %s; try " LOWER_RATE,
                        seen.step, place.text, logit.text);
    else
        observe_warning(observer, "step %" PRId64 ": attention in %s is not finite; try %s", seen.step, place.text,
                        cure);
}

bool stability_warn(const stability_watch *watch, int64_t step, const char *skipped_for, remedies on,
                    const vit22_observer *observer)
{
    bool warned = false;
    for (symptom kind = 0; kind < SYMPTOM_COUNT; kind++) {
        if (watch->first[kind].step != step)
            continue;
        warned = true;
        if (kind == SYMPTOM_NON_FINITE && skipped_for)
            observe_warning(observer,
                            "step %" PRId64 " was not applied: values stopped being finite in %s; try %s. Any more "
                            "such steps are only logged",
                            step, skipped_for, stability_cure(watch, on));
        else
            warn_of(kind, watch->first[kind], stability_cure(watch, on), on.soft_cap, observer);
    }
    return warned;
}
