/* These tests put their own functions in front of Jansson's and the system's. */
#ifndef VIT22_TESTS_FAULTS_STAND_INS_H
#define VIT22_TESTS_FAULTS_STAND_INS_H

/* From now on, what Jansson allocates in building values counts with the library's own allocations, and can fail. They
 * are thousands and much alike, so only every 23rd does, unless VIT22_EVERY_FAULT is set. */
void count_json_allocations(void);

#endif
