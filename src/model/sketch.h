/* What a model remembers of the images that fitted it. A sketch of a set keeps the smallest hashes of its images: all
 * of a small set's, and of a large one's a fair sample that any other set can be held against. */
#ifndef VIT22_MODEL_SKETCH_H
#define VIT22_MODEL_SKETCH_H

#include "format/json.h"

enum { SKETCH_HASHES = 4096, SKETCH_LIMIT = 4 };

typedef enum { FITTED_WEIGHTS, FITTED_TEMPERATURE, FITTED_PARTS } fitted_part;

typedef struct {
    fitted_part part;
    uint64_t *keys; /* the top 48 bits of each hash, ascending */
    int64_t count;  /* 1 to SKETCH_HASHES */
} sketch;

/* Oldest first. It starts as {0}. */
typedef struct {
    sketch items[SKETCH_LIMIT];
    int count;
} sketch_list;

/* Adds a sketch of a set of well-mixed hashes, unless the list has it. A full list first merges two old ones. */
bool sketches_add(sketch_list *list, fitted_part part, const uint64_t *hashes, int64_t count, vit22_error *err);
void sketches_forget(sketch_list *list, fitted_part part);

typedef struct {
    double share; /* of the hashes, that a set has: exact for a small set, else estimated. 0 if none is known to */
    bool notable; /* more than a stray duplicate: a hundredth of the hashes, or half of the set */
} sketch_overlap;

/* With the set of that part which has most of them. */
sketch_overlap sketches_overlap(const sketch_list *list, fitted_part part, const uint64_t *hashes, int64_t count);

/* `to` holds nothing before, nor after a failure. */
bool sketches_copy(const sketch_list *from, sketch_list *to, vit22_error *err);
void sketches_free(sketch_list *list);

/* As a JSON array. Reading takes NULL as an empty one; the caller frees the list even after a failure. */
bool sketches_write(const sketch_list *list, json_t *array, vit22_error *err);
bool sketches_read(const json_t *array, sketch_list *list, vit22_error *err);

#endif
