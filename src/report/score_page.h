/* The page that `eval --report` writes. It only draws what it is given. */
#ifndef VIT22_REPORT_SCORE_PAGE_H
#define VIT22_REPORT_SCORE_PAGE_H

#include "eval/confusion.h"
#include "eval/findings.h"

typedef struct {
    const char *model, *data, *split;
    const text_list *names; /* of the model's classes */
    double temperature;
    const char *binning; /* "width" or "mass" */
    const char *seen;    /* a warning that the images fitted the model, or NULL */
    int64_t damaged;     /* images that were skipped */
    const evaluation *summary;
    const confusion_table *confusions;
    const findings *found;
} score_page;

/* Saves atomically, over anything at `path`. */
bool score_page_save(const score_page *scored, const char *path, vit22_error *err);

/* ---- Its parts ---- */

/* The reliability diagram, its counts, and accuracy against coverage. */
bool score_plots_draw(text_buffer *page, const score_page *scored, vit22_error *err);
/* The confusion matrix, beside the most common confusions. */
void score_confusions_draw(text_buffer *page, const score_page *scored);

#endif
