/*
 * The wire between two guests is cut in the middle of transfers. Both guests run this program,
 * under "lab --pair", and meet through files. Soft-RoCE retries for ever unless the lab was given
 * --short-retry, which the cases about exhausted retries need.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/script.h"

#define TRANSFERS 4
#define TRANSFER_SIZE (2 * MIB)
#define FETCHES 3
#define STATUS_WORDS "transport retry counter exceeded"
#define STATUS_NUMBER 12 /* IBV_WC_RETRY_EXC_ERR */

static struct actor *local, remote;
static struct usage baseline;
static unsigned port;

static const char *lab_setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		skip("runs only under tests/lab/lab --pair");
	return value;
}

static void meet(void)
{
	static unsigned meetings;
	const char *directory = lab_setting("WEFT_LAB_SHARED");
	char path[PATH_MAX];

	meetings++;
	actor_await(local);
	snprintf(path, sizeof(path), "%s/%u.%u.%u", directory, port, meetings, local->rank);
	must_system(close(creat(path, 0600)));
	snprintf(path, sizeof(path), "%s/%u.%u.%u", directory, port, meetings, remote.rank);
	eventually(access(path, F_OK) == 0);
}

static void wire(const char *verb)
{
	const char *program = lab_setting("WEFT_LAB_WIRE");
	pid_t child;
	int status;

	if (local->rank == 0) {
		child = fork_dependent();
		if (child == 0)
			must_system(execl(program, program, verb, NULL));
		eventually(waitpid(child, &status, WNOHANG) == child);
		check(status == 0);
	}
	meet();
}

static void greet(uint32_t first)
{
	post(local, SEND, &remote, 1, .size = 8, .first = first);
	post(local, RECEIVE, &remote, 1, .size = 8, .first = first);
	finish(local);
	meet();
}

static void begin(unsigned own_port, const char *silence_timeout)
{
	unsigned rank = strcmp(lab_setting("WEFT_LAB_NODE"), "0") != 0;
	union address address = address_parse(local_address(), own_port);

	port = own_port;
	remote.rank = !rank;
	remote.address = address_parse(lab_setting("WEFT_LAB_PEER"), port);
	set_parameter("SILENCE_TIMEOUT", silence_timeout);
	local = actor_start_at(rank, &address);
	open_endpoint(local, &(struct node_options){ .window = true });
	make_known(local, &remote);
	meet();
	baseline = usage_of(local->process);
	greet(0);
}

/* Some transfers are under way at the cut; the rest, and the atomics, begin on a dead wire. */
static void cut_during_traffic(void)
{
	post(local, SEND, &remote, 2 * TRANSFERS, .size = TRANSFER_SIZE);
	await_unexpected(local, 2 * TRANSFERS);
	meet();
	post(local, RECEIVE, &remote, TRANSFERS, .size = TRANSFER_SIZE);
	wire("cut");
	post(local, RECEIVE, &remote, TRANSFERS, .size = TRANSFER_SIZE);
	post(local, FETCH_ADD, &remote, FETCHES);
}

static void restored_after_retries_are_exhausted(void)
{
	begin(4701, "60s");
	cut_during_traffic();
	eventually(watch(local, 0.1).error || counters(local).breaks > 0);
	check(actor_logged(local, PROVIDER_LINE) == 1);
	check(actor_logged(local, PROVIDER_LINE ".*%s:%u.*" STATUS_WORDS,
			   lab_setting("WEFT_LAB_PEER"), port) == 1);
	meet();
	wire("restore");
	finish(local);
	expect_drained(local);
	check(counters(local).atomics_served <= FETCHES && counters(local).failures == 0);
	meet();
	check(counters(local).atomics_served == FETCHES);
}

static struct statistics leave_cut(double deadline)
{
	struct statistics stats;
	double cut_at;

	cut_during_traffic();
	cut_at = now();
	stats = settle(local);
	note("guest %u: %u operations failed after %.1f s: %s", local->rank, stats.failed,
	     now() - cut_at, stats.text);
	/* The verbs provider of libfabric 1.17 may block for 2 s in a dial. */
	check(now() - cut_at < deadline + 4);
	check(stats.failed >= 2 * TRANSFERS + FETCHES && stats.error == FI_ETIMEDOUT);
	check(strstr(stats.text, lab_setting("WEFT_LAB_PEER")));
	expect_drained(local);
	eventually(usage_of(local->process).device_queues == baseline.device_queues);
	eventually(usage_of(local->process).descriptors == baseline.descriptors);
	meet();
	wire("restore");
	greet(1000);
	return stats;
}

static void left_cut_after_retries_are_exhausted(void)
{
	struct statistics stats;

	/*
	 * The provider itself replaces a link that has been quiet for half of this. The queue pair
	 * must fail first, which takes 6 s and, on a loaded machine, several more.
	 */
	begin(4702, "32s");
	stats = leave_cut(32);
	check(strstr(stats.text, STATUS_WORDS));
	check(FI_WEFT_VERBS_STATUS(stats.prov_errno) == STATUS_NUMBER);
}

static void left_cut_while_retries_go_on(void)
{
	begin(4703, "5s");
	check(FI_WEFT_CAUSE(leave_cut(5).prov_errno) == FI_WEFT_SILENT);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(restored_after_retries_are_exhausted),
		CASE(left_cut_after_retries_are_exhausted),
		CASE(left_cut_while_retries_go_on),
	};

	allow_core_traffic();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 1);
}
