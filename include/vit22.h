/* vit22: train and run Vision Transformers with the ViT-22B architecture.
 *
 *     vit22_error err;
 *     vit22_model *model = NULL;
 *     vit22_predictor *predictor = NULL;
 *     vit22_guess best;
 *     if (vit22_model_open("run/model.safetensors", &model, &err) ||
 *         vit22_predictor_new(model, NULL, &predictor, &err) ||
 *         vit22_predict_file(predictor, "photo.jpg", &best, 1, &err))
 *         fprintf(stderr, "%s\n", err.message);
 *     else
 *         printf("%s %.3f\n", best.label, best.probability);
 *     vit22_predictor_free(predictor);
 *     vit22_model_close(model);
 *
 * The library never prints, exits or aborts on input. A function that can fail returns a status and, if `err` is not
 * NULL, explains itself there. A struct that starts with `size` may grow at its end: set `size` to its sizeof,
 * and the library touches nothing past it. Freeing or closing NULL does nothing. */
#ifndef VIT22_H
#define VIT22_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define VIT22_API __attribute__((visibility("default")))
#else
#define VIT22_API
#endif

/* The release, such as "0.1.0". */
VIT22_API const char *vit22_version(void);

/* ---- Errors ---- */

/* New values are only ever appended. */
typedef enum vit22_status {
    VIT22_OK = 0,
    VIT22_ERROR_USAGE,       /* an unknown, impossible or conflicting option or argument */
    VIT22_ERROR_IO,          /* the system could not read or write a file */
    VIT22_ERROR_DAMAGED,     /* a file's content is not what it should be */
    VIT22_ERROR_UNSUPPORTED, /* a valid input that this build or CPU cannot handle */
    VIT22_ERROR_MEMORY,      /* the job does not fit, or an allocation failed */
    VIT22_ERROR_CONFLICT,    /* the output exists, is in use, or was made from other data or options */
    VIT22_ERROR_DIVERGED,    /* training met ten non-finite steps in a row */
    VIT22_ERROR_CANCELLED    /* the observer or receiver asked to stop */
} vit22_status;

typedef struct vit22_error {
    vit22_status status;
    char message[1024]; /* one line: the file, what was expected and what was found */
} vit22_error;

/* ---- Watching long work ---- */

typedef struct vit22_progress {
    size_t size;         /* set by the library */
    const char *stage;   /* "checking", "training", "evaluating"... */
    int64_t done, total; /* bytes when "downloading" or "verifying" */
    double loss;         /* NaN outside training */
    double images_per_s; /* NaN when unknown */
} vit22_progress;

/* Every callback may be NULL, and runs on the thread that made the call. */
typedef struct vit22_observer {
    size_t size;
    void *user;
    void (*progress)(void *user, const vit22_progress *progress);
    void (*note)(void *user, const char *message);
    void (*warning)(void *user, const char *message);
    int (*cancelled)(void *user); /* polled often; non-zero stops the work, and training saves a checkpoint */
} vit22_observer;

/* ---- Options ----
 * The program's flags, but for those about its output, by name and as text: "lr" and "3e-3", "qk-norm" and "off". In a
 * name, '_' is the same as '-'. Wherever options are read, NULL means the defaults, and those that do not concern the
 * call are ignored. */

typedef struct vit22_options vit22_options;

VIT22_API vit22_status vit22_options_new(vit22_options **options, vit22_error *err);
VIT22_API void vit22_options_free(vit22_options *options);
/* A failure changes nothing. */
VIT22_API vit22_status vit22_options_set(vit22_options *options, const char *name, const char *value, vit22_error *err);
/* Reads a JSON object of options, such as a run's run.json. What is set directly wins, before or after. */
VIT22_API vit22_status vit22_options_load(vit22_options *options, const char *path, vit22_error *err);

enum { VIT22_VALUE_SIZE = 4096 }; /* room for any value */

/* Copies the value as vit22_options_set takes it, or "" if it is left to be worked out. */
VIT22_API vit22_status vit22_options_get(const vit22_options *options, const char *name, char *value, size_t capacity,
                                         vit22_error *err);

