/* The runs of a sweep: every combination of some options' values, each with several seeds. */
#ifndef VIT22_TRAIN_GRID_H
#define VIT22_TRAIN_GRID_H

#include "train/options.h"

enum { GRID_KEY_LIMIT = 8, GRID_RUN_LIMIT = 1000, GRID_NO_KEY = -1 };

typedef struct {
    const char *key;  /* static: the option's name */
    text_list values; /* in the order given, spelled as options_get spells them */
} grid_axis;

/* Starts as {0}. Combinations count through the last key fastest, and run = combination * seeds + seed. */
typedef struct {
    int key_count;
    grid_axis axes[GRID_KEY_LIMIT + 1]; /* the seeds are the one at key_count */
    int64_t combinations, seeds, runs;
} grid;

/* Each of `vary` is "KEY=A,B". The seeds are those of the key "seed", or else follow from the options "seed" and
 * "seeds". Free the grid even if this fails. */
bool grid_make(grid *g, const options *base, const char *const *vary, size_t count, vit22_error *err);
void grid_free(grid *g);

/* The option's place among the axes, seeds included, or GRID_NO_KEY. */
int grid_find(const grid *g, const char *key);
/* Which of an axis's values a run has. */
int64_t grid_position(const grid *g, int axis, int64_t run);
const char *grid_value(const grid *g, int axis, int64_t run);
/* The run that is the same but for having that position on the axis. */
int64_t grid_neighbour(const grid *g, int axis, int64_t run, int64_t position);

/* Sets a run's values and seed, on top of what is in `o`. */
bool grid_apply(const grid *g, int64_t run, options *o, vit22_error *err);

typedef struct {
    char text[256];
} grid_text;

/* For a folder or a link: "lr=0.1_qk-norm=off_seed=0". It depends on the run's own values alone. */
grid_text grid_name(const grid *g, int64_t run);
/* Whether some grid could have made this name. */
bool grid_is_name(const char *name);
/* For people: "lr 0.1, qk-norm off", without the seed or the axis `except`. It is empty if that leaves nothing. */
grid_text grid_label(const grid *g, int64_t run, int except);

/* Whether the option at `index` was given, is not varied, and has a bearing on the scores. The first seed counts. */
bool grid_shares(const grid *g, const options *base, int index);

#endif
