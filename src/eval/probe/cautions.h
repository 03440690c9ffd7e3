/* Telling the user what the data does not allow a probe to do. */
#ifndef VIT22_EVAL_PROBE_CAUTIONS_H
#define VIT22_EVAL_PROBE_CAUTIONS_H

#include "eval/probe/catalogue.h"

/* Warns of skipped files, small or missing classes, copies, and of roles that no image could be spared for. */
void caution_about_roles(const catalogue *c, const probe_roles *roles, int64_t shots);

#endif
