/* Making sure that the ranks of a job have opened the same model. */
#ifndef VIT22_MODEL_AGREE_ON_MODEL_H
#define VIT22_MODEL_AGREE_ON_MODEL_H

#include "comm/comm.h"
#include "model/model_file.h"

/* Compares the cards and the start of every tensor, and fails as comm/agree.h says. Either pointer may be NULL. */
bool agree_on_model(const comm *world, const model_file *file, vit22_error *err);

#endif
