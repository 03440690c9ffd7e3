/* A sweep's report.html: tables of its results, and the plots of sweep_plots.h. */
#ifndef VIT22_TRAIN_SWEEP_PAGE_H
#define VIT22_TRAIN_SWEEP_PAGE_H

#include "train/sweep_results.h"

/* While the sweep is `running`, the page reloads itself. */
bool sweep_page_save(const char *path, const sweep_results *results, const options *base, const char *data_path,
                     bool running, vit22_error *err);

#endif
