/* Failing with a message. Internal functions return false and fill `err`, which is never NULL inside the library. */
#ifndef VIT22_BASE_ERROR_H
#define VIT22_BASE_ERROR_H

#include <stdbool.h>

#include "vit22.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The message is kept to one line: control characters from users' text become '?'. */
void error_set(vit22_error *err, vit22_status status, const char *format, ...) PRINTF_LIKE(3);
/* Appends ": " and errno's text. */
void error_set_errno(vit22_error *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts "context: " before the message that is there. */
void error_add_context(vit22_error *err, const char *format, ...) PRINTF_LIKE(2);

/* Each is false, so that `return FAIL(...)` reads well and analysers can see it. */
#define FAIL(err, status, ...) (error_set(err, status, __VA_ARGS__), false)
#define FAIL_ERRNO(err, ...) (error_set_errno(err, __VA_ARGS__), false)
#define FAIL_WITHIN(err, ...) (error_add_context(err, __VA_ARGS__), false)

#endif
