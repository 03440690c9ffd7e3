/* The product's one table of options, which serves flags, help, configuration files and run.json. */
#ifndef VIT22_TRAIN_OPTIONS_H
#define VIT22_TRAIN_OPTIONS_H

#include "comm/comm.h"
#include "format/json.h"
#include "import/import.h"
#include "train/recipe.h"

/* Bits, to say which commands take an option. */
typedef enum {
    IN_TRAIN = 1,
    IN_EVAL = 2,
    IN_PREDICT = 4,
    IN_INFO = 8,
    IN_BENCH = 16,
    IN_SWEEP = 32, /* which also takes all that train does, but for a mesh */
    IN_DIAGNOSE = 64,
    IN_PROBE = 128,
    IN_CALIBRATE = 256,
    IN_EMBED = 512,
    IN_CONVERT = 1024,
    IN_CHECK = 2048,
    IN_SPLIT = 4096
} option_use;

/* What to work on, and how to use the machine. Texts are empty, and numbers 0, where they are left to the command. */
typedef struct {
    char arch[FIELD_TEXT_SIZE], model[FIELD_TEXT_SIZE];
    char split[FIELD_TEXT_SIZE];
    bool strict, infer, profile, agreement;
    int64_t val_seed; /* or AUTOMATIC: see options_val_seed */
    int64_t seeds;
    int64_t frames, views; /* the first may be AUTOMATIC: see options_frames */

    int fit, features, dtype, binning; /* each is the place of its name among the option's choices */
    int precision;                     /* see options_precision */
    int64_t shots, bins;
    double l2, min_confidence;
    bool balance;
    char report[FIELD_TEXT_SIZE], cache_dir[FIELD_TEXT_SIZE];

    bool similar;
    char group[FIELD_TEXT_SIZE];
    double test_fraction;

    bool force, resume;
    char from[FIELD_TEXT_SIZE];
    int64_t log_every, eval_every;
    char checkpoint_every[FIELD_TEXT_SIZE]; /* see options_checkpoint_interval */
    int64_t keep_checkpoints;

    char config[FIELD_TEXT_SIZE];
    int64_t threads, max_memory;
    char mesh[FIELD_TEXT_SIZE];
    int64_t link_speed;
    double rank_flops;
} job_options;

enum { OPTION_LIMIT = 96 };

typedef enum { SOURCE_DEFAULT, SOURCE_CONFIG, SOURCE_SET } option_source;

/* Owns nothing, so it can be copied. */
typedef struct {
    architecture shape; /* only the members that were given mean anything: see options_architecture */
    recipe recipe;
    job_options job;
    option_source sources[OPTION_LIMIT];
} options;

void options_init(options *o);

/* ---- The table. Its strings are static. ---- */

typedef struct {
    const field *field;       /* name, type, choices and help */
    const char *value_name;   /* "N", "FILE"; NULL for choices, switches and bare flags */
    const char *default_text; /* "128", "the preset's"; NULL if there is none */
    const char *group;        /* a heading; a group's options are neighbours */
    unsigned uses;            /* of option_use */
    bool bare;                /* a switch that is given without a value, as --force is */
    size_t record;            /* where in `options` the field's struct is */
} option_info;

int option_count(void);
option_info option_at(int index);
/* The index, or -1. '-' and '_' are the same. The second adds a usage error that names the nearest option. */
int option_index(const char *name);
int option_find(const char *name, vit22_error *err);

/* ---- Values by name ---- */

/* Setting "config" reads that JSON file, whose values fill what is not set directly, before or after. "steps" and
 * "epochs" are one choice, as are "arch" and "model": either overrides the other in a file, and setting both is a usage
 * error. A failure changes nothing. */
bool options_set(options *o, const char *name, const char *value, vit22_error *err);
/* The value as options_set takes it, or "" if it is left to be worked out. It may point into `space` or `o`. */
const char *options_get(const options *o, const char *name, short_text *space, vit22_error *err);
/* Whether it was set, directly or by a file. */
bool options_given(const options *o, const char *name);

/* Fails with VIT22_ERROR_CONFLICT if its value is not the one that `work`, such as "run", was started with. */
bool options_check_unchanged(const options *o, const options *earlier, const char *name, const char *work,
                             vit22_error *err);

/* Each starts from the defaults, and sets every key of a JSON object. */
bool options_from_json(json_t *object, options *o, vit22_error *err);
bool options_read(const char *path, options *o, vit22_error *err);
/* From the key "options" of something that a run or a sweep saved, where a bad option is damage. */
bool options_from_record(const json_t *record, options *o, vit22_error *err);
/* What run.json holds, from options whose `shape`, recipe and threads have been resolved. */
json_t *options_to_json(const options *o, vit22_error *err);
/* Takes what `other` was given, where the source of the value in `o` is no later than `up_to`. */
void options_fill(options *o, const options *other, option_source up_to);

/* ---- What they come to ---- */

/* The preset, fitted to the data's `hints` where those are not 0, with the given options on top; checked. */
typedef struct {
    int64_t image_size, channels, classes;
} shape_hints;
bool options_architecture(const options *o, shape_hints hints, architecture *arch, vit22_error *err);
/* A new temporal transformer over that encoder, with the given options on top; checked. */
bool options_temporal(const options *o, const architecture *encoder, int64_t classes, architecture *arch,
                      vit22_error *err);
/* For a model that exists already: applies given options that leave its tensors as they are, and refuses the rest. */
bool options_adjust_architecture(const options *o, architecture *arch, vit22_error *err);

/* What they ask of a model that is being opened. */
import_wishes options_wishes(const options *o);

/* To sample from each clip of a data set: what was asked for, or else the model's. 0 means that the data is images. */
int64_t options_frames(const options *o, const model_card *card);
/* What was asked for, or else `stored`. */
precision_kind options_precision(const options *o, precision_kind stored);
/* Sets the recipe's mesh for a job of so many ranks. One that was set directly must fit them. One from a file or an
 * earlier run is kept if it does, and otherwise the ranks are data-parallel, with a warning. */
bool options_settle_mesh(options *o, int ranks, const vit22_observer *observer, vit22_error *err);
/* Fails on all ranks, naming the option, unless they have the same ones, but for those that describe a machine. */
bool options_agree(const options *o, const comm *world, vit22_error *err);
int options_threads(const options *o);
/* What decides the images that "val-fraction" holds out. */
uint64_t options_val_seed(const options *o);

/* One of the two is set, or neither for "only at the end". */
typedef struct {
    int64_t steps;
    double seconds;
} interval;
interval options_checkpoint_interval(const options *o);

#endif