enum {
    VIT22_COMMAND_TRAIN = 1,
    VIT22_COMMAND_EVAL = 2,
    VIT22_COMMAND_PREDICT = 4,
    VIT22_COMMAND_INFO = 8,
    VIT22_COMMAND_BENCH = 16,
    VIT22_COMMAND_SWEEP = 32,
    VIT22_COMMAND_DIAGNOSE = 64,
    VIT22_COMMAND_PROBE = 128,
    VIT22_COMMAND_CALIBRATE = 256,
    VIT22_COMMAND_EMBED = 512,
    VIT22_COMMAND_CONVERT = 1024,
    VIT22_COMMAND_CHECK = 2048,
    VIT22_COMMAND_SPLIT = 4096
};

/* A row of the table of options. Its strings are static; those for people may be reworded in any release. */
typedef struct vit22_option {
    size_t size;
    const char *name, *help;
    const char *group;          /* a heading; a group's options are neighbours */
    const char *default_text;   /* for people: "128", "the preset's". NULL if there is none */
    const char *value_name;     /* "N", "FILE". NULL if it has choices */
    const char *const *choices; /* ends with NULL; or is NULL */
    int bare;                   /* on a command line it stands alone, and means "on" */
    unsigned commands;          /* that take it: VIT22_COMMAND_TRAIN | VIT22_COMMAND_BENCH... */
} vit22_option;

VIT22_API size_t vit22_option_count(void);
VIT22_API vit22_status vit22_option_at(size_t index, vit22_option *option, vit22_error *err);
/* The name that is spelled most like `word`, to suggest after a typing mistake. NULL only if there are none. */
VIT22_API const char *vit22_nearest_name(const char *word, const char *const *names, size_t count);

/* ---- Models ---- */

/* It never changes, so any number of threads can share it. */
typedef struct vit22_model vit22_model;

/* `path` is a model file, a checkpoint, a run folder (its final model, else its last good checkpoint), a transformers
 * or timm folder as downloaded, or "hf:OWNER/NAME[@REVISION]", which is downloaded unless it is in the cache. */
VIT22_API vit22_status vit22_model_open(const char *path, vit22_model **model, vit22_error *err);
/* The same, with progress and warnings. Reads "precision", "threads", "max-memory", "image-size" and "fit" and, for a
 * checkpoint whose config leaves them out, "heads", "gelu" and "norm-epsilon". */
VIT22_API vit22_status vit22_model_open_with(const char *path, const vit22_options *options,
                                             const vit22_observer *observer, vit22_model **model, vit22_error *err);
/* Free its predictors first. */
VIT22_API void vit22_model_close(vit22_model *model);

/* 0 for an encoder, which can embed, be probed and be fine-tuned, but cannot predict. */
VIT22_API size_t vit22_model_class_count(const vit22_model *model);
/* How many frames of a clip it was fitted on. 0 for a model of still images, which can be given clips too. */
VIT22_API size_t vit22_model_frames(const vit22_model *model);
/* UTF-8, owned by the model. NULL past the last class. */
VIT22_API const char *vit22_model_class_name(const vit22_model *model, size_t index);

/* Saves the option "model", or else a new random "arch", as one file in "dtype", holding a piece of a tensor at a time.
 */
VIT22_API vit22_status vit22_convert(const char *output, const vit22_options *options, const vit22_observer *observer,
                                     vit22_error *err);

/* ---- Predicting ---- */

/* Working memory for running a model. It serves one thread at a time. */
typedef struct vit22_predictor vit22_predictor;

/* Reads "min-confidence", "features", "frames", "views", "max-memory", "threads" and "batch". The last two change no
 * bit of any result. */
VIT22_API vit22_status vit22_predictor_new(const vit22_model *model, const vit22_options *options,
                                           vit22_predictor **predictor, vit22_error *err);
VIT22_API void vit22_predictor_free(vit22_predictor *predictor);

/* It is passed in arrays, so it never grows. */
typedef struct vit22_guess {
    size_t index;
    const char *label; /* owned by the model */
    double probability;
    int declined; /* the image's best probability is below "min-confidence" */
} vit22_guess;

/* Fills `guesses` with the `top` likeliest classes, best first. `top` runs from 1 to the number of classes. Wherever a
 * file is classified or embedded, it may be an image or a video. */
VIT22_API vit22_status vit22_predict_file(vit22_predictor *predictor, const char *path, vit22_guess *guesses,
                                          size_t top, vit22_error *err);

