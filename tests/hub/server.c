#include "hub/server.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/test.h"

#define START "HTTP/1.1 "
#define END "\r\nConnection: close\r\n\r\n"

static void send_all(int client, const char *bytes, size_t size)
{
    for (ssize_t sent; size > 0 && (sent = write(client, bytes, size)) > 0; size -= (size_t)sent)
        bytes += sent;
}

static bool read_request(int client, logged_request *r)
{
    char text[4096] = "", target[256];
    for (size_t used = 0; !strstr(text, "\r\n\r\n");) {
        ssize_t got = read(client, text + used, sizeof text - 1 - used);
        if (got <= 0)
            return false;
        used += (size_t)got;
    }
    if (sscanf(text, "%7s %255s", r->method, target) != 2)
        return false;
    r->proxied = strncmp(target, "http://", strlen("http://")) == 0;
    snprintf(r->path, sizeof r->path, "%s", r->proxied ? strchr(target + strlen("http://"), '/') : target);
    const char *range = strstr(text, "\nRange: bytes="), *token = strstr(text, "\nAuthorization: ");
    r->from = range ? strtoul(strchr(range, '=') + 1, NULL, 10) : 0;
    if (token)
        sscanf(token, "\nAuthorization: %63[^\r]", r->token);
    r->at_store = strncmp(r->path, "/store/", strlen("/store/")) == 0;
    return true;
}

static server_fault take_fault(server *s, const logged_request *r, const char *name, bool has_content)
{
    for (server_fault *f = s->faults; f < s->faults + SERVER_FAULTS; f++)
        if (f->times > 0 && strcmp(f->method, r->method) == 0 && strcmp(f->file, name) == 0) {
            if (f->kind >= CUT && !has_content)
                break;
            f->times--;
            return *f;
        }
    return (server_fault){.kind = NO_FAULT};
}

static void send_content(int client, const served_file *file, size_t from, server_fault fault)
{
    from = fault.kind == IGNORE_RANGE ? 0 : from + (fault.kind == SKIP_AHEAD);
    size_t length = fault.kind == END_EARLY ? fault.bytes : file->size - from + (fault.kind == RUN_OVER);
    if (from > 0)
        dprintf(client, START "206 Part\r\nContent-Range: bytes %zu-%zu/%zu", from, from + length - 1, file->size);
    else
        dprintf(client, START "200 OK");
    dprintf(client, "\r\nContent-Length: %zu" END, length);
    if ((fault.kind == CUT || fault.kind == STALL) && fault.bytes < length)
        length = fault.bytes;
    send_all(client, file->bytes + from, length - (fault.kind == CORRUPT));
    if (fault.kind == CORRUPT)
        send_all(client, &(char){(char)~file->bytes[file->size - 1]}, 1);
}

/* Returns whether the connection is done with. */
static bool answer(server *s, int client, const logged_request *r)
{
    const char *name = strrchr(r->path, '/') + 1;
    const served_file *file = NULL;
    for (int i = 0; i < SERVER_FILES; i++)
        if (strcmp(s->files[i].name, name) == 0)
            file = &s->files[i];
    bool redirects = file && file->large && !r->at_store, head = strcmp(r->method, "HEAD") == 0;
    server_fault fault = take_fault(s, r, name, file && !redirects && !head);
    if (fault.kind == HANG_UP || fault.kind == SAY_NOTHING)
        return fault.kind == HANG_UP;
    if (fault.kind == ANSWER)
        dprintf(client, START "%s" END "%s", fault.answer, head ? "" : "<html>A page for people</html>");
    else if (!file && s->terse)
        dprintf(client, START "404 No" END);
    else if (!file)
        dprintf(client, START "404 No\r\nX-Error-Code: EntryNotFound\r\nX-Repo-Commit: %s" END, s->commit);
    else if (redirects)
        dprintf(client,
                START "302 Found\r\nLocation: %s/store/%s\r\nETag: W/\"page\"\r\nContent-Length: 0\r\n"
                      "x-repo-commit: %s\r\nx-linked-etag: \"%s\"\r\nx-linked-size: %zu" END,
                s->store, name, s->commit, file->etag, file->size);
    else if (head)
        dprintf(client, START "200 OK\r\nX-Repo-Commit: %s\r\nETag: W/\"%s\"\r\nContent-Length: %zu" END, s->commit,
                file->etag, file->size);
    else
        send_content(client, file, r->from, fault);
    return fault.kind != STALL;
}

/* `watched` is the two listeners, and then a pipe that closes when the test ends. */
static _Noreturn void serve(server *s, struct pollfd watched[static 3])
{
    signal(SIGPIPE, SIG_IGN);
    while (poll(watched, 3, -1) > 0 && !watched[2].revents) {
        int client = accept(watched[watched[0].revents ? 0 : 1].fd, NULL, NULL);
        logged_request r = {0};
        bool asked = client >= 0 && read_request(client, &r);
        if (asked && s->requests < SERVER_LOG)
            s->log[s->requests++] = r;
        if (client >= 0 && (!asked || answer(s, client, &r)))
            close(client);
    }
    _exit(0);
}

static int bind_any_port(char address[static 32])
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof place;
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&place, size) != 0 ||
        getsockname(descriptor, (struct sockaddr *)&place, &size) != 0)
        fail_here(__FILE__, __LINE__, "cannot bind a loopback port");
    snprintf(address, 32, "http://127.0.0.1:%d", ntohs(place.sin_port));
    return descriptor;
}

server *server_start(void)
{
    server *s = mmap(NULL, sizeof *s, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int lifeline[2];
    if (s == MAP_FAILED || pipe(lifeline) != 0)
        fail_here(__FILE__, __LINE__, "cannot start the server");
    struct pollfd watched[] = {
        {bind_any_port(s->hub), POLLIN}, {bind_any_port(s->store), POLLIN}, {lifeline[0], POLLIN}};
    assert_true(listen(watched[0].fd, 64) == 0 && listen(watched[1].fd, 64) == 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        close(lifeline[1]);
        serve(s, watched);
    }
    for (size_t i = 0; i < 3; i++)
        close(watched[i].fd);
    s->process = child;
    s->lifeline = lifeline[1];
    return s;
}

void server_stop(server *s)
{
    if (!s)
        return;
    close(s->lifeline);
    waitpid(s->process, NULL, 0);
    munmap(s, sizeof *s);
}

const char *server_dead_address(void)
{
    static char address[32];
    if (!address[0])
        bind_any_port(address);
    return address;
}
