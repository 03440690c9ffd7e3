/* The kinds of data set behind dataset_open, and what their readers share. */
#ifndef VIT22_DATA_SOURCE_H
#define VIT22_DATA_SOURCE_H

#include "data/dataset.h"
#include "format/idx.h"

struct data_store {
    text_list paths, groups;
    text_list absences;           /* why a manifest's files are missing; such a sample's item counts these from 1 */
    size_t capacity[SPLIT_COUNT]; /* of each split's samples, while they are added */
    idx_file *images[SPLIT_COUNT];
    float *vectors[SPLIT_COUNT]; /* of the clips that were in each split when it was checked */
    int64_t vector_bytes;
};

/* Picks the reader by what is at the data set's path, and fails unless it finds samples. */
bool source_read(dataset *data, vit22_error *err);

/* ---- Readers. Each fills an empty data set, or leaves it empty if it finds nothing of its kind. ---- */

bool source_read_idx(dataset *data, vit22_error *err);
bool source_read_folders(dataset *data, vit22_error *err);
bool source_read_manifest(dataset *data, vit22_error *err);
/* `in_folder` says that they were found in the data set's folder, and not named. */
bool source_read_shards(dataset *data, const text_list *shards, bool in_folder, vit22_error *err);

/* Counts and remarks on what the reader of a folder passed over. */
bool source_note_strays(dataset *data, vit22_error *err);

/* ---- For readers ---- */

/* A copy that lives as long as the data set. */
const char *source_keep_path(dataset *data, const char *path, vit22_error *err);
uint64_t source_identity(const char *name, int64_t size);
bool source_add_sample(dataset *data, split_kind kind, data_sample sample, vit22_error *err);
void source_forget_samples(dataset *data);
/* Makes the classes from `names`, which are in NFC and may repeat. Labels index those before, and the classes after. */
bool source_number_classes(dataset *data, const text_list *names, vit22_error *err);

bool source_remark(dataset *data, vit22_error *err, const char *format, ...) PRINTF_LIKE(3);
/* Counts something that is no sample, and remarks on the first few. */
bool source_leave_out(dataset *data, vit22_error *err, const char *format, ...) PRINTF_LIKE(3);

#endif