/* New values are only ever appended. */
typedef enum vit22_layout {
    VIT22_LAYOUT_GREY,
    VIT22_LAYOUT_RGB,
    VIT22_LAYOUT_BGR,
    VIT22_LAYOUT_RGBA /* blended on white */
} vit22_layout;

/* An upright image of any size, with 8 bits for each value. */
typedef struct vit22_pixels {
    size_t size;
    const uint8_t *bytes;
    int64_t width, height;
    int64_t stride; /* bytes from one row to the next; 0 means no gaps */
    vit22_layout layout;
} vit22_pixels;

VIT22_API vit22_status vit22_predict_pixels(vit22_predictor *predictor, const vit22_pixels *pixels,
                                            vit22_guess *guesses, size_t top, vit22_error *err);

/* For a clip in memory: any number of frames, evenly spaced in time. They are sampled as a file's would be,
 * and all have the first one's `size`. */
VIT22_API vit22_status vit22_predict_clip(vit22_predictor *predictor, const vit22_pixels *frames, size_t count,
                                          vit22_guess *guesses, size_t top, vit22_error *err);

/* Gets `top` guesses for the frame that appears at `seconds`. The rules are those of vit22_receiver, below. */
typedef int (*vit22_frame_receiver)(void *user, double seconds, const vit22_guess *guesses);

/* With an image model, classifies each frame that is sampled from a video, once and in order. */
VIT22_API vit22_status vit22_predict_each_frame(vit22_predictor *predictor, const char *path, size_t top,
                                                vit22_frame_receiver receive, void *user, vit22_error *err);

/* One logit for each class, before temperature, of the image that was last classified or handed to a receiver. They
 * last until the next prediction. NULL if there is no such image, or if it failed. */
VIT22_API const float *vit22_predictor_logits(const vit22_predictor *predictor);

/* Gets the result for paths[index]: `top` guesses, or else NULL and what is wrong with that file. Both last only for
 * the call, which is on the caller's thread and must not start another prediction. Non-zero stops the work. */
typedef int (*vit22_receiver)(void *user, size_t index, const vit22_guess *guesses, const vit22_error *failure);

/* Decodes and classifies a batch at a time, and reports on every file in order. A file's failure is not the call's. */
VIT22_API vit22_status vit22_predict_files(vit22_predictor *predictor, const char *const *paths, size_t count,
                                           size_t top, vit22_receiver receive, void *user, vit22_error *err);

/* Writes a PNG of what the model sees of an image, under a heat map of where it looks, and makes missing folders.
 * `options` gives "force". A receiver may call it for the file that it was given, which costs no second pass. */
VIT22_API vit22_status vit22_draw_attention(vit22_predictor *predictor, const char *path, const char *output,
                                            const vit22_options *options, vit22_error *err);

/* The image files, or the videos, at any depth under a folder, in natural order, without hidden files and other junk.
 */
VIT22_API vit22_status vit22_find_images(const char *folder, char ***paths, size_t *count, vit22_error *err);
VIT22_API vit22_status vit22_find_videos(const char *folder, char ***paths, size_t *count, vit22_error *err);
VIT22_API void vit22_paths_free(char **paths, size_t count);

/* ---- Embedding ---- */

/* The floats in one image's features. `shape` may be NULL; it gets the rows, columns and width, and the first two are 1
 * unless "features" is "tokens". */
VIT22_API size_t vit22_feature_count(const vit22_predictor *predictor, int64_t shape[3]);
/* `features` has room for `capacity` floats. */
VIT22_API vit22_status vit22_embed_file(vit22_predictor *predictor, const char *path, float *features, size_t capacity,
                                        vit22_error *err);
VIT22_API vit22_status vit22_embed_pixels(vit22_predictor *predictor, const vit22_pixels *pixels, float *features,
                                          size_t capacity, vit22_error *err);
VIT22_API vit22_status vit22_embed_clip(vit22_predictor *predictor, const vit22_pixels *frames, size_t count,
                                        float *features, size_t capacity, vit22_error *err);

/* As vit22_receiver, with the file's features. */
typedef int (*vit22_feature_receiver)(void *user, size_t index, const float *features, const vit22_error *failure);

