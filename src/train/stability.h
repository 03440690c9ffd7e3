/* The rules by which attention counts as diverging. A live run, its log and a finished model are all judged by them. */
#ifndef VIT22_TRAIN_STABILITY_H
#define VIT22_TRAIN_STABILITY_H

#include "format/json.h"
#include "model/monitor.h"
#include "train/recipe.h"

#define LOGIT_LIMIT 1000.0   /* absolute, before any cap: damage starts near here, and runs past 1e4 diverge */
#define BASELINE_GROWTH 10.0 /* how far a trained model's logits may grow, where that is past the limit */
#define ENTROPY_LIMIT 0.1    /* nats, as a layer's mean */

/* From best to worst. The worst that applies is the verdict. */
typedef enum { VERDICT_HEALTHY, VERDICT_LOGIT_GROWTH, VERDICT_ENTROPY_COLLAPSE, VERDICT_NON_FINITE } verdict_kind;

/* "healthy", "logit-growth", "entropy-collapse" or "non-finite". */
const char *verdict_name(verdict_kind verdict);
bool verdict_from_name(const char *name, verdict_kind *verdict);

/* The pool has a symptom of its own, because no remedy for the blocks reaches it. */
typedef enum { SYMPTOM_LOGITS, SYMPTOM_ENTROPY, SYMPTOM_POOL_LOGITS, SYMPTOM_NON_FINITE, SYMPTOM_COUNT } symptom;

/* When and where something was seen. {0} is nothing. */
typedef struct {
    int64_t step;          /* from 1 */
    int64_t layer;         /* a block, from 0; -1 for the pool or anywhere else */
    int64_t head;          /* from 0; -1 if it is not known */
    double logit, entropy; /* that layer's largest logit and mean entropy then */
} sighting;

/* Plain data, which starts as {0}. */
typedef struct {
    double logit_limit; /* 0 unless the run started from a trained model: see stability_set_baseline */
    sighting first[SYMPTOM_COUNT];
    /* Over the blocks, and of finite values only: in all steps, and in the last that had any. */
    sighting largest_logit, lowest_entropy;
    sighting final_logit, final_entropy;
} stability_watch;

/* ---- Looking. Steps must come in order. ---- */

typedef struct {
    int64_t step;
    int64_t layer;  /* -1 for the pool */
    int64_t tokens; /* with one, entropy is always 0 and says nothing */
    double logit, entropy;
    int64_t logit_head, entropy_head; /* those with the largest logit and the lowest entropy, or -1 */
} layer_reading;

/* Some sound pretrained models have large logits, so they are judged by their growth from the first step's. */
void stability_set_baseline(stability_watch *watch, const attention_monitor *first_step);
/* The limit in force, given a watch's or a log's `logit_limit`. */
double stability_logit_limit(double own);

/* `layer` is the monitor's, in which the pool follows the blocks. */
layer_reading stability_reading(int64_t step, const attention_monitor *monitor, const architecture *arch,
                                int64_t layer);
void stability_look(stability_watch *watch, layer_reading reading);
void stability_look_at_monitor(stability_watch *watch, int64_t step, const attention_monitor *monitor,
                               const architecture *arch);
/* A loss, a gradient or a weight was not finite. */
void stability_note_non_finite(stability_watch *watch, int64_t step);
/* Takes on symptoms that were seen elsewhere, where they came no later than the watch's own. */
void stability_adopt(stability_watch *watch, const sighting first[SYMPTOM_COUNT]);

/* ---- What it comes to ---- */

verdict_kind stability_verdict(const stability_watch *watch);
/* The symptom that came first; SYMPTOM_COUNT if there is none. */
symptom stability_first_symptom(const stability_watch *watch);
/* Its step, or 0. */
int64_t stability_first_step(const stability_watch *watch);
/* A replay starts at a checkpoint from before this step. It is 0 if all is well. */
int64_t stability_replay_limit(const stability_watch *watch);

/* Which remedies are on. */
typedef struct {
    bool qk_norm, qk_clip, soft_cap;
} remedies;

remedies remedies_of(const architecture *arch, const recipe *r);

/* Static: "--qk-norm on", "--qk-clip 100" or "a lower --lr"; NULL if all is well. */
const char *stability_cure(const stability_watch *watch, remedies on);
/* Warns of each symptom that began at `step`, and says whether any did. `skipped_for` is NULL, or for a step that was
 * not applied, where its values stopped being finite. */
bool stability_warn(const stability_watch *watch, int64_t step, const char *skipped_for, remedies on,
                    const vit22_observer *observer);

/* ---- As JSON ---- */

/* "logit-growth", "entropy-collapse", "pool-logit-growth" or "non-finite". */
const char *symptom_name(symptom kind);
/* Puts the symptoms that began at `step`, if any did, under the key "warnings" of a line of the log. */
bool stability_put_warnings(json_t *line, const stability_watch *watch, int64_t step, vit22_error *err);
/* Fills those of `first` that are empty from such a line. */
bool stability_read_warnings(const json_t *line, sighting first[SYMPTOM_COUNT], vit22_error *err);

json_t *stability_to_json(const stability_watch *watch, vit22_error *err);
bool stability_from_json(const json_t *list, stability_watch *watch, vit22_error *err);

#endif
