/* Random changes to training images. */
#ifndef VIT22_DATA_AUGMENT_H
#define VIT22_DATA_AUGMENT_H

#include "base/random.h"
#include "media/preprocess.h"

typedef enum {
    AUGMENT_NONE,
    AUGMENT_LIGHT, /* crop and flip */
    AUGMENT_STRONG /* adds RandAugment, mixup and CutMix */
} augment_level;

/* For a FIELD_CHOICE. */
extern const char *const augment_level_names[];

/* Fits an image to the recipe at random: `level` is light or strong. `spare` is working space. */
bool augment_image(const preprocess *recipe, augment_level level, const image *img, random_stream *random,
                   image *fitted, image *spare, vit22_error *err);

/* How a sample takes in part of another. */
typedef struct {
    float weight;                     /* the other's share; 0 leaves the sample alone */
    bool cut;                         /* CutMix pastes the box below; mixup blends everywhere */
    int64_t left, top, right, bottom; /* ends excluded */
} mix_plan;

mix_plan mix_draw(int64_t size, random_stream *random);
/* Both are the recipe's inputs. */
void mix_apply(const preprocess *recipe, mix_plan plan, const float *other, float *input);

#endif