/* Reports on every file in order. Unless `output` is NULL, it also writes that .npy file, and each row's path in
 * .paths.txt beside it; a file that fails has no row. `receive` may be NULL. `options` gives "force". */
VIT22_API vit22_status vit22_embed_files(vit22_predictor *predictor, const char *const *paths, size_t count,
                                         const char *output, const vit22_options *options,
                                         vit22_feature_receiver receive, void *user, vit22_error *err);

/* ---- Tables ----
 * Rows of numbers and texts, read by the column's name. A later release may add columns. Strings are the table's. */

typedef struct vit22_table vit22_table;

VIT22_API size_t vit22_table_rows(const vit22_table *table);
/* A column's name, or NULL past the last. */
VIT22_API const char *vit22_table_column(const vit22_table *table, size_t index);
/* NaN and NULL where a cell is empty, is of the other kind, or does not exist. */
VIT22_API double vit22_table_number(const vit22_table *table, size_t row, const char *column);
VIT22_API const char *vit22_table_text(const vit22_table *table, size_t row, const char *column);
VIT22_API void vit22_table_free(vit22_table *table);

/* ---- Training, scoring and timing ----
 * `data` is class folders, a manifest, tar shards or IDX files. With the option "frames", or a model that has frames,
 * its files are videos, and what is said of images holds for clips. `observer` and `result` may be NULL. A share
 * runs from 0 to 1, a figure that is unknown is NaN, and the strings in a result are static. The caller frees a table,
 * which is NULL after a failure. */

typedef struct vit22_train_result {
    size_t size;
    int64_t steps;
    double loss;                       /* the mean of the last 50 steps */
    const char *split;                 /* "validation" or "test"; NULL if nothing was held out */
    int64_t count;                     /* of that split */
    double accuracy;                   /* on that split */
    double seconds, images_per_s, mfu; /* of the steps that this call took */
    const char *verdict;               /* on its stability, as in vit22_diagnosis */
    int64_t skipped;                   /* damaged files */
} vit22_train_result;

/* Writes model.safetensors, run.json, metrics.jsonl, report.html and checkpoints/ into the folder `run`. */
VIT22_API vit22_status vit22_train(const char *data, const char *run, const vit22_options *options,
                                   const vit22_observer *observer, vit22_train_result *result, vit22_error *err);

typedef struct vit22_eval_result {
    size_t size;
    const char *split; /* "train", "validation", "test", or "all" for data in one piece */
    int64_t count;     /* images scored */
    int64_t skipped;   /* images not scored: damaged, or of a class that the model lacks */
    double accuracy;
    double accuracy_low, accuracy_high; /* Wilson's 95% interval */
    double top5_accuracy;
    double balanced_accuracy; /* the mean over classes */
    double temperature;
    double nll, ece, brier; /* at that temperature; the log loss is in nats */
    double uncalibrated_nll, uncalibrated_ece, uncalibrated_brier;
    int64_t bins;          /* of both ECEs */
    const char *binning;   /* equal in "width" or in "mass" */
    int seen;              /* some of these images fitted the model, so the scores flatter it */
    const char *precision; /* of the scores: "fp32" or "int8" */
    /* With the option "agreement", int8 against fp32 on every readable image of the split. */
    int64_t compared;
    double top_class_agreement;        /* the share with the same top class; NaN for an encoder */
    double mean_cosine, lowest_cosine; /* of the pooled features */
} vit22_eval_result;

/* Reads "split", "bins", "binning", "report", "agreement", "force", "strict", "threads", "batch" and "max-memory". The
 * table, which may be NULL, has a row for each class that occurs. With "agreement", a model that has none of the data's
 * classes, such as an encoder, is only compared: its count is 0 and its scores are NaN. */
VIT22_API vit22_status vit22_evaluate(const vit22_model *model, const char *data, const vit22_options *options,
                                      const vit22_observer *observer, vit22_eval_result *result, vit22_table **table,
                                      vit22_error *err);

typedef struct vit22_calibrate_result {
    size_t size;
    const char *split; /* that it was fitted on: "validation" or "all" */
    int64_t count;
    double temperature;
    double nll, uncalibrated_nll; /* on that split */
    int64_t skipped;              /* damaged files */
} vit22_calibrate_result;

