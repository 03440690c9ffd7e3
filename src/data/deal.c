/* The largest bundles go first, each to the split that most lacks its classes. The small ones then even things out. */
#include "data/deal.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

typedef struct {
    int64_t size, wanted[SPLIT_COUNT], held[SPLIT_COUNT];
} class_account;

typedef struct {
    dealt_sample **members; /* by label */
    int64_t count;
    uint64_t turn;
} bundle;

typedef struct {
    deal_options options;
    class_account *accounts;
    dealt_sample **members;
    bundle *bundles;
    int64_t bundle_count, held[SPLIT_COUNT];
} dealer;

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_bundle(const void *first, const void *second)
{
    const dealt_sample *a = *(dealt_sample *const *)first, *b = *(dealt_sample *const *)second;
    return a->bundle != b->bundle ? ORDER(a->bundle, b->bundle) : ORDER(a->label, b->label);
}

static int by_turn(const void *first, const void *second)
{
    const bundle *a = first, *b = second;
    if (a->count != b->count)
        return ORDER(b->count, a->count);
    return a->turn != b->turn ? ORDER(a->turn, b->turn) : ORDER(a->members, b->members);
}

static void gather_bundles(dealer *d, dealt_sample *samples, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        d->members[i] = &samples[i];
    qsort((void *)d->members, (size_t)count, sizeof(dealt_sample *), by_bundle);
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || d->members[i]->bundle != d->members[i - 1]->bundle)
            d->bundles[d->bundle_count++] = (bundle){d->members + i};
        bundle *b = &d->bundles[d->bundle_count - 1];
        random_stream random = random_start(d->options.seed, RANDOM_SPLIT, d->members[i]->identity, 3);
        b->turn += random_bits(&random);
        b->count++;
        d->accounts[d->members[i]->label].size++;
    }
    qsort(d->bundles, (size_t)d->bundle_count, sizeof *d->bundles, by_turn);
}

/* Rounding is carried from class to class, so that many small classes still fill a split. */
static void set_wants(dealer *d)
{
    const double shares[SPLIT_COUNT] = {0, d->options.validation, d->options.test};
    int64_t seen = 0, due[SPLIT_COUNT] = {0};
    for (class_account *a = d->accounts; a < d->accounts + d->options.classes; a++) {
        seen += a->size;
        a->wanted[SPLIT_TRAIN] = a->size;
        for (split_kind kind = SPLIT_VALIDATION; kind < SPLIT_COUNT; kind++) {
            int64_t owed = llround((double)seen * shares[kind]) - due[kind];
            int64_t most = size_min((int64_t)ceil((double)a->size * shares[kind]), a->wanted[SPLIT_TRAIN] - 1);
            a->wanted[kind] = size_max(0, size_min(owed, most));
            a->wanted[SPLIT_TRAIN] -= a->wanted[kind];
            due[kind] += a->wanted[kind];
        }
    }
}

/* How many members from `first` on share its label. */
static int64_t run_length(const bundle *b, int64_t first)
{
    int64_t end = first;
    while (end < b->count && b->members[end]->label == b->members[first]->label)
        end++;
    return end - first;
}

/* What the split would lack of the bundle's classes, as a share of its wants, with half of the bundle in it. */
static double need_for(const dealer *d, const bundle *b, split_kind kind)
{
    double need = 0;
    for (int64_t i = 0, length; i < b->count; i += length) {
        const class_account *a = &d->accounts[b->members[i]->label];
        length = run_length(b, i);
        if (kind == SPLIT_TRAIN && a->held[kind] == 0)
            return INFINITY;
        need += (double)length * ((double)(a->wanted[kind] - a->held[kind]) - (double)length / 2) /
                fmax((double)a->wanted[kind], 0.5);
    }
    return need;
}

static void count_in(dealer *d, const bundle *b, split_kind kind, int64_t sign)
{
    for (int64_t i = 0; i < b->count; i++) {
        b->members[i]->split = kind;
        d->accounts[b->members[i]->label].held[kind] += sign;
    }
    d->held[kind] += sign * b->count;
}

static bool is_wanted(const dealer *d, split_kind kind)
{
    return (kind == SPLIT_VALIDATION ? d->options.validation : d->options.test) > 0;
}

static void place(dealer *d, const bundle *b)
{
    split_kind best = SPLIT_TRAIN;
    for (split_kind kind = SPLIT_VALIDATION; kind < SPLIT_COUNT; kind++)
        if (is_wanted(d, kind) && need_for(d, b, kind) > need_for(d, b, best))
            best = kind;
    count_in(d, b, best, 1);
}

static bool training_can_spare(const dealer *d, const bundle *b)
{
    for (int64_t i = 0, length; i < b->count; i += length) {
        length = run_length(b, i);
        if (d->accounts[b->members[i]->label].held[SPLIT_TRAIN] <= length)
            return false;
    }
    return b->members[0]->split == SPLIT_TRAIN;
}

/* Gives an empty split the smallest bundle that it can have. */
static bool fill_if_empty(dealer *d, split_kind kind, vit22_error *err)
{
    for (int64_t i = d->bundle_count - 1; i >= 0 && d->held[kind] == 0; i--)
        if (training_can_spare(d, &d->bundles[i])) {
            count_in(d, &d->bundles[i], SPLIT_TRAIN, -1);
            count_in(d, &d->bundles[i], kind, 1);
        }
    return d->held[kind] > 0 || FAIL(err, VIT22_ERROR_USAGE,
                                     "nothing is left for the %s split once each class has something to train on, and "
                                     "copies and groups are kept together",
                                     split_name(kind));
}

bool deal(dealt_sample *samples, int64_t count, deal_options options, vit22_error *err)
{
    dealer d = {options};
    bool ok = (d.accounts = mem_alloc((size_t)options.classes, sizeof *d.accounts, err)) &&
              (d.members = (dealt_sample **)mem_alloc((size_t)count, sizeof(dealt_sample *), err)) &&
              (d.bundles = mem_alloc((size_t)count, sizeof *d.bundles, err));
    if (ok) {
        gather_bundles(&d, samples, count);
        set_wants(&d);
        for (int64_t i = 0; i < d.bundle_count; i++)
            place(&d, &d.bundles[i]);
    }
    for (split_kind kind = SPLIT_VALIDATION; ok && kind < SPLIT_COUNT; kind++)
        ok = !is_wanted(&d, kind) || fill_if_empty(&d, kind, err);
    mem_free(d.bundles);
    mem_free((void *)d.members);
    mem_free(d.accounts);
    return ok;
}
