#include "data/problems.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { NOTABLE_IMBALANCE = 10 };

const char *const problem_names[] = {"unreadable", "leak",      "group-leak", "conflict", "duplicate",
                                     "left-out",   "untrained", "one-class",  "imbalance"};

class_size *problems_count_classes(const survey *s, vit22_error *err)
{
    class_size *sizes = mem_alloc(s->data->classes.count, sizeof *sizes, err);
    for (int64_t i = 0; sizes && i < s->count; i++) {
        class_size *size = &sizes[s->items[i].sample->label];
        size->in[s->items[i].split] += survey_is_readable(s, i);
        size->total += survey_is_readable(s, i);
    }
    return sizes;
}

typedef struct {
    size_t smallest, largest;
} extremes;

static extremes find_extremes(const survey *s, const class_size *sizes)
{
    extremes found = {0};
    for (size_t i = 0; i < s->data->classes.count; i++) {
        if (sizes[i].total > sizes[found.largest].total)
            found.largest = i;
        if (sizes[i].total > 0 && (sizes[found.smallest].total == 0 || sizes[i].total < sizes[found.smallest].total))
            found.smallest = i;
    }
    return found;
}

double problems_imbalance(const survey *s, const class_size *sizes)
{
    extremes found = find_extremes(s, sizes);
    return sizes[found.largest].total ? (double)sizes[found.largest].total / (double)sizes[found.smallest].total : NAN;
}

typedef struct {
    const survey *s;
    problem_visitor visit;
    void *context;
} reporter;

PRINTF_LIKE(3) static void report(const reporter *to, problem found, const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    text_print_line(reason, sizeof reason, format, arguments);
    va_end(arguments);
    found.reason = reason;
    if (found.sample)
        found.class_name = to->s->data->classes.items[found.sample->label];
    to->visit(to->context, &found);
}

static void report_unreadable(const reporter *to, const surveyed *item)
{
    const char *reason = item->trouble, *path = item->sample->path;
    if (text_starts_with(reason, path) && text_starts_with(reason + strlen(path), ": "))
        reason += strlen(path) + strlen(": ");
    report(to, (problem){PROBLEM_UNREADABLE, item->sample}, "%s", reason);
}

static void report_copy(const reporter *to, problem_kind wanted, int64_t index)
{
    const survey *s = to->s;
    int64_t leader = clusters_leader(s->copies, index);
    const surveyed *copy = &s->items[index], *first = &s->items[leader];
    const char *what = s->digests[index] == s->digests[leader] ? "the same" : "a similar";
    const char *noun = dataset_noun(s->data);
    problem found = {PROBLEM_DUPLICATE, copy->sample, first->sample};
    if (copy->split != first->split)
        found.kind = PROBLEM_LEAK;
    else if (copy->sample->label != first->sample->label)
        found.kind = PROBLEM_CONFLICT;
    if (leader == index || found.kind != wanted)
        return;
    if (wanted == PROBLEM_LEAK)
        report(to, found, "%s %s is in the %s split", what, noun, split_name(first->split));
    else if (wanted == PROBLEM_CONFLICT)
        report(to, found, "%s %s is labelled '%s'", what, noun, s->data->classes.items[first->sample->label]);
    else
        report(to, found, "%s %s is in this class already", what, noun);
}

static void report_group(const reporter *to, int64_t index)
{
    const surveyed *member = &to->s->items[index], *first = &to->s->items[clusters_leader(to->s->groups, index)];
    if (member->split != first->split)
        report(to, (problem){PROBLEM_GROUP_LEAK, member->sample, first->sample}, "its group, '%s', is in the %s split",
               member->group, split_name(first->split));
}

static void report_classes(const reporter *to, const class_size *sizes)
{
    const dataset *data = to->s->data;
    char *const *names = data->classes.items;
    for (size_t i = 0; i < data->classes.count && data->splits[SPLIT_TRAIN].count > 0; i++)
        if (sizes[i].in[SPLIT_TRAIN] == 0)
            report(to, (problem){PROBLEM_UNTRAINED, .class_name = names[i]}, "it has no readable training %s",
                   dataset_noun(data));
    if (data->classes.count == 1 && data->splits[SPLIT_TRAIN].count > 0)
        report(to, (problem){PROBLEM_ONE_CLASS, .class_name = names[0]},
               "training needs two classes; is this the folder above the data?");
    extremes found = find_extremes(to->s, sizes);
    if (problems_imbalance(to->s, sizes) >= NOTABLE_IMBALANCE)
        report(to, (problem){PROBLEM_IMBALANCE, .class_name = names[found.smallest]},
               "it has %" PRId64 ", and '%s' has %" PRId64 "; judge by balanced accuracy, and try probe --balance",
               sizes[found.smallest].total, names[found.largest], sizes[found.largest].total);
}

void problems_visit(const survey *s, const class_size *sizes, problem_visitor visit, void *context)
{
    reporter to = {s, visit, context};
    for (problem_kind kind = PROBLEM_UNREADABLE; kind <= PROBLEM_DUPLICATE; kind++)
        for (int64_t i = 0; i < s->count; i++) {
            if (!survey_is_readable(s, i)) {
                if (kind == PROBLEM_UNREADABLE)
                    report_unreadable(&to, &s->items[i]);
            } else if (kind == PROBLEM_GROUP_LEAK) {
                report_group(&to, i);
            } else {
                report_copy(&to, kind, i);
            }
        }
    if (s->data->left_out > 0)
        report(&to, (problem){PROBLEM_LEFT_OUT}, "%" PRId64 " of its files, rows or members, as the warnings say",
               s->data->left_out);
    report_classes(&to, sizes);
}