/* Fits the temperature, and saves the whole model with it as `output`. */
VIT22_API vit22_status vit22_calibrate(const vit22_model *model, const char *data, const char *output,
                                       const vit22_options *options, const vit22_observer *observer,
                                       vit22_calibrate_result *result, vit22_error *err);

typedef struct vit22_probe_result {
    size_t size;
    int64_t classes;
    int64_t train_count, validation_count; /* images that fitted the weights; that chose the L2 and temperature */
    double l2, temperature;
    /* The rest is of images that fitted nothing. */
    const char *split; /* "test", "validation" or "held-out"; NULL if none could be spared */
    int64_t count;
    double accuracy, accuracy_low, accuracy_high, balanced_accuracy, nll, ece, brier;
    int64_t skipped; /* damaged files */
} vit22_probe_result;

/* Fits and calibrates a linear classifier on the model's frozen features, and saves the whole model as `output`. */
VIT22_API vit22_status vit22_probe(const vit22_model *model, const char *data, const char *output,
                                   const vit22_options *options, const vit22_observer *observer,
                                   vit22_probe_result *result, vit22_error *err);

typedef struct vit22_bench_result {
    size_t size;
    double images_per_s;
    double mfu;              /* useful FLOP/s as a share of the peak */
    double peak_flops_per_s; /* measured in the same call, on the same threads */
    int64_t parameters, batch, micro_batch, steps, threads;
    double seconds;
    const char *isa;
    int recompute;         /* blocks were run again on the way back; that work is not in the MFU */
    const char *precision; /* "fp32" or "int8" */
    int64_t data_ranks,
        model_ranks;    /* the threads and the micro-batch are each rank's, and the peak is all of theirs */
    double loss;        /* of the last step, in training */
    int64_t peak_bytes; /* the most memory that any rank's process has had resident */
} vit22_bench_result;

/* Times whole training steps of "model" or else "arch", or with "infer" its inference, on synthetic images. With the
 * option "profile" the table, which may be NULL, has a row for each operation; without it, it is set to NULL. */
VIT22_API vit22_status vit22_bench(const vit22_options *options, const vit22_observer *observer,
                                   vit22_bench_result *result, vit22_table **profile, vit22_error *err);

/* ---- Checking and splitting data ----
 * As in training. Both read "similar", "group", "frames" and "threads". */

typedef struct vit22_check_result {
    size_t size;
    int64_t count, classes; /* the first is of the images that can be read */
    double imbalance;       /* the largest class over the smallest */
    int64_t problems;       /* of all kinds, among which are these: */
    int64_t unreadable;
    int64_t duplicates, leaks; /* copies within a split; copies, and members of a group, in another */
    int64_t left_out;          /* files, rows or members that are no sample; together they are one problem */
} vit22_check_result;

/* Decodes every file. The tables, which may be NULL, have a row for each class and for each problem. A problem is no
 * failure of the call. */
VIT22_API vit22_status vit22_check(const char *data, const vit22_options *options, const vit22_observer *observer,
                                   vit22_check_result *result, vit22_table **classes, vit22_table **problems,
                                   vit22_error *err);

typedef struct vit22_split_result {
    size_t size;
    int64_t train_count, validation_count, test_count;
    int64_t skipped;            /* as damaged */
    int64_t duplicates, groups; /* that were kept together */
} vit22_split_result;

/* Saves a manifest that has a split for each file. Also reads "val-fraction", "test-fraction", "seed", "strict" and
 * "force". */
VIT22_API vit22_status vit22_split(const char *data, const char *output, const vit22_options *options,
                                   const vit22_observer *observer, vit22_split_result *result, vit22_error *err);

/* ---- Sweeping and diagnosing ----
 * As in training. `table` may be NULL. */

typedef struct vit22_sweep_result {
    size_t size;
    int64_t runs, diverged;
    int64_t count; /* of the validation images that every run was scored on */
} vit22_sweep_result;

/* Trains every combination of `vary`, each such as "lr=0.001,0.01", with "seeds" seeds. It writes a folder for each
 * run, results.csv and report.html. A run that diverges is no failure. The table has a row for each combination. */
VIT22_API vit22_status vit22_sweep(const char *data, const char *folder, const char *const *vary, size_t vary_count,
                                   const vit22_options *options, const vit22_observer *observer,
                                   vit22_sweep_result *result, vit22_table **table, vit22_error *err);

