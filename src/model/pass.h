/* Running a network forward and backward, in memory that is planned and allocated once. One thread uses a pass. */
#ifndef VIT22_MODEL_PASS_H
#define VIT22_MODEL_PASS_H

#include "model/monitor.h"
#include "model/network.h"

typedef struct pass pass;

/* What pass_new would allocate. It sticks at INT64_MAX. */
int64_t pass_bytes(const architecture *arch, purpose use, int64_t capacity);
/* Room for up to `capacity` images at a time. A pass for training needs a network with gradients; one for inference
 * takes any. `be` may be the network's back end or another of its kind, and both must outlive the pass. */
pass *pass_new(backend *be, const network *net, purpose use, int64_t capacity, vit22_error *err);
void pass_free(pass *p);

/* pixels [images, size, size, channels] → logits [images, classes], both on the host. `drop_path` is NULL, or for
 * training the scale of each residual branch for each image: [drop_path_branches, images]. */
void pass_forward(pass *p, const float *pixels, int64_t images, const float *drop_path, float *logits);
/* Adds to the network's gradients, once after each forward pass for training. d_logits is [images, classes]. */
void pass_backward(pass *p, const float *d_logits);
/* Adds the attention statistics of the last forward pass, which must be for training or diagnosis. */
void pass_monitor(pass *p, attention_monitor *monitor);

#endif
