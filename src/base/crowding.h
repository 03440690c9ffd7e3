/* How many threads are worth using now. OpenMP's threads spin as they wait, so two that must share a core, because
 * another program has one, can be tens of times slower than one alone. Times are in seconds. */
#ifndef VIT22_BASE_CROWDING_H
#define VIT22_BASE_CROWDING_H

/* Starts as zeros. */
typedef struct {
    double lost;     /* what teams have lately cost beyond one thread's time for the same tasks */
    int limit;       /* on a team's size, or 0 */
    double retry_at; /* when the limit ends */
} crowding;

/* The team for a loop that starts at `now`: `threads`, or fewer for a while after teams have kept losing time. */
int crowding_team(crowding *c, int threads, double now);
/* Records a loop that ran from `start` to `end`, in which the team's threads spent `worked` on tasks, in all. */
void crowding_note(crowding *c, int team, double start, double end, double worked);

#endif
