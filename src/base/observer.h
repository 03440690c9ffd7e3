/* Telling the caller's observer, which may be NULL, how long work is going. */
#ifndef VIT22_BASE_OBSERVER_H
#define VIT22_BASE_OBSERVER_H

#include "base/error.h"

void observe_progress(const vit22_observer *observer, vit22_progress progress);
/* Progress with no loss or speed. */
void observe_count(const vit22_observer *observer, const char *stage, int64_t done, int64_t total);
void observe_note(const vit22_observer *observer, const char *format, ...) PRINTF_LIKE(2);
void observe_warning(const vit22_observer *observer, const char *format, ...) PRINTF_LIKE(2);
/* Fails with VIT22_ERROR_CANCELLED once the observer has asked to stop. */
bool observe_may_continue(const vit22_observer *observer, vit22_error *err);

#endif
