#include "base/observer.h"

#include <math.h>

#include "base/text.h"

enum { MESSAGE_SIZE = 1024 };

static void deliver(void (*callback)(void *, const char *), void *user, const char *format, va_list arguments)
{
    char message[MESSAGE_SIZE];
    text_print_line(message, sizeof message, format, arguments);
    callback(user, message);
}

void observe_progress(const vit22_observer *observer, vit22_progress progress)
{
    progress.size = sizeof progress;
    if (observer && observer->progress)
        observer->progress(observer->user, &progress);
}

void observe_count(const vit22_observer *observer, const char *stage, int64_t done, int64_t total)
{
    vit22_progress progress = {.stage = stage, .done = done, .total = total, .loss = NAN, .images_per_s = NAN};
    observe_progress(observer, progress);
}

void observe_note(const vit22_observer *observer, const char *format, ...)
{
    if (!observer || !observer->note)
        return;
    va_list arguments;
    va_start(arguments, format);
    deliver(observer->note, observer->user, format, arguments);
    va_end(arguments);
}

void observe_warning(const vit22_observer *observer, const char *format, ...)
{
    if (!observer || !observer->warning)
        return;
    va_list arguments;
    va_start(arguments, format);
    deliver(observer->warning, observer->user, format, arguments);
    va_end(arguments);
}

bool observe_may_continue(const vit22_observer *observer, vit22_error *err)
{
    if (observer && observer->cancelled && observer->cancelled(observer->user))
        return FAIL(err, VIT22_ERROR_CANCELLED, "interrupted");
    return true;
}
