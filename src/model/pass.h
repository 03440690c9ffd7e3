/* Running a network forward and backward, in memory that is planned and allocated once. One thread uses a pass. */
#ifndef VIT22_MODEL_PASS_H
#define VIT22_MODEL_PASS_H

#include "model/monitor.h"
#include "model/network.h"

typedef struct pass pass;

/* What pass_new would allocate. It sticks at INT64_MAX. */
int64_t pass_bytes(const architecture *arch, purpose use, int64_t capacity);
/* The same for pass_new_training, on a network that may have frozen layers, and so many ranks on its model axis. */
int64_t pass_training_bytes(const architecture *arch, int64_t frozen, bool recomputes, int ranks, int64_t capacity);
/* The FLOPs that inference spends on an image's logits: arch_inference_flops, less the work that it leaves out. */
double pass_inference_flops(const architecture *arch);
/* Room for up to `capacity` images at a time. A pass for training needs a network with gradients; one for inference
 * takes any. `be` may be the network's back end or another of its kind, and both must outlive the pass. */
pass *pass_new(backend *be, const network *net, purpose use, int64_t capacity, vit22_error *err);
/* One that recomputes keeps only each block's input, and runs the block forward again on the way back. No bit of any
 * result depends on that. */
pass *pass_new_training(backend *be, const network *net, bool recomputes, int64_t capacity, vit22_error *err);
void pass_free(pass *p);

/* For a network whose layers take turns in the same memory. Layer 0 is the stem, 1 to depth are the blocks, and
 * depth + 1 is the pool with the classifier. */
typedef struct {
    void (*fetch)(void *context, int64_t layer, bool backward); /* before a layer's weights are read */
    void (*collect)(void *context, int64_t layer);              /* after its gradients are written; for training only */
    void *context;
} layer_supply;

void pass_set_supply(pass *p, layer_supply supply);

/* pixels [images, size, size, channels] → logits [images, classes], both on the host. `drop_path` is NULL, or for
 * training the scale of each residual branch for each image: [drop_path_branches, images]. With `logits` NULL, or
 * for an encoder, the classifier is left out. */
void pass_forward(pass *p, const float *pixels, int64_t images, const float *drop_path, float *logits);
/* The classifier alone, on features [images, arch_features] from the host, which pass_features will then give back as
 * the pooled ones. `logits` is as above. */
void pass_classify(pass *p, const float *features, int64_t images, float *logits);
/* Adds to the network's gradients, once after each forward pass for training. d_logits is [images, classes]. */
void pass_backward(pass *p, const float *d_logits);
/* Adds the attention statistics of the last forward pass, which must be for training or diagnosis. */
void pass_monitor(pass *p, attention_monitor *monitor);
/* Of its first images only. On a model axis, those are among all of the ranks', and the heads are this rank's. */
void pass_monitor_first(pass *p, int64_t images, attention_monitor *monitor);

/* ---- Reading out the last forward pass, to the host, in place of a backward pass. An image's bits do not depend on
 * its batch. ---- */

typedef enum {
    FEATURES_POOLED, /* [arch_features]: what the classifier reads */
    FEATURES_AVG,    /* [width]: the mean of the next */
    FEATURES_TOKENS  /* [patches, width], row by row; after the last norm, if that comes before the pool */
} feature_kind;

/* For one image. */
int64_t pass_feature_floats(const architecture *arch, feature_kind kind);
/* `features` is [images, pass_feature_floats]. */
void pass_features(pass *p, feature_kind kind, float *features);
/* Fills [images, patches] with each patch's share of attention, as a mean over heads: the attention pool's, or else in
 * the last block the class token's, or for an average the mean over the tokens that go into it. What is missing from a
 * sum of 1 went to the class token and the registers. Once after each forward pass. */
void pass_attention(pass *p, float *shares);

#endif
