/* The plots on a sweep's page. */
#ifndef VIT22_TRAIN_SWEEP_PLOTS_H
#define VIT22_TRAIN_SWEEP_PLOTS_H

#include "train/sweep_results.h"

/* Final figures against the rate, which is the axis `lr`, with a line for each combination of the other options. */
bool sweep_plot_rates(text_buffer *page, const sweep_results *results, int lr, vit22_error *err);
/* Every run's loss, logit and entropy against the step, under headings of their own. */
bool sweep_plot_curves(text_buffer *page, const sweep_results *results, vit22_error *err);

#endif
