/* Reading our parameters out of another project's tensors, by a table of names. */
#ifndef VIT22_IMPORT_MAPPING_H
#define VIT22_IMPORT_MAPPING_H

#include "import/shards.h"
#include "model/model_file.h"

enum { RULE_SOURCES = 3 };

typedef enum {
    JOIN_ROWS,         /* each source gives an equal share of the rows; one alone is a renaming */
    JOIN_COLUMNS,      /* each gives the columns of one of the parameter's segments */
    JOIN_SUM,          /* they are added up */
    TAKE_QUERY,        /* the first third of one fused [Q; K; V] */
    TAKE_KEY_VALUE,    /* the rest of it */
    TAKE_PATCH_ROWS,   /* positions, without the class token's */
    ADD_CLASS_POSITION /* a class token, plus the first row of the positions */
} join_kind;

/* In a name, '#' stands for a block's number, and a final '*' for the rest, such as "weight". One of theirs lies under
 * the mapping's prefix, unless it starts with '/'. */
typedef struct {
    const char *ours;
    const char *theirs[RULE_SOURCES];
    join_kind join;
} name_rule;

/* Lists end with a NULL name. Of a parameter's rules, the first whose first source exists applies. A parameter that has
 * no rule has the same name in the checkpoint. */
typedef struct {
    const char *prefix;
    const name_rule *rules[3];     /* tables, of which any may be NULL */
    const char *const *ignored[2]; /* starts of the names, with the prefix or without, of tensors that are not needed */
} mapping;

/* Makes the tensors `file`'s source of weights, which takes them over even if this fails. It checks that every
 * parameter of the card's architecture is there, in its shape, and that no tensor is left over. The mapping's strings
 * are static.
 */
bool mapping_attach(model_file *file, shards *tensors, mapping names, vit22_error *err);

#endif
