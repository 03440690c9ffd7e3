/* Interrupts. The first asks the work to stop, and a later one ends the program at once. */
#ifndef VIT22_CLI_SIGNALS_H
#define VIT22_CLI_SIGNALS_H

/* Catches SIGINT, SIGTERM and SIGUSR1, and makes a closed pipe or a file size limit an ordinary failed write. */
void signals_catch(void);
/* The first signal's number, or 0. */
int signals_received(void);
/* A monotonic clock that a signal handler may read. */
long long clock_milliseconds(void);

#endif
