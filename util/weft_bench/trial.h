/*
 * Starts the processes of a trial and collects what they find. The calling process never opens
 * libfabric, so each of its children starts clean.
 */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "results.h"

/* Every figure of the job ends up in the rival's cells, as a sample or as a failure. */
void trial_run(struct results *results, size_t rival, const struct job *job);

/* Runs the serving sides of one client's trials, and returns an exit status when it is done. */
int trial_serve(const struct options *options);

/* Lets the server exit. */
void trial_dismiss_server(const struct options *options);

#endif
