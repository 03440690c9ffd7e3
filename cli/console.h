/* Messages on stderr, a line each, and whether results reached stdout. */
#ifndef VIT22_CLI_CONSOLE_H
#define VIT22_CLI_CONSOLE_H

#include "command.h"

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

/* Call it before any file is opened. */
void console_open(void);
/* Drops progress and notes, but not warnings or errors. */
void console_set_quiet(bool quiet);
/* Drops everything, results too. */
void console_mute(void);
/* Until it is given NULL, errors are not shown, and the first one's message is kept there. */
void console_hold_errors(vit22_error *first);

void console_error(const char *format, ...) PRINTF_LIKE;
void console_warning(const char *format, ...) PRINTF_LIKE;
/* Says what went wrong, and returns the exit status for it. */
int console_failure(const vit22_error *err);
/* The same, and after an interrupt how to carry on. */
int console_resumable_failure(const vit22_error *err, bool forced);

/* Shows the library's progress, notes and warnings, and stops its work after an interrupt. */
extern const vit22_observer console_observer;

/* False once any write to stdout has failed, which it says the first time. */
bool console_flush(void);

#endif
