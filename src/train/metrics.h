/* metrics.jsonl: one JSON object on a line for each logged step. */
#ifndef VIT22_TRAIN_METRICS_H
#define VIT22_TRAIN_METRICS_H

#include "base/file.h"
#include "format/json.h"
#include "train/stability.h"
#include "train/trainer.h"

typedef struct {
    int64_t step;
    const step_report *report;
    const architecture *arch;
    const stability_watch *watch;
    /* These cover the steps since the last line. */
    const attention_monitor *attention;
    double images_per_s, mfu;
} step_metrics;

json_t *metrics_line(const step_metrics *metrics, vit22_error *err);

/* Opens the log, cut to its first `keep` bytes. One that has become shorter keeps its whole lines, with a warning. */
file_log *metrics_open(const char *path, int64_t keep, const vit22_observer *observer, vit22_error *err);
bool metrics_append(file_log *log, const json_t *line, vit22_error *err);

#endif
