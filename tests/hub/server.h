/* A stand-in for the hub on the loopback interface, with one repository and faults to order. It runs in a process of
 * its own, which shares this struct with the test and ends with it. */
#ifndef VIT22_TESTS_HUB_SERVER_H
#define VIT22_TESTS_HUB_SERVER_H

#include <stdbool.h>
#include <stddef.h>

enum { SERVER_FILES = 8, SERVER_FAULTS = 4, SERVER_LOG = 512, SERVER_FILE_BYTES = 1200000, ALWAYS = 1 << 30 };

typedef struct {
    char name[64], etag[80];
    bool large; /* the hub redirects to its store, on another port */
    size_t size;
    char bytes[SERVER_FILE_BYTES];
} served_file;

typedef enum {
    NO_FAULT,
    ANSWER,       /* with `answer`: a status and headers */
    HANG_UP,      /* before any answer */
    SAY_NOTHING,  /* and keep the connection */
    CUT,          /* the connection after `bytes` of content */
    STALL,        /* after `bytes` */
    END_EARLY,    /* after `bytes`, with a length that agrees */
    RUN_OVER,     /* by a byte */
    CORRUPT,      /* the last byte */
    IGNORE_RANGE, /* and send it all */
    SKIP_AHEAD    /* of the range that was asked for */
} server_fault_kind;

/* A request meets the first fault that has its method and file, and `times` left. Content faults wait for content. */
typedef struct {
    char method[8], file[64];
    server_fault_kind kind;
    int times;
    size_t bytes;
    char answer[512];
} server_fault;

typedef struct {
    char method[8], path[256], token[64];
    bool at_store, proxied;
    size_t from;
} logged_request;

typedef struct {
    char hub[32], store[32]; /* "http://127.0.0.1:PORT" */
    char commit[41];
    bool terse; /* a 404 has no headers, as some mirrors' have none */
    served_file files[SERVER_FILES];
    server_fault faults[SERVER_FAULTS];
    logged_request log[SERVER_LOG];
    int requests;
    int process, lifeline;
} server;

server *server_start(void);
/* NULL does nothing. */
void server_stop(server *s);
/* An address of the test's own at which nothing listens. */
const char *server_dead_address(void);

#endif
