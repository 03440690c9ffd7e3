/* QK-Clip (Kimi K2, arXiv 2507.20534): after an update, shrinking the weights behind logits that passed a limit. */
#ifndef VIT22_TRAIN_QK_CLIP_H
#define VIT22_TRAIN_QK_CLIP_H

#include "model/monitor.h"
#include "model/network.h"

/* Where a block's head had a largest logit S > `limit` in `step`, its query and key weights and biases are each scaled
 * by √(limit / S). QK norm would undo that, so there the norms' shared parameters are scaled, by the layer's S. */
void qk_clip(network *net, const attention_monitor *step, double limit);

#endif
