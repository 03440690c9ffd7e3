#include "base/spelling.h"

#include <string.h>

#include "base/text.h"

/* As "wd" is to "weight-decay". */
static bool is_initials_of(const char *initials, const char *name)
{
    size_t matched = 0;
    for (size_t i = 0; name[i]; i++)
        if ((i == 0 || name[i - 1] == '-') && initials[matched++] != name[i])
            return false;
    return matched > 1 && initials[matched] == '\0';
}

static bool is_short_for(const char *brief, const char *name)
{
    return (strlen(brief) >= 3 && text_starts_with(name, brief)) || is_initials_of(brief, name);
}

/* A short form ranks between one slip of the fingers and two. */
static double unlikeness(const char *a, const char *b)
{
    int edits = text_distance(a, b);
    return edits > 1 && (is_short_for(a, b) || is_short_for(b, a)) ? 1.5 : edits;
}

const char *nearest_name(const char *word, const char *const *names, size_t count)
{
    const char *nearest = NULL;
    for (size_t i = 0; word && names && i < count; i++)
        if (names[i] && (!nearest || unlikeness(word, names[i]) < unlikeness(word, nearest)))
            nearest = names[i];
    return nearest;
}
