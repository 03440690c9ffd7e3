/* Which images fit a probe's weights, which choose its L2 and temperature, and which score it. */
#ifndef VIT22_EVAL_PROBE_ROLES_H
#define VIT22_EVAL_PROBE_ROLES_H

#include "data/dataset.h"
#include "eval/probe/examples.h"

enum { MOST_FOLDS = 5 };

typedef struct {
    uint64_t content; /* a hash, which identical images share */
    int64_t label;
    split_kind split;
    bool unusable;
} probe_image;

typedef struct {
    int64_t classes; /* labels are below this */
    int64_t shots;   /* 0 is all */
    uint64_t seed;
} role_options;

/* The images that are needed, as rows: the fitted ones, any others that tune, and then the reported ones. */
typedef struct {
    int64_t rows;
    int64_t *images, *labels; /* [rows]: indices into the images given, and into the classes below */

    /* Only a label that has a training image becomes a class. */
    int64_t classes;
    int64_t *class_labels; /* [classes] */
    int64_t *class_sizes;  /* [classes]: its training images that are not reported, whether or not they are fitted */

    int64_t fitted;
    /* Each fold is predicted by a fit that leaves it out. Either all lie among the fitted rows, and leave every class
     * some, or there is one, which follows them. There is none if no image could be spared. */
    row_range folds[MOST_FOLDS];
    int fold_count;
    int64_t tuning; /* rows in the folds */
    row_range reported;
    split_kind reported_split; /* SPLIT_TRAIN if they were held out of that */

    int64_t ambiguous, an_ambiguous_image; /* training images that have a copy in another class */
    int64_t leaked;                        /* reported images that are copies of fitted or tuning ones */
} probe_roles;

static inline bool roles_tune_apart(const probe_roles *roles)
{
    return roles->reported.first > roles->fitted;
}

/* The seed and an image's content decide its turn, so names and order do not matter, and new images move few others.
 * Copies within the training split stay together. The caller frees the roles, after a failure too. */
bool roles_assign(const probe_image *images, int64_t count, role_options options, probe_roles *roles, vit22_error *err);
void roles_free(probe_roles *roles);

#endif
