/* What a run holds while it trains, set up from its plan. */
#ifndef VIT22_TRAIN_RUNNER_H
#define VIT22_TRAIN_RUNNER_H

#include "base/file.h"
#include "data/loader.h"
#include "train/plan.h"
#include "train/run_page.h"

typedef struct {
    int64_t images;
    double seconds;
} pace;

pace pace_add(pace a, pace b);
/* NaN if there were no images. */
double pace_images_per_s(pace p);

typedef struct {
    json_t *content;
    int64_t step, offset;
} logged_line;

/* Starts as {0}, with the first two set. */
typedef struct {
    run_plan *plan;
    const vit22_observer *observer;

    backend *be;
    trainer *trainer;
    loader *loader;
    data_target *targets; /* for one micro-batch, in the data's numbering of classes */
    run_state state;
    step_report report; /* of the last step that this call took */

    file_log *log;         /* NULL on ranks that do not lead */
    logged_line last_line; /* that this call wrote */
    run_page page;
    bool page_failed; /* it is warned of once */

    char *checkpoint_path;  /* the newest that this run saved or started from, or NULL */
    bool saved;             /* it holds the present state */
    double saved_at;        /* by machine_seconds */
    int64_t non_finite_run; /* steps in a row, up to the last */

    double peak;            /* FLOP/s */
    pace total, since_line; /* of this call's steps */
} runner;

/* Allocates and loads everything, and only then writes in the folder. Close the runner even if this fails. */
bool runner_open(runner *run, vit22_error *err);
void runner_close(runner *run);

const options *runner_options(const runner *run);
/* Rank 0 writes all of the run's files but the other ranks' shards. */
bool runner_leads(const runner *run);
bool runner_at_end(const runner *run);
/* A period of 0 never comes round. */
bool runner_at_multiple(const runner *run, int64_t period);
double runner_mfu(const runner *run, pace p);

/* The next step's batch. */
batch_source runner_batch(runner *run);

#endif
