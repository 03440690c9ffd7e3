/* Where a run has got to: all that can affect a later step or log line, beside the weights and the optimiser. */
#ifndef VIT22_TRAIN_STATE_H
#define VIT22_TRAIN_STATE_H

#include "train/stability.h"

enum { RECENT_LOSSES = 50 };

/* Starts as {0}. */
typedef struct {
    int64_t step;                 /* the last one taken */
    double losses[RECENT_LOSSES]; /* step s is at (s - 1) % RECENT_LOSSES */
    double initial_loss;
    stability_watch watch;

    attention_monitor *monitor; /* since the last line */
    json_t *line;               /* the step's line of metrics, until it is in the log; else NULL */
    int64_t log_bytes;

    int64_t scored; /* held-out images that the present weights were scored on; 0 if they have not been */
    double accuracy;
} run_state;

/* Free the state even if one of these fails. */
bool state_start(run_state *state, const architecture *arch, vit22_error *err);
bool state_from_json(const json_t *object, const architecture *arch, run_state *state, vit22_error *err);
void state_free(run_state *state);

json_t *state_to_json(const run_state *state, vit22_error *err);

void state_add_step(run_state *state, double loss, const attention_monitor *attention);
/* The mean of the last RECENT_LOSSES steps; NaN if there were none. */
double state_recent_loss(const run_state *state);

#endif
