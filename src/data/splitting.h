/* Splitting a data set anew, into a manifest. */
#ifndef VIT22_DATA_SPLITTING_H
#define VIT22_DATA_SPLITTING_H

#include "data/deal.h"
#include "data/survey.h"

typedef struct {
    survey_options survey;
    deal_options shares; /* its classes are the data set's */
    bool strict;
} splitting_options;

typedef struct {
    int64_t counts[SPLIT_COUNT];
    int64_t skipped, copies, groups;
} splitting_result;

/* Deals every readable file, whatever split it is in, and saves their paths, from the manifest's folder, with their
 * labels, splits and groups. Damaged files are treated as dataset_check treats them. */
bool splitting_save(const dataset *data, const char *path, splitting_options options, splitting_result *result,
                    vit22_error *err);

#endif
