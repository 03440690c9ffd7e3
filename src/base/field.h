/* A struct's members by name, so that one table serves flags, help and JSON. */
#ifndef VIT22_BASE_FIELD_H
#define VIT22_BASE_FIELD_H

#include "base/text.h"

enum { FIELD_TEXT_SIZE = 4096 };

typedef enum {
    FIELD_INT,    /* int64_t */
    FIELD_REAL,   /* double */
    FIELD_SWITCH, /* bool, written on or off (true and false are read too) */
    FIELD_CHOICE, /* an enum, written as one of `choices` */
    FIELD_BYTES,  /* int64_t, written as 8G or 500M */
    FIELD_TEXT    /* char[FIELD_TEXT_SIZE] */
} field_type;

/* A table of these ends with a NULL name. */
typedef struct {
    const char *name; /* as the flag, without its dashes: "mlp-width". In JSON it is "mlp_width" */
    field_type type;
    size_t offset;
    double min, max;            /* numbers: the range, ends included */
    const char *const *choices; /* ends with NULL */
    const char *help;
} field;

/* Takes '-' and '_' as the same. NULL if there is none. */
const field *field_find(const field *table, const char *name);
/* A bad value is VIT22_ERROR_USAGE, with a message that names the field, the value and what it may be. */
bool field_set(const field *f, void *record, const char *text, vit22_error *err);
/* Text that field_set reads back exactly. It may point into `space` or the record. */
const char *field_get(const field *f, const void *record, short_text *space);
bool field_equal(const field *f, const void *record, const void *other);
void field_copy(const field *f, void *to, const void *from);

#endif
