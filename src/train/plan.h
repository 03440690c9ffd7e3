/* All that is read, checked and decided before a run writes anything. Cheap checks come before costly ones. */
#ifndef VIT22_TRAIN_PLAN_H
#define VIT22_TRAIN_PLAN_H

#include "train/checkpoint.h"
#include "train/folder.h"
#include "train/run.h"

typedef enum {
    START_FRESH,
    START_MODEL,   /* -m */
    START_BRANCH,  /* --from, at a checkpoint; a replay from step 0 is one of the above */
    START_RESUME,  /* --resume, at one of the folder's own checkpoints */
    START_FINISHED /* --resume, of a run that has finished or diverged */
} start_kind;

typedef struct {
    run_identity identity; /* with every option resolved */
    run_folder folder;
    const comm *world; /* NULL for a process on its own */

    start_kind start;
    run_identity earlier;   /* for the last three kinds */
    model_file *model;      /* START_MODEL; or a finished run's, to embed clips with */
    checkpoint *checkpoint; /* START_BRANCH and START_RESUME */
    run_result finished;    /* START_FINISHED, for which the card and the labels stay empty */
    bool restarts_other;    /* --from has led to step 0 of the run in `earlier` */
    int64_t promised_steps; /* by the run.json of a run that --resume starts again; else 0 */

    dataset *data;
    bool borrows_data;
    split_kind held_out; /* the split to score, which may have no samples */
    model_card card;     /* of the model to be written */
    int64_t *labels;     /* the model's index for each of the data's classes */
    bool keeps_classifier;
    bool adds_temporal; /* the model is only the encoder, under a transformer that starts afresh */
} run_plan;

run_plan *plan_make(run_request request, vit22_error *err);
void plan_free(run_plan *plan);
/* What holds a video model's encoder; NULL for an image model. */
const model_file *plan_encoder(const run_plan *plan);

#endif
