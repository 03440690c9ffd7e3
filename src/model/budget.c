#include "model/budget.h"

#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"

int64_t budget_limit(int64_t max_memory)
{
    return max_memory > 0 ? max_memory : machine_memory();
}

int64_t budget_largest_fit(const memory_job *job, int64_t max_memory)
{
    int64_t limit = budget_limit(max_memory), fits = 0, most = job->images;
    while (fits < most) {
        int64_t middle = most - (most - fits) / 2, bytes = job->bytes(job->context, middle);
        if (bytes <= limit && bytes < INT64_MAX)
            fits = middle;
        else
            most = middle - 1;
    }
    return fits;
}

int64_t budget_reserve(int threads)
{
    enum { PROGRAM_BYTES = 16 << 20, THREAD_BYTES = 12 << 20 };
    return PROGRAM_BYTES + (int64_t)threads * THREAD_BYTES;
}

int64_t budget_comfortable_fit(const memory_job *job, int64_t max_memory, int threads)
{
    int64_t limit = size_max(1, budget_limit(max_memory) - budget_reserve(threads));
    return size_max(budget_largest_fit(job, limit), size_min(1, budget_largest_fit(job, max_memory)));
}

#define SHORTFALL "%s needs %s of memory, but %s %s"

bool budget_check(const memory_job *job, int64_t max_memory, vit22_error *err)
{
    int64_t fits = budget_largest_fit(job, max_memory);
    if (fits == job->images)
        return true;
    short_text needed = text_of_bytes(job->bytes(job->context, job->images));
    short_text limit = text_of_bytes(budget_limit(max_memory));
    const char *bound = max_memory > 0 ? "--max-memory is" : "this machine has";
    const char *more = max_memory > 0 ? "raise --max-memory" : "use a machine with more memory";

    if (!job->batch_flag || job->images == 1)
        return FAIL(err, VIT22_ERROR_MEMORY, SHORTFALL "; choose a smaller model, or %s", job->name, needed.text, bound,
                    limit.text, more);
    if (fits > 0)
        return FAIL(err, VIT22_ERROR_MEMORY, SHORTFALL "; it would fit with %s %lld", job->name, needed.text, bound,
                    limit.text, job->batch_flag, (long long)fits);
    return FAIL(err, VIT22_ERROR_MEMORY, SHORTFALL "; even %s 1 needs %s, so choose a smaller model, or %s", job->name,
                needed.text, bound, limit.text, job->batch_flag, text_of_bytes(job->bytes(job->context, 1)).text, more);
}
