/* results.csv: a row for each run of a sweep, quoted as RFC 4180 has it. */
#ifndef VIT22_TRAIN_SWEEP_CSV_H
#define VIT22_TRAIN_SWEEP_CSV_H

#include "train/sweep_results.h"

bool sweep_csv_save(const char *path, const sweep_results *results, vit22_error *err);

#endif
