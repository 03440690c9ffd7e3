/* metrics.jsonl as plain arrays, read a line at a time. */
#ifndef VIT22_TRAIN_LOG_READ_H
#define VIT22_TRAIN_LOG_READ_H

#include "format/text_lines.h"
#include "train/stability.h"

/* Starts as {0}. The arrays have a row for each line, and may move when more are read. A null or absent value is NaN.
 */
typedef struct {
    int64_t lines;
    int64_t layers;     /* the blocks */
    int64_t heads;      /* 0 in a log that has no figures by head */
    int64_t tokens;     /* 0 in a log that does not say */
    double logit_limit; /* likewise: see stability_watch */

    double *steps;                                                 /* [lines], whole and rising */
    double *loss, *lr, *grad_norm, *images_per_s, *mfu, *accuracy; /* [lines] */
    double *pool_logit;                                            /* [lines] */
    double *non_finite;                                            /* [lines]: 1 where values were not finite, else 0 */
    double *layer_logit, *layer_entropy, *qk_grad_norm;            /* [lines, layers] */
    double *layer_grad_norm;                                       /* [lines, layers + 2]: stem, blocks, pool */
    double *head_logit, *head_entropy;                             /* [lines, layers, heads] */

    sighting warnings[SYMPTOM_COUNT]; /* that the run gave as it went */
    int64_t cut_line;                 /* the number of a last line that is cut off and was left unread, or 0 */

    line_cursor cursor;
    size_t capacity; /* of the arrays, in lines */
} run_log;

/* Adds the lines that were appended since the last call, at a cost that follows their size; there need be none. A file
 * that has shrunk is read afresh. After a failure the log holds the lines before the bad one. */
bool log_read_more(run_log *log, const char *path, vit22_error *err);
/* The same for a log that is needed whole: one with no lines is an error, and a cut-off last line gets a warning. */
bool log_read(run_log *log, const char *path, const vit22_observer *observer, vit22_error *err);
/* Leaves it as {0}. */
void log_free(run_log *log);

#endif
