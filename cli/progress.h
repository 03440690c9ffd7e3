/* Progress on stderr: a bar that is redrawn on a terminal, and a plain line now and then elsewhere. */
#ifndef VIT22_CLI_PROGRESS_H
#define VIT22_CLI_PROGRESS_H

#include "vit22.h"

void progress_show(const vit22_progress *progress);
/* Takes the bar away, if there is one, so that other text can be written. */
void progress_erase(void);

#endif
