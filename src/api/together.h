/* Making sure that the ranks of a job were given the same work. Each of these is an agreement: see agree.h. */
#ifndef VIT22_API_TOGETHER_H
#define VIT22_API_TOGETHER_H

#include "api/handles.h"
#include "comm/agree.h"

/* By its card, its precision and the first values of each tensor, wherever its file is. */
bool api_agree_on_model(const comm *world, const vit22_model *m, vit22_error *err);
/* `names` ends with NULL. */
bool api_agree_on_options(const comm *world, const options *o, const char *const *names, vit22_error *err);
/* By their names and sizes. */
bool api_agree_on_files(const comm *world, const char *const *paths, size_t count, vit22_error *err);

#endif
