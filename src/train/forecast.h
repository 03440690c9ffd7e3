/* What a step on a mesh should cost, by arithmetic alone. */
#ifndef VIT22_TRAIN_FORECAST_H
#define VIT22_TRAIN_FORECAST_H

#include "train/recipe.h"

/* The bytes that each rank sends in a step, and receives. `r` has its micro-batch and recomputation settled. */
double forecast_bytes_moved(const architecture *arch, const recipe *r);

typedef struct {
    double seconds, mfu;
} step_forecast;

/* For ranks that each have that peak in FLOP/s, and can send so many bytes a second while they receive as many. */
step_forecast forecast_step(const architecture *arch, const recipe *r, double peak, double link_speed);

#endif
