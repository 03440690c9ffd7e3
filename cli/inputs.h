/* The files that predict and embed work through, and what becomes of the job when one of them fails. */
#ifndef VIT22_CLI_INPUTS_H
#define VIT22_CLI_INPUTS_H

#include "command.h"
#include "path_list.h"

/* A folder with no images stays in the list, so that its failure comes in its turn. */
typedef enum { INPUT_NAMED, INPUT_FOUND, INPUT_EMPTY_FOLDER, INPUT_IDX_FOLDER } input_kind;

typedef struct {
    char **paths;
    input_kind *kinds;
    size_t count;
    size_t files;    /* those of the count that are not folders */
    path_list piped; /* what stdin held, which can be read only once */

    bool strict;
    bool wants_videos;      /* of a folder, and not its images */
    const char *stage;      /* for progress; NULL shows none */
    size_t failed, skipped; /* so far: of those that were named, and that were found in folders */
    int stop_status;        /* not EXIT_DONE once the work must end */
} inputs;

/* Replaces each folder among the operands by its images, or by its videos if frames were asked for or it has no images,
 * and "-" by the paths on stdin. Returns an exit status. Free the list after a failure too. */
int inputs_list(const invocation *call, const char *stage, inputs *list);
/* Lists them again if the model was fitted on clips, and otherwise lowers --batch to their number. */
int inputs_suit_model(const invocation *call, const vit22_model *model, inputs *list);
void inputs_free(inputs *list);

/* Reports and counts a failure, and returns it as it was told. `failure` may be NULL for a folder. */
vit22_error inputs_fail(inputs *list, size_t index, const vit22_error *failure);
/* Shows that so many are done, and notices an interrupt or a closed stdout. Returns `stop_status`. */
int inputs_advance(inputs *list, size_t done);
/* The exit status, given what the library's last call left in `err`. */
int inputs_finish(const inputs *list, const vit22_error *err);

/* Refuses a path where a file is already, unless --force was given; only rank 0 looks. Returns an exit status. */
int check_output_is_new(const invocation *call, const char *path);
/* Refuses a DATA that does not exist, before a model is loaded or downloaded for it. Returns an exit status. */
int check_data_exists(const char *path);

#endif
