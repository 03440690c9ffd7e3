/* A network whose layers lie in pieces along the data axis. While one layer computes, the next one's weights are
 * gathered into the other of two slots, and the last one's gradients go to the ranks that hold them. */
#ifndef VIT22_MODEL_DATA_AXIS_H
#define VIT22_MODEL_DATA_AXIS_H

#include "comm/comm.h"
#include "model/pass.h"

typedef struct data_axis data_axis;

/* The network's slots, and what data_axis_new would allocate. */
int64_t data_axis_bytes(const architecture *arch, mesh_shape shape);
/* The network and the group must outlive it. */
data_axis *data_axis_new(const network *net, const comm *group, vit22_error *err);
void data_axis_free(data_axis *axis);

/* With it, a backward pass adds every rank's gradients to the pieces that the network holds. */
layer_supply data_axis_supply(data_axis *axis);
/* Call it after changing the weights, of which the slots hold copies. */
void data_axis_forget(data_axis *axis);

#endif
