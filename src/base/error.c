#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

void error_set(vit22_error *err, vit22_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_print_line(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = status;
}

void error_set_errno(vit22_error *err, const char *format, ...)
{
    int cause = errno;
    char action[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    text_print_line(action, sizeof action, format, arguments);
    va_end(arguments);
    error_set(err, cause == ENOMEM ? VIT22_ERROR_MEMORY : VIT22_ERROR_IO, "%s: %s", action, strerror(cause));
}

void error_add_context(vit22_error *err, const char *format, ...)
{
    char context[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    text_print_line(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(err, err->status, "%s: %s", context, err->message);
}
