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
 * NULL, explains itself there. A struct that starts with `size` may grow at its end: set `size` to its sizeof. */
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
    VIT22_ERROR_CANCELLED    /* the observer asked to stop */
} vit22_status;

typedef struct vit22_error {
    vit22_status status;
    char message[1024]; /* one line: the file, what was expected and what was found */
} vit22_error;

/* ---- Watching long work ---- */

typedef struct vit22_progress {
    const char *stage; /* "checking", "training", "evaluating"... */
    int64_t done, total;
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

#ifdef __cplusplus
}
#endif

#endif
