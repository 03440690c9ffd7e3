/* Small runs for the tests of training. */
#ifndef VIT22_TESTS_PRACTICE_H
#define VIT22_TESTS_PRACTICE_H

#include "support/test.h"
#include "train/run.h"

/* Sets "name=value name=value". */
void set_options(options *o, const char *settings);
options options_of(const char *settings);

/* IDX files of 3 classes at 8×8: 30 to train on, and 12 to test. */
const char *small_set(void);

/* Settings under which logits pass 1,000 within 30 steps or so, and entropy ends under 0.001. */
#define COLLAPSING "steps=60 patch=2 pool=avg qk-norm=off lr=1 warmup=60 schedule=constant weight-decay=0 smoothing=0.2"

typedef struct {
    const char *data;       /* by default, small_set */
    const char *stop_stage; /* cancels once this stage has reached `stop_at` */
    int64_t stop_at;
    bool stopping;
    char warnings[8192], notes[8192];
    run_result result;
} attempt;

/* Trains a two-block model of width 16 on batches of 8, logging every step, but for what `settings` says. With "model",
 * "from" or "config" among them, they are all the options there are. `a` may be NULL. */
bool train_in(const char *folder, attempt *a, const char *settings, ...) __attribute__((format(printf, 3, 4)));
/* The same, but it must be cancelled after `step`. */
void train_until(const char *folder, int64_t step, const char *settings);

const char *checkpoint_in(const char *folder, int step);
size_t checkpoint_count(const char *folder);
/* The first value of one of a run's final tensors. */
float first_weight(const char *folder, const char *name);
bool same_model(const char *folder, const char *other);
/* A list of the lines of metrics.jsonl. The caller frees it. */
json_t *read_log(const char *folder);
/* The models must have the same bytes, and the logs the same lines but for their speeds. */
void assert_same_run(const char *folder, const char *other);
void flip_last_byte(const char *path);

#endif
