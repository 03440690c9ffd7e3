#include "piped_paths.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"
#include "ranks.h"
#include "signals.h"

#define STOP(status, ...) (console_error(__VA_ARGS__), status)

enum { LIST_SIZE_LIMIT = 1000000000, LEAST_ROOM = 1 << 16, WAIT_MILLISECONDS = 100 };

typedef struct {
    unsigned char *bytes;
    size_t size, room;
    bool ended;
} stream;

static bool make_room(stream *in)
{
    if (in->size < in->room)
        return true;
    size_t room = in->room + in->room / 2 + LEAST_ROOM;
    unsigned char *bytes = realloc(in->bytes, room);
    if (bytes)
        *in = (stream){bytes, in->size, room};
    return bytes != NULL;
}

static int check_size(int64_t size)
{
    return size > LIST_SIZE_LIMIT ? STOP(EXIT_FAILED, "the list on stdin is larger than the limit of 1 GB") : EXIT_DONE;
}

/* It waits in poll, since a read would go on waiting after an interrupt. */
static int read_some(stream *in)
{
    if (signals_received())
        return STOP(EXIT_SIGNAL + signals_received(), "interrupted");
    if (!make_room(in))
        return STOP(EXIT_FAILED, "out of memory while reading stdin");
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, WAIT_MILLISECONDS) <= 0)
        return EXIT_DONE;
    ssize_t got = read(STDIN_FILENO, in->bytes + in->size, in->room - in->size);
    if (got < 0)
        return errno == EINTR || errno == EAGAIN ? EXIT_DONE
                                                 : STOP(EXIT_FAILED, "cannot read stdin: %s", strerror(errno));
    in->size += (size_t)got;
    in->ended = got == 0;
    if (in->size >= 4 && (memcmp(in->bytes, "\xFF\xD8\xFF", 3) == 0 || memcmp(in->bytes, "\x89PNG", 4) == 0))
        return STOP(EXIT_USAGE, "expected a list of paths on stdin, found an image; name its file instead");
    return check_size((int64_t)in->size);
}

int piped_paths_read(path_list *list)
{
    if (ranks_count() > 1)
        return STOP(EXIT_USAGE,
                    "under mpirun only rank 0 has stdin, so '-' cannot be an input; name the files or their "
                    "folder");
    stream in = {0};
    struct stat facts;
    int status = fstat(STDIN_FILENO, &facts) == 0 && S_ISREG(facts.st_mode) ? check_size(facts.st_size) : EXIT_DONE;
    while (status == EXIT_DONE && !in.ended)
        status = read_some(&in);
    if (status == EXIT_DONE && !path_list_parse(in.bytes, in.size, list))
        status = STOP(EXIT_FAILED, "out of memory while reading stdin");
    free(in.bytes);
    return status == EXIT_DONE && list->size == 0 ? STOP(EXIT_FAILED, "stdin lists no paths") : status;
}
