/* The little that vit22 asks of MPI. It is built as a module of its own, which is loaded only in a job of several
 * ranks, and which calls nothing in the library. MPI ends the job if any of this fails. */
#ifndef VIT22_COMM_TRANSPORT_H
#define VIT22_COMM_TRANSPORT_H

#include <stdbool.h>

/* It changes with this file. */
#define TRANSPORT_SYMBOL "vit22_transport_1"

/* MPI's own integer forms of its handles. */
typedef int group_handle, request_handle;

typedef struct {
    group_handle handle;
    int rank, size;
} transport_group;

typedef struct {
    /* All ranks. It starts MPI unless the program has, and `finish` then leaves it running too. */
    transport_group (*start)(void);
    void (*finish)(void);

    /* Those that give the same colour or, for a negative one, that share a host. Ranks keep their order. */
    transport_group (*split)(group_handle group, int colour);
    void (*release)(group_handle group);

    request_handle (*gather)(group_handle group, const void *mine, void *all, int bytes);
    request_handle (*broadcast)(group_handle group, void *bytes, int count, int from);
    request_handle (*send)(group_handle group, const float *values, int count, int to, int tag);
    request_handle (*receive)(group_handle group, float *values, int count, int from, int tag);
    /* Lets all transfers advance. Once it is true, the request is gone. */
    bool (*is_done)(request_handle request);
    void (*advance)(void);
} transport;

#endif
