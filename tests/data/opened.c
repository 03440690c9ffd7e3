#include "opened.h"

#include <string.h>

#include "base/fault.h"
#include "data/mistakes.h"

dataset *opened;
static text_buffer description, warnings;

__attribute__((destructor)) static void clean_up(void)
{
    dataset_close(opened);
    buffer_free(&description);
    buffer_free(&warnings);
}

bool open_scratch(const char *name)
{
    dataset_close(opened);
    opened = dataset_open(scratch_path("%s", name), &err);
    return opened != NULL;
}

const char *described(const char *prefix)
{
    const char *start = scratch_path("%s", prefix);
    description.length = 0;
    for (split_kind kind = 0; kind < SPLIT_COUNT; kind++) {
        for (int64_t i = 0; i < opened->splits[kind].count; i++) {
            const data_sample *sample = &opened->splits[kind].samples[i];
            assert_true(text_starts_with(sample->path, start));
            buffer_format(&description, "%s=%s%s%s ", sample->path + strlen(start),
                          opened->classes.items[sample->label], sample->group ? "@" : "",
                          sample->group ? sample->group : "");
        }
        buffer_format(&description, "%s", kind == SPLIT_TEST || opened->unsplit ? "" : "| ");
    }
    return description.text;
}

static void on_warning(void *user, const char *message)
{
    (void)user;
    buffer_format(&warnings, "%s\n", message);
}

const char *layout_warnings(void)
{
    warnings.length = 0;
    buffer_append(&warnings, "", 0);
    assert_ok(dataset_warn_of_layout(opened, &(vit22_observer){sizeof(vit22_observer), .warning = on_warning}, &err));
    return warnings.text;
}

static bool open_and_check(const char *name)
{
    return open_scratch(name) && dataset_check(opened, SPLIT_TRAIN, (check_options){1}, &err);
}

void assert_survives_allocation_faults(const char *name)
{
    assert_ok(open_and_check(name));
    data_fingerprint want = dataset_fingerprint(opened, SPLIT_TRAIN);
    size_t remarks = opened->remarks.count;
    int64_t nth = 0, failures = 0;
    do {
        fault_arm(FAULT_ALLOCATION, ++nth);
        if (open_and_check(name)) {
            assert_true(fingerprint_equal(dataset_fingerprint(opened, SPLIT_TRAIN), want));
            assert_int_equal(opened->remarks.count, remarks);
        } else {
            assert_fails(false, VIT22_ERROR_MEMORY, "");
            failures++;
        }
    } while (!fault_pending(FAULT_ALLOCATION));
    fault_arm(FAULT_ALLOCATION, 0);
    assert_true(failures > 20);
}
