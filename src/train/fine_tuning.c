#include "train/fine_tuning.h"

/* Small, frequent steps that shrink towards the stem keep what the model has learnt. A new classifier has all to learn.
 */
void fine_tuning_defaults(options *o, bool new_classifier)
{
    recipe *r = &o->recipe;
    if (!options_given(o, "lr"))
        r->lr = r->optimizer == OPTIMIZER_SGD ? 0.003 : 2e-5;
    if (!options_given(o, "head-lr-factor") && new_classifier)
        r->head_lr_factor = 50;
    if (!options_given(o, "layer-decay"))
        r->layer_decay = 0.85;
    if (!options_given(o, "batch"))
        r->batch = 16;
    if (!options_given(o, "epochs"))
        r->epochs = 4;
    if (!options_given(o, "beta2"))
        r->beta2 = 0.999;
}

/* A step over cached vectors costs little, and sets of clips are small. */
void temporal_defaults(options *o)
{
    if (!options_given(o, "batch"))
        o->recipe.batch = 32;
    if (!options_given(o, "epochs"))
        o->recipe.epochs = 40;
}
