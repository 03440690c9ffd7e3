/* A run's folder: who may write in it, and which of its files are the run's. */
#ifndef VIT22_TRAIN_FOLDER_H
#define VIT22_TRAIN_FOLDER_H

#include "base/path.h"

#define RUN_METRICS_NAME "metrics.jsonl"
#define RUN_RESULT_NAME "result.json"
#define RUN_OPTIONS_NAME "run.json"

/* In the order in which --force removes them: the model marks a run as finished, so it goes first. */
typedef enum { RUN_MODEL, RUN_RESULT, RUN_METRICS, RUN_REPORT, RUN_OPTIONS, RUN_FILE_COUNT } run_file;

/* Starts as {0}. */
typedef struct {
    const char *path; /* borrowed */
    char *files[RUN_FILE_COUNT];
    char *checkpoint_folder;
    bool exists;
    folder_lock *lock; /* once it exists, if this process is the one that writes */
} run_folder;

/* Locks the folder if it exists and this process `leads` its job, and changes nothing. Close it even if this fails. */
bool run_folder_open(run_folder *folder, const char *path, bool leads, vit22_error *err);
void run_folder_close(run_folder *folder);

/* Each fails with VIT22_ERROR_CONFLICT: if the folder holds any file of a run, and if `path` is one of those. */
bool run_folder_check_vacant(const run_folder *folder, vit22_error *err);
bool run_folder_check_spares(const run_folder *folder, const char *path, vit22_error *err);

/* Makes it ready for writing. With `clear`, an earlier run's files go; no others ever do. */
bool run_folder_claim(run_folder *folder, bool clear, vit22_error *err);

#endif
