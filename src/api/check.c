/* Checking and splitting a data set, which need no model. */
#include "api/boundary.h"
#include "api/handles.h"
#include "api/table.h"
#include "base/memory.h"
#include "data/mistakes.h"
#include "data/problems.h"
#include "data/splitting.h"
#include "model/model_save.h"

static const double usual_fraction = 0.1;

static dataset *open_data(const char *path, const options *o, const vit22_observer *observer, vit22_error *err)
{
    dataset *data = dataset_open_for_survey(path, o->job.frames > 0 ? MEDIA_VIDEOS : MEDIA_IMAGES, err);
    if (data && dataset_warn_of_layout(data, observer, err))
        return data;
    dataset_close(data);
    return NULL;
}

static survey_options survey_options_of(const options *o, const vit22_observer *observer)
{
    return (survey_options){options_threads(o), o->job.similar, o->job.group, observer};
}

/* ---- Checking ---- */

static bool tabulate_classes(const dataset *data, const class_size *sizes, vit22_table **table, vit22_error *err)
{
    table_draft draft = {0};
    for (size_t i = 0; table && i < data->classes.count; i++) {
        api_table_row(&draft);
        api_table_text(&draft, "class", data->classes.items[i]);
        api_table_number(&draft, "count", (double)sizes[i].total);
        for (split_kind kind = 0; !data->unsplit && kind < SPLIT_COUNT; kind++)
            api_table_number(&draft, split_name(kind), (double)sizes[i].in[kind]);
    }
    return api_table_finish(&draft, table, err);
}

typedef struct {
    table_draft draft;
    int64_t counts[PROBLEM_KIND_COUNT], total;
} problem_list;

static void add_sample(table_draft *draft, const char *column, const data_sample *sample)
{
    text_buffer name = {0};
    if (sample)
        buffer_format(&name, "%s", sample->path);
    if (sample && sample->idx)
        buffer_format(&name, "[%lld]", (long long)sample->item);
    draft->failed |= name.failed;
    api_table_text(draft, column, name.text);
    buffer_free(&name);
}

static void add_problem(void *context, const problem *found)
{
    problem_list *list = context;
    list->counts[found->kind]++;
    list->total++;
    api_table_row(&list->draft);
    api_table_text(&list->draft, "kind", problem_names[found->kind]);
    api_table_text(&list->draft, "class", found->class_name);
    add_sample(&list->draft, "path", found->sample);
    api_table_text(&list->draft, "reason", found->reason);
    add_sample(&list->draft, "other", found->other);
}

static bool report_on(const survey *s, vit22_check_result *result, vit22_table **classes, vit22_table **problems,
                      vit22_error *err)
{
    class_size *sizes = problems_count_classes(s, err);
    if (!sizes)
        return false;
    problem_list list = {0};
    problems_visit(s, sizes, add_problem, &list);
    bool ok = api_table_finish(&list.draft, problems, err) && tabulate_classes(s->data, sizes, classes, err);
    const int64_t *counts = list.counts;
    if (ok)
        api_copy(result, &(vit22_check_result){
                             .size = sizeof(vit22_check_result),
                             .count = s->count - counts[PROBLEM_UNREADABLE],
                             .classes = (int64_t)s->data->classes.count,
                             .imbalance = problems_imbalance(s, sizes),
                             .problems = list.total,
                             .unreadable = counts[PROBLEM_UNREADABLE],
                             .duplicates = counts[PROBLEM_DUPLICATE] + counts[PROBLEM_CONFLICT],
                             .leaks = counts[PROBLEM_LEAK] + counts[PROBLEM_GROUP_LEAK],
                             .left_out = s->data->left_out,
                         });
    mem_free(sizes);
    return ok;
}

vit22_status vit22_check(const char *data, const vit22_options *given_options, const vit22_observer *observer,
                         vit22_check_result *result, vit22_table **classes, vit22_table **problems, vit22_error *err)
{
    err = OR_SPARE(err);
    if (classes)
        *classes = NULL;
    if (problems)
        *problems = NULL;
    if (!(NEED(data) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    survey s = {0};
    dataset *set = open_data(data, &o, &watcher, err);
    bool ok = set && survey_take(set, survey_options_of(&o, &watcher), &s, err) &&
              report_on(&s, result, classes, problems, err);
    if (!ok && problems) {
        vit22_table_free(*problems);
        *problems = NULL;
    }
    survey_free(&s);
    dataset_close(set);
    return api_status(ok, err);
}

/* ---- Splitting ---- */

static bool settle_shares(const options *o, deal_options *shares, vit22_error *err)
{
    *shares = (deal_options){.validation = options_given(o, "val-fraction") ? o->recipe.val_fraction : usual_fraction,
                             .test = o->job.test_fraction,
                             .seed = (uint64_t)o->recipe.seed};
    return shares->validation + shares->test < 1 ||
           FAIL(err, VIT22_ERROR_USAGE, "--val-fraction %s and --test-fraction %s leave nothing to train on",
                text_of_real(shares->validation).text, text_of_real(shares->test).text);
}

vit22_status vit22_split(const char *data, const char *output, const vit22_options *given_options,
                         const vit22_observer *observer, vit22_split_result *result, vit22_error *err)
{
    err = OR_SPARE(err);
    if (!(NEED(data) && NEED(output) && SIZED_IF_GIVEN(observer) && SIZED_IF_GIVEN(result)))
        return err->status;
    options o = api_options(given_options);
    vit22_observer watcher = api_observer(observer);
    splitting_options how = {survey_options_of(&o, &watcher), .strict = o.job.strict};
    splitting_result made;
    dataset *set = NULL;
    bool ok = settle_shares(&o, &how.shares, err) && model_save_check(output, o.job.force, err) &&
              (set = open_data(data, &o, &watcher, err)) && splitting_save(set, output, how, &made, err);
    if (ok)
        api_copy(result, &(vit22_split_result){
                             .size = sizeof(vit22_split_result),
                             .train_count = made.counts[SPLIT_TRAIN],
                             .validation_count = made.counts[SPLIT_VALIDATION],
                             .test_count = made.counts[SPLIT_TEST],
                             .skipped = made.skipped,
                             .duplicates = made.copies,
                             .groups = made.groups,
                         });
    dataset_close(set);
    return api_status(ok, err);
}
