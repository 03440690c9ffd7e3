/* Words such as "shard-{000..015}.tar" and "{train,val}.tar", expanded as a shell would. Braces do not nest. */
#ifndef VIT22_DATA_BRACES_H
#define VIT22_DATA_BRACES_H

#include "base/error.h"

enum { BRACE_PAIR_LIMIT = 8, BRACE_WORD_LIMIT = 1000000 };

/* True if it has a range of numbers or a list. Other braces stand for themselves. */
bool braces_present(const char *pattern);

/* Offers each word in order, and stops when `take` fails. Going past either limit is VIT22_ERROR_USAGE, at once. */
typedef bool word_taker(void *context, const char *word, vit22_error *err);
bool braces_expand(const char *pattern, word_taker *take, void *context, vit22_error *err);

#endif
