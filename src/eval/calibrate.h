/* Fitting a loaded model's temperature on one split of a data set. */
#ifndef VIT22_EVAL_CALIBRATE_H
#define VIT22_EVAL_CALIBRATE_H

#include "eval/predictor.h"
#include "eval/temperature.h"

typedef struct {
    const model *model;
    const evaluator *with; /* of a predictor for that model */
    const dataset *data;
    split_kind split;   /* checked; images of a class that the model lacks are left out */
    int64_t max_memory; /* for the model, the predictor and what is kept of each image; 0 is the machine's */
    const vit22_observer *observer;
} calibration_job;

/* Runs the model once. `card`, the caller's own copy of the model's, gets the temperature and remembers the images.
 * It warns as temperature_warn does, and of images that trained the model. */
bool calibrate(const calibration_job *job, model_card *card, temperature_fit *fit, vit22_error *err);

#endif
