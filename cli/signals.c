#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* timeout(1) signals a process and then its whole group. Such an echo is not a request to give up the save. */
enum { ECHO_MILLISECONDS = 250 };

static atomic_int received;
static atomic_llong received_at;

long long clock_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* May run on any thread, and on several at once. */
static void on_signal(int number)
{
    long long now = clock_milliseconds(), first = 0;
    if (atomic_compare_exchange_strong(&received_at, &first, now)) {
        received = number;
    } else if (now - first > ECHO_MILLISECONDS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void signals_catch(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int signals_received(void)
{
    return received;
}
