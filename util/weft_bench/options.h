/* The command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "catalog.h"

enum {
	MAX_RIVALS = 8,
	MAX_SETTINGS = 8,
	MAX_ROUNDS = 99,
	EXIT_USAGE = 2
};

struct rival {
	char label[TEXT_SIZE]; /* as the user wrote it */
	char provider[TEXT_SIZE];
	bool bare;
	bool optional;                /* left out of the table if libfabric does not offer it */
	char *settings[MAX_SETTINGS]; /* NAME=VALUE, for its processes' environment */
	size_t setting_count;
};

struct options {
	struct rival rivals[MAX_RIVALS]; /* the first is the one that the ratios are about */
	size_t rival_count;
	bool chosen[TEST_COUNT];
	struct steps steps[AXIS_COUNT];
	uint64_t rounds, time_ms, deadline_ms;
	int cpus[2]; /* measuring, serving */
	const char *address, *server, *client, *port;
	const char *csv_path, *svg_path;
	bool through_core; /* the usual rivals are compared, so ofi_weft has shared memory off */
	bool quiet;
};

/* Exits after --help or --version, and with EXIT_USAGE after saying what is wrong. */
void options_parse(struct options *options, int argc, char **argv);

#endif
