/* Between the caller's conventions and the library's: optional errors, missing arguments and structs that may grow. */
#ifndef VIT22_API_BOUNDARY_H
#define VIT22_API_BOUNDARY_H

#include "base/error.h"

/* Start a public function with `err = OR_SPARE(err)`. The spare lasts to the end of that block. */
#define OR_SPARE(err) ((err) ? (err) : &(vit22_error){VIT22_OK})

/* What a public function returns. Success clears `err`. */
vit22_status api_status(bool ok, vit22_error *err);

/* Each is true, or fails with a usage error that names the function and its argument. */
#define NEED(argument) ((argument) != NULL || FAIL(err, VIT22_ERROR_USAGE, "%s: %s is NULL", __func__, #argument))
#define NEED_SIZED(argument) (NEED(argument) && SIZED_IF_GIVEN(argument))
#define SIZED_IF_GIVEN(argument)                                                                                       \
    (!(argument) || (argument)->size >= sizeof(size_t) ||                                                              \
     FAIL(err, VIT22_ERROR_USAGE, "%s: set %s->size to the struct's sizeof", __func__, #argument))

/* Between two structs that start with their size, copies the other members that both have. Either may be NULL. */
void api_copy(void *to, const void *from);
/* The caller's observer, which may be NULL or of an older size, with every member present. */
vit22_observer api_observer(const vit22_observer *given);

#endif
