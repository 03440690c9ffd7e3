#include "eval/probe/roles.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"

enum {
    MOST_HELD_OUT = 5000, /* they pin an accuracy down to within 1.4 points */
    MOST_TUNING = 5000,
    TUNING_LOGITS = 1 << 25, /* with very many classes, fewer images tune, down to FEWEST_TUNING */
    FEWEST_TUNING = 1000,
    FEW_SHOT_TUNING = 100 /* images to embed for tuning alone, but at least one of each class */
};

static const double held_out_share = 0.2;

/* In the order of the rows. Roles from 0 are the folds among the fitted rows. */
enum { FITTED = MOST_FOLDS, TUNING, REPORTED, UNUSED };

typedef struct {
    uint64_t turn; /* equal only for identical images */
    int64_t image, class_index;
    split_kind split;
    int role;
    bool copy;      /* of the member before it, whose role it shares */
    bool ambiguous; /* always fitted, or else unused */
} member;

typedef struct {
    member *members;
    int64_t count;
    int64_t *tallies, *quotas; /* [classes]: working space */
    role_options options;
    probe_roles *roles;
} casting;

#define ORDER(a, b) ((a) < (b) ? -1 : 1)

static int by_turn(const void *first, const void *second)
{
    const member *a = first, *b = second;
    return a->turn != b->turn ? ORDER(a->turn, b->turn) : ORDER(a->image, b->image);
}

static int by_class(const void *first, const void *second)
{
    const member *a = first, *b = second;
    if (a->split != b->split)
        return ORDER(a->split, b->split);
    return a->class_index != b->class_index ? ORDER(a->class_index, b->class_index) : by_turn(a, b);
}

/* Every training image starts as fitted. */
static void enrol(casting *c, const probe_image *images, int64_t count)
{
    int64_t *class_of = c->tallies;
    for (int64_t i = 0; i < count; i++)
        class_of[images[i].label] |= !images[i].unusable && images[i].split == SPLIT_TRAIN;
    for (int64_t label = 0; label < c->options.classes; label++) {
        class_of[label] = class_of[label] ? c->roles->classes++ : -1;
        if (class_of[label] >= 0)
            c->roles->class_labels[class_of[label]] = label;
    }
    for (int64_t i = 0; i < count; i++) {
        const probe_image *img = &images[i];
        random_stream random = random_start(c->options.seed, RANDOM_SPLIT, img->content, 1);
        if (!img->unusable && class_of[img->label] >= 0)
            c->members[c->count++] = (member){random_bits(&random), i, class_of[img->label], img->split,
                                              img->split == SPLIT_TRAIN ? FITTED : UNUSED};
    }
}

/* Sorts by turn, and shows each run of identical images to `visit`. */
static void visit_twins(casting *c, void (*visit)(probe_roles *roles, member *first, const member *end))
{
    qsort(c->members, (size_t)c->count, sizeof(member), by_turn);
    for (int64_t first = 0, end = 0; first < c->count; first = end) {
        while (end < c->count && c->members[end].turn == c->members[first].turn)
            end++;
        visit(c->roles, c->members + first, c->members + end);
    }
    qsort(c->members, (size_t)c->count, sizeof(member), by_class);
}

static void mark_copies(probe_roles *roles, member *first, const member *end)
{
    const member *original = NULL;
    bool ambiguous = false;
    for (member *m = first; m < end; m++)
        if (m->split == SPLIT_TRAIN) {
            m->copy = original != NULL;
            original = original ? original : m;
            ambiguous |= m->class_index != original->class_index;
        }
    for (member *m = first; ambiguous && m < end; m++)
        if (m->split == SPLIT_TRAIN) {
            m->copy = false;
            m->ambiguous = true;
            roles->ambiguous++;
            roles->an_ambiguous_image = m->image;
        }
}

static void count_leaks(probe_roles *roles, member *first, const member *end)
{
    int64_t used = 0, reported = 0;
    for (const member *m = first; m < end; m++) {
        used += m->role < REPORTED;
        reported += m->role == REPORTED;
    }
    roles->leaked += used ? reported : 0;
}

