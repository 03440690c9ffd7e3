/* What a run writes as it goes: lines of its log, with held-out scores, and the page that plots them. */
#ifndef VIT22_TRAIN_JOURNAL_H
#define VIT22_TRAIN_JOURNAL_H

#include "train/runner.h"

/* Finishes a line that an interrupt left unwritten, and starts the page. */
bool journal_start(runner *run, vit22_error *err);
/* Logs the step that was just taken, if it is due or `notable`. */
bool journal_step(runner *run, bool notable, vit22_error *err);
/* Scores the final weights, if anything is held out and they have no score yet. */
bool journal_final_score(runner *run, vit22_error *err);
/* Makes the last step's line say that the run diverged there, whether or not it had been logged. */
bool journal_divergence(runner *run, vit22_error *err);
/* The page's last write. `stop` is why the run ended early, or NULL. */
void journal_finish(runner *run, const vit22_error *stop);

#endif