typedef struct vit22_diagnosis {
    size_t size;
    const char *verdict; /* the first that applies of "non-finite", "entropy-collapse", "logit-growth", "healthy" */
    const char *cure;    /* such as "--qk-norm on"; NULL if healthy */
    /* What went first: a verdict or "pool-logit-growth", and where. NULL, 0 and -1 for what does not apply. */
    const char *symptom;
    int64_t step, layer, head;
    double largest_logit, lowest_entropy; /* over the blocks; the second is a layer's mean, in nats */
    int soft_capped;                      /* the logits are the raw products under a cap */
    int64_t steps;                        /* a run's last logged step */
    int replayable;                       /* the option "from" can start at that run */
    const char *split;                    /* that a model was measured on, and its images */
    int64_t count;
} vit22_diagnosis;

/* `run` is a run's folder or its metrics.jsonl. The table has a row for each layer. */
VIT22_API vit22_status vit22_diagnose_run(const char *run, const vit22_observer *observer, vit22_diagnosis *result,
                                          vit22_table **table, vit22_error *err);
/* Reads the options that vit22_evaluate does. The table has a row for each head of each layer. */
VIT22_API vit22_status vit22_diagnose_model(const vit22_model *model, const char *data, const vit22_options *options,
                                            const vit22_observer *observer, vit22_diagnosis *result,
                                            vit22_table **table, vit22_error *err);

/* ---- Several ranks ----
 * After vit22_ranks_start, vit22_train, vit22_evaluate, vit22_embed_files and vit22_bench divide their work among the
 * job's ranks. Every rank must make those calls alike, from the thread that started. All get the same result or the
 * same error, and rank 0 writes the files. */

/* Joins the job, if a launcher such as mpirun started several ranks; otherwise it is rank 0 of 1, and MPI is not
 * loaded. A program that has started MPI itself may go on using it. `rank` and `count` may be NULL. */
VIT22_API vit22_status vit22_ranks_start(int *rank, int *count, vit22_error *err);
/* For what ranks do apart, such as opening a model: if `err` holds a failure on any rank, it then holds the first such
 * on all. Every rank must call it. */
VIT22_API vit22_status vit22_ranks_agree(vit22_error *err);
VIT22_API void vit22_ranks_finish(void);

/* ---- Describing ---- */

typedef struct vit22_description {
    size_t size;
    int64_t parameters;
    int64_t width, depth, heads, mlp_width, patch, image_size, channels, tokens, classes;
    const char *block, *norm, *pool; /* static, and spelled as those options are */
    int qk_norm, qkv_bias, norm_bias, mlp_bias;
    double soft_cap;
    int64_t registers, features; /* register tokens; floats in the pooled features */
    int layer_scale, swiglu;
    double inference_flops, training_flops;  /* for one image */
    int64_t inference_bytes, training_bytes; /* planned memory; inference is of one image unless "batch" is set */
    int64_t micro_batch;                     /* that training_bytes is for, as is the next */
    int recompute;
    /* For a video model, the shape above is its temporal transformer's, and the parameters and inference include these.
     */
    int64_t frames, encoder_parameters;
    /* With the option "mesh", training_bytes and these are each rank's. */
    int64_t data_ranks, model_ranks, batch;
    int64_t state_bytes;   /* of the weights, gradients and optimiser state */
    double bytes_per_step; /* that it sends, and as many that it receives */
    /* For the option "link-speed"; else NaN. */
    double rank_flops_per_s, predicted_step_seconds, predicted_mfu;
} vit22_description;

/* Describes the option "model" if it is set, else "arch" with the architecture options. It allocates no weights. */
VIT22_API vit22_status vit22_describe(const vit22_options *options, const vit22_observer *observer,
                                      vit22_description *description, vit22_error *err);

typedef struct vit22_system {
    size_t size;
    const char *compiler; /* static, as is the next */
    const char *isa;      /* the kernel set in use: the CPU's best, or what VIT22_ISA names */
    char cpu[64];
    int64_t threads, memory_bytes; /* that a job with these options may use */
} vit22_system;

VIT22_API vit22_status vit22_describe_system(const vit22_options *options, vit22_system *system, vit22_error *err);

#ifdef __cplusplus
}
#endif

#endif
