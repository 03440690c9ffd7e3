/* A sweep's folder: its own three files, and a run folder for each run. */
#ifndef VIT22_TRAIN_SWEEP_FOLDER_H
#define VIT22_TRAIN_SWEEP_FOLDER_H

#include "base/path.h"
#include "train/grid.h"

/* In the order in which --force removes them. The last, sweep.json, says what the sweep is. */
typedef enum { SWEEP_TABLE, SWEEP_PAGE, SWEEP_TERMS, SWEEP_FILE_COUNT } sweep_file;

/* Starts as {0}. */
typedef struct {
    const char *path; /* borrowed */
    char *files[SWEEP_FILE_COUNT];
    folder_lock *lock; /* NULL while the folder does not exist */
} sweep_folder;

/* Locks the folder if it exists, and changes nothing. Close it even if this fails. */
bool sweep_folder_open(sweep_folder *folder, const char *path, vit22_error *err);
void sweep_folder_close(sweep_folder *folder);

/* Each fails with VIT22_ERROR_CONFLICT: if one of the three files is there, and if `path` belongs to one of the runs.
 */
bool sweep_folder_check_vacant(const sweep_folder *folder, vit22_error *err);
bool sweep_folder_check_spares(const sweep_folder *folder, const char *path, vit22_error *err);
/* Makes it ready for writing. With `clear`, an earlier sweep's files and those of its runs go; no others ever do. */
bool sweep_folder_claim(sweep_folder *folder, bool clear, vit22_error *err);

bool sweep_terms_save(const sweep_folder *folder, const options *base, const grid *g, vit22_error *err);
/* Gives `base` the saved options where it has none. A changed option, or a grid that does not hold the saved one, is
 * VIT22_ERROR_CONFLICT. */
bool sweep_terms_resume(const sweep_folder *folder, options *base, const grid *g, vit22_error *err);

#endif
