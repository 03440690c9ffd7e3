/* The plots of a run's page. */
#ifndef VIT22_TRAIN_RUN_PLOTS_H
#define VIT22_TRAIN_RUN_PLOTS_H

#include "train/run_page.h"

/* Appends them to `html`, from the log as the page has read it. */
bool run_plots_draw(text_buffer *html, const run_page *page, vit22_error *err);

#endif