/* Distinct images of one split and role, that are free to take another. */
typedef struct {
    split_kind split;
    int role;
} pool;

static const pool fitted = {SPLIT_TRAIN, FITTED}, spare = {SPLIT_TRAIN, UNUSED};

static bool in_pool(const member *m, pool p)
{
    return m->split == p.split && m->role == p.role && !m->copy && !m->ambiguous;
}

/* Fills the tallies with each class's part of a pool, up to `most`, and returns their sum. */
static int64_t tally_pool(casting *c, pool p, int64_t most)
{
    int64_t total = 0;
    for (int64_t k = 0; k < c->roles->classes; k++)
        c->tallies[k] = 0;
    for (member *m = c->members; m < c->members + c->count; m++)
        if (in_pool(m, p) && c->tallies[m->class_index] < most) {
            c->tallies[m->class_index]++;
            total++;
        }
    return total;
}

/* Gives a role to the first of each class in a pool, up to its quota. */
static void move_quotas(casting *c, pool from, int role)
{
    for (member *m = c->members; m < c->members + c->count; m++)
        if (in_pool(m, from) && c->quotas[m->class_index]-- > 0)
            m->role = role;
}

/* That share of each tally, with rounding carried from class to class, but leaving each class `keep`. */
static void quotas_by_share(casting *c, double share, int64_t keep)
{
    int64_t seen = 0, due = 0;
    for (int64_t k = 0; k < c->roles->classes; k++) {
        seen += c->tallies[k];
        int64_t quota = llround((double)seen * share) - due;
        due += quota;
        c->quotas[k] = size_min(quota, c->tallies[k] - keep);
    }
}

/* A class keeps two images, so that one can be predicted from the other. */
static void choose_reported(casting *c)
{
    split_kind split = SPLIT_TEST;
    while (split != SPLIT_TRAIN && tally_pool(c, (pool){split, UNUSED}, INT64_MAX) == 0)
        split = split == SPLIT_TEST ? SPLIT_VALIDATION : SPLIT_TRAIN;
    c->roles->reported_split = split;
    if (split != SPLIT_TRAIN) {
        quotas_by_share(c, 1, 0);
        move_quotas(c, (pool){split, UNUSED}, REPORTED);
        return;
    }
    double available = (double)size_max(tally_pool(c, fitted, INT64_MAX), 1);
    quotas_by_share(c, fmin(held_out_share, MOST_HELD_OUT / available), size_max(c->options.shots, 2));
    move_quotas(c, fitted, REPORTED);
}

/* Ambiguous images serve only in a class that has no others. */
static void choose_shots(casting *c)
{
    tally_pool(c, fitted, INT64_MAX);
    for (int64_t k = 0; k < c->roles->classes; k++)
        c->quotas[k] = c->options.shots;
    for (member *m = c->members; m < c->members + c->count; m++) {
        bool eligible = in_pool(m, fitted) || (m->ambiguous && c->tallies[m->class_index] == 0);
        if (m->role == FITTED && !(eligible && c->quotas[m->class_index]-- > 0))
            m->role = UNUSED;
    }
}

/* Leaves a tally for each class that can lend fitted images to folds, and returns their sum. */
static int64_t tally_foldable(casting *c, int64_t *largest)
{
    int64_t total = 0;
    tally_pool(c, fitted, INT64_MAX);
    *largest = 0;
    for (int64_t k = 0; k < c->roles->classes; k++) {
        total += c->tallies[k] = c->tallies[k] > 1 ? c->tallies[k] : 0;
        *largest = size_max(*largest, c->tallies[k]);
    }
    return total;
}

