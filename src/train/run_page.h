/* report.html: a run's plots and verdict, drawn from its log and kept current while it trains. */
#ifndef VIT22_TRAIN_RUN_PAGE_H
#define VIT22_TRAIN_RUN_PAGE_H

#include "train/log_read.h"
#include "train/options.h"

/* Starts as {0}, with the first group set. Those are borrowed. */
typedef struct {
    const char *path, *log_path;
    const char *folder;           /* the run's, as the page's title */
    const options *options;       /* resolved, with `shape` the whole architecture */
    const stability_watch *watch; /* the run's own, as it changes */
    const char *split;            /* "validation" or "test", whichever is scored; NULL if nothing is held out */

    run_log log;
    vit22_error damage;   /* why the log could be read no further, if it could not */
    double due_at;        /* by machine_seconds */
    verdict_kind verdict; /* on the page now */
} run_page;

/* Call it before the first step and after each logged one. It writes the page when that is due or the verdict has
 * changed, and otherwise costs a look at the clock. */
bool run_page_refresh(run_page *page, vit22_error *err);
/* The last write, after which the page no longer reloads itself. `stop` is why the run ended early, or NULL. */
bool run_page_finish(run_page *page, const vit22_error *stop, vit22_error *err);
void run_page_close(run_page *page);

#endif
