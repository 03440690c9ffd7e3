/* Small networks with every parameter random, and a batch to run them on. */
#ifndef VIT22_TESTS_MODEL_RIG_H
#define VIT22_TESTS_MODEL_RIG_H

#include "model/card.h"
#include "model/loss.h"
#include "model/pass.h"
#include "support/test.h"

enum { RIG_IMAGES = 5 };

typedef struct {
    backend *be;
    network *net;
    pass *pass; /* for training, on RIG_IMAGES */
    float *pixels, *logits, *d_logits;
    const float *drop_path; /* NULL unless the test sets it */
    loss_function loss;
    loss_target targets[RIG_IMAGES];
} rig;

/* Two blocks of width 8 on four patches, changed by settings such as "pool=avg qk-norm=off". */
architecture small_arch(const char *settings);
architecture preset_arch(const char *name);
/* Its classes are named "class 0" and so on. */
model_card card_for(const architecture *arch);

/* With 0 threads it is on the reference back end. Weights and batch depend only on the architecture. */
rig rig_open(architecture arch, int threads);
void rig_close(rig *r);
double rig_loss(rig *r);
/* Replaces the gradients by those of rig_loss. */
void rig_gradients(rig *r);

/* Its weights as they are now, laid out as a loaded model's are. */
network *rig_prepared(const rig *r, precision_kind in);

/* A copy on the host; free it with free. */
float *host_copy(backend *be, tensor t);
void assert_same_bits(backend *be, tensor a, tensor b);

#endif
