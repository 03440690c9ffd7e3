#include "base/crowding.h"

#include <math.h>

static const double PATIENCE = 0.1;    /* the loss at which a team is halved */
static const double TRIAL = 0.02;      /* the same, just after a change of size */
static const double RETRY_AFTER = 0.5; /* so failed trials cost 4% */
static const double WORST_LOOP = 0.01; /* one long stall, such as a stopped process's, is not crowding */

static void set_limit(crowding *c, int limit, double now)
{
    *c = (crowding){.lost = PATIENCE - TRIAL, .limit = limit, .retry_at = now + RETRY_AFTER};
}

int crowding_team(crowding *c, int threads, double now)
{
    if (c->limit > 0 && now >= c->retry_at)
        set_limit(c, 0, now);
    return c->limit > 0 && c->limit < threads ? c->limit : threads;
}

void crowding_note(crowding *c, int team, double start, double end, double worked)
{
    if (team <= 1)
        return;
    c->lost = fmax(0, c->lost + fmin(end - start - worked, WORST_LOOP));
    if (c->lost > PATIENCE)
        set_limit(c, team / 2, end);
}