/* Deals fitted images round the folds. A large set has many small folds, of which only the first are used. */
static void deal_folds(casting *c, int64_t limit)
{
    int64_t largest, total = tally_foldable(c, &largest), dealt = 0;
    if (total == 0)
        return;
    int64_t folds = size_max(size_min(largest, MOST_FOLDS), ceil_div(total, limit));
    int64_t used = size_max(size_min(folds, limit * folds / total), 1);
    for (member *m = c->members; m < c->members + c->count; m++)
        if (in_pool(m, fitted) && c->tallies[m->class_index] > 0 && dealt++ % folds < used)
            m->role = (int)((dealt - 1) % folds);
}

static void choose_tuning(casting *c)
{
    int64_t classes = size_max(c->roles->classes, 1), largest, foldable = tally_foldable(c, &largest);
    int64_t limit = size_min(MOST_TUNING, size_max(FEWEST_TUNING, TUNING_LOGITS / classes));
    int64_t each = c->options.shots ? ceil_div(FEW_SHOT_TUNING, classes) : INT64_MAX;
    pool from = {SPLIT_VALIDATION, UNUSED};
    int64_t available = tally_pool(c, from, each);
    if (available == 0 && c->options.shots) {
        from = spare;
        available = tally_pool(c, from, each);
        available = 2 * available >= foldable ? available : 0;
    }
    if (available == 0) {
        deal_folds(c, limit);
        return;
    }
    /* These take no further fits, so they all serve while their logits fit. */
    quotas_by_share(c, fmin((double)size_max(limit, TUNING_LOGITS / classes) / (double)available, 1), 0);
    move_quotas(c, from, TUNING);
}

/* With shots, a copy would count twice, and so is never fitted. */
static void settle_copies(casting *c)
{
    for (member *m = c->members; m < c->members + c->count; m++) {
        if (m->copy)
            m->role = c->options.shots && m[-1].role != REPORTED ? UNUSED : m[-1].role;
        c->roles->class_sizes[m->class_index] += m->split == SPLIT_TRAIN && m->role != REPORTED;
    }
}

static void list_rows(const casting *c)
{
    probe_roles *r = c->roles;
    for (int role = 0; role < UNUSED; role++) {
        row_range range = {r->rows, 0};
        for (member *m = c->members; m < c->members + c->count; m++) {
            if (m->role == role) {
                r->images[r->rows] = m->image;
                r->labels[r->rows++] = m->class_index;
                range.count++;
            }
        }
        if (role == FITTED) {
            r->fitted = r->rows;
        } else if (role == REPORTED) {
            r->reported = range;
        } else if (range.count > 0) {
            r->folds[r->fold_count++] = range;
            r->tuning += range.count;
        }
    }
}

bool roles_assign(const probe_image *images, int64_t count, role_options options, probe_roles *roles, vit22_error *err)
{
    *roles = (probe_roles){0};
    casting c = {.options = options, .roles = roles};
    size_t classes = (size_t)options.classes;
    bool ok = (c.members = mem_alloc((size_t)count, sizeof(member), err)) &&
              (c.tallies = mem_alloc(classes, sizeof(int64_t), err)) &&
              (c.quotas = mem_alloc(classes, sizeof(int64_t), err)) &&
              (roles->images = mem_alloc((size_t)count, sizeof(int64_t), err)) &&
              (roles->labels = mem_alloc((size_t)count, sizeof(int64_t), err)) &&
              (roles->class_labels = mem_alloc(classes, sizeof(int64_t), err)) &&
              (roles->class_sizes = mem_alloc(classes, sizeof(int64_t), err));
    if (ok) {
        enrol(&c, images, count);
        visit_twins(&c, mark_copies);
        choose_reported(&c);
        if (options.shots)
            choose_shots(&c);
        choose_tuning(&c);
        settle_copies(&c);
        visit_twins(&c, count_leaks);
        list_rows(&c);
    }
    mem_free(c.quotas);
    mem_free(c.tallies);
    mem_free(c.members);
    return ok;
}

void roles_free(probe_roles *roles)
{
    mem_free(roles->class_sizes);
    mem_free(roles->class_labels);
    mem_free(roles->labels);
    mem_free(roles->images);
    *roles = (probe_roles){0};
}
