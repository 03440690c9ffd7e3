/* Labelled images or clips on disk: IDX files, class folders, a manifest or tar shards. */
#ifndef VIT22_DATA_DATASET_H
#define VIT22_DATA_DATASET_H

#include "base/file.h"
#include "comm/comm.h"
#include "data/listing.h"
#include "media/image.h"

typedef enum { SPLIT_TRAIN, SPLIT_VALIDATION, SPLIT_TEST, SPLIT_COUNT } split_kind;

/* "train", "validation" or "test". */
const char *split_name(split_kind kind);
/* Also takes "val" and "valid", in any case. False for any other name. */
bool split_from_name(const char *name, split_kind *kind);
/* A bit for each split whose name is a word of this one, as in "pets-val-003.tar". */
unsigned splits_in_name(const char *name);

typedef struct {
    const char *path;           /* its file, the IDX file that holds it, or for show only "a.tar/dir/1.jpg" */
    const struct idx_file *idx; /* NULL for an image file */
    int64_t item;               /* its place in `idx`, its offset in `shard`, or see dataset_check_present */
    int64_t label;              /* an index into the data set's classes */
    uint64_t identity;          /* a hash of its name and size or, for IDX, of its pixels */
    uint64_t content;           /* see sample_content; 0 until a file has been through dataset_check */
    const float *vectors;       /* of a clip that has been through it: [frames, views, width] */
    const char *group;          /* from a manifest, in NFC, or NULL; equal groups are the same pointer */
    const char *shard;          /* the tar file that holds it, or NULL */
    int64_t size;               /* of its bytes there */
} data_sample;

/* Whether its path can be opened. */
static inline bool sample_is_file(const data_sample *sample)
{
    return !sample->idx && !sample->shard;
}

/* A clip is cut into `frames` equal stretches, and each view takes its own moment of each. */
typedef struct {
    int64_t frames, views;
    int64_t width; /* of a frame's vector */
} clip_shape;

static inline int64_t clip_floats(clip_shape shape)
{
    return shape.frames * shape.views * shape.width;
}

/* Copies one view of a clip's vectors, as [frames, width]. */
void clip_copy_view(clip_shape shape, const float *vectors, int64_t view, float *to);

typedef struct {
    vit22_error err;  /* its status is VIT22_OK for a good clip */
    int64_t distinct; /* frames, which are fewer than were sampled if some repeat */
    bool cached;
} clip_outcome;

/* What turns clips into their frames' vectors. */
typedef struct {
    clip_shape shape;
    int64_t most_bytes; /* of all the vectors that the data set holds */
    /* Fills vectors [count, clip_floats] and outcomes [count]. The samples' content is known. */
    bool (*embed)(void *context, const data_sample *samples, int64_t count, float *vectors, clip_outcome *outcomes,
                  vit22_error *err);
    void (*close)(void *context);
    void *context;
} clip_embedder;

typedef struct {
    data_sample *samples;
    int64_t count; /* 0 if there is no such split */
} data_split;

typedef enum { LAYOUT_FOLDERS, LAYOUT_IDX, LAYOUT_MANIFEST, LAYOUT_SHARDS } data_layout;

/* Only the functions below change it; threads may then share it. */
typedef struct {
    char *path;
    media_kind kind;
    clip_embedder clips; /* for videos */
    text_list classes;   /* of all splits together, in NFC and natural order */
    data_split splits[SPLIT_COUNT];
    bool unsplit;                    /* it came in one piece, which is splits[SPLIT_TRAIN] */
    int64_t width, height, channels; /* of every image, for IDX; all 0 for image files */
    int64_t skipped;                 /* damaged files that dataset_check has dropped */
    data_layout layout;
    bool keeps_missing;       /* see dataset_open_for_survey */
    int64_t left_out;         /* files, rows or members that are no sample, such as an image without a label */
    text_list remarks;        /* on those and other oddities, for dataset_warn_of_layout */
    struct data_store *store; /* what the samples point into */
} dataset;

/* Fails as dataset_open would if the path is of no kind that it takes, at once: ask before loading a model. */
bool dataset_check_path(const char *path, vit22_error *err);
/* Lists the samples, and decodes no image file. At least one split has samples. */
dataset *dataset_open(const char *path, vit22_error *err);
/* The same for the videos in class folders or a manifest. It takes over the embedder, with which dataset_check embeds
 * them; with a zeroed one, that only tries a frame of each. */
dataset *dataset_open_clips(const char *path, clip_embedder embedder, vit22_error *err);
/* For a survey, which wants to name them all, a manifest's missing files are samples too. */
dataset *dataset_open_for_survey(const char *path, media_kind kind, vit22_error *err);
/* Fails for those, with the line and the likely cause. */
bool dataset_check_present(const dataset *data, const data_sample *sample, vit22_error *err);
/* Closes the embedder early, once no more splits will be checked. */
void dataset_end_checks(dataset *data);
void dataset_close(dataset *data);

/* "image" or "clip". */
const char *dataset_noun(const dataset *data);

typedef struct {
    int threads;
    bool strict;
    const vit22_observer *observer;
    const comm *ranks; /* among which the files are divided; NULL is this process alone */
} check_options;

/* Tries every file of a split, which may be absent. A damaged one is named in a warning, counted and dropped, or
 * fatal if `strict`; any other failure is always fatal, and so is a split left empty. Call it before those below.
 * Several ranks must have listed the same split. All end with the same samples and warnings, or fail as agree.h says.
 */
bool dataset_check(dataset *data, split_kind kind, check_options options, vit22_error *err);

/* In its training split. */
bool dataset_has_groups(const dataset *data);
/* Moves that share of each class from the training split to the validation split, and at least one sample in all.
 * Groups and copies move whole. A data set that has a validation split already, or nothing to spare, is
 * VIT22_ERROR_USAGE. */
bool dataset_hold_out(dataset *data, double fraction, uint64_t seed, vit22_error *err);

/* Finds each class among a model's `names`, as equal under NFC: indices[class] is the first match, or -1. */
bool dataset_match_classes(const dataset *data, const text_list *names, int64_t *indices, vit22_error *err);

/* Reads or decodes a sample, or the middle of a clip, from any number of threads at once. */
bool dataset_image(const dataset *data, const data_sample *sample, image *img, vit22_error *err);

/* The bytes of an image file, or of a member of a shard; not for IDX. Every error names it. */
bool sample_read(const data_sample *sample, file_content *content, vit22_error *err);
/* A hash of the file's bytes or, for IDX, of the pixels. It reads a file whose hash is not yet known. */
bool sample_content(const data_sample *sample, uint64_t *hash, vit22_error *err);

/* What identifies a split wherever its folder is moved. */
typedef struct {
    int64_t count, classes;
    uint64_t class_hash;  /* of the class names */
    uint64_t sample_hash; /* of each sample's label and identity */
} data_fingerprint;

data_fingerprint dataset_fingerprint(const dataset *data, split_kind kind);
bool fingerprint_equal(data_fingerprint a, data_fingerprint b);
/* Fails with VIT22_ERROR_CONFLICT, and a message that names the change, unless the two are equal. */
bool fingerprint_check(data_fingerprint before, data_fingerprint now, vit22_error *err);

/* A fingerprint as one word, for checkpoints and models to keep. */
typedef struct {
    char text[80];
} fingerprint_text;

fingerprint_text fingerprint_to_text(data_fingerprint print);
bool fingerprint_from_text(const char *text, data_fingerprint *print);

#endif
