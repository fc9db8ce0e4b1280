/*
 * The wire between two guests is cut in the middle of transfers. Soft-RoCE retries for ever unless
 * the lab was given --short-retry, which the cases about exhausted retries need.
 */
#include <string.h>

#include "pair.h"
#include "rail_loss.h"

#define TRANSFERS 4
#define TRANSFER_SIZE (2 * MIB)
#define FETCHES 3
#define STATUS_NUMBER 12 /* IBV_WC_RETRY_EXC_ERR */

static struct usage baseline;

static void greet(uint32_t first)
{
	post(local, SEND, &remote, 1, .size = 8, .first = first);
	post(local, RECEIVE, &remote, 1, .size = 8, .first = first);
	finish(local);
	meet();
}

static void begin(unsigned port, const char *silence_timeout)
{
	set_parameter("SILENCE_TIMEOUT", silence_timeout);
	pair_start(port);
	baseline = usage_of(local->process);
	/* Otherwise the other guest's dial could add its queue pair to the baseline. */
	meet();
	greet(0);
}

/* Some transfers are under way at the cut; the rest, and the atomics, begin on a dead wire. */
static void cut_during_traffic(void)
{
	post(local, SEND, &remote, 2 * TRANSFERS, .size = TRANSFER_SIZE);
	await_unexpected(local, 2 * TRANSFERS);
	meet();
	post(local, RECEIVE, &remote, TRANSFERS, .size = TRANSFER_SIZE);
	wire("cut", 0);
	post(local, RECEIVE, &remote, TRANSFERS, .size = TRANSFER_SIZE);
	post(local, FETCH_ADD, &remote, FETCHES);
}

static void restored_after_retries_are_exhausted(void)
{
	begin(4701, "60s");
	cut_during_traffic();
	eventually(watch(local, 0.1).error || counters(local).breaks > 0);
	check(actor_logged(local, PROVIDER_LINE) == 1);
	check(actor_logged(local, PROVIDER_LINE ".*%s.*" STATUS_WORDS,
			   address_text(&remote.address)) == 1);
	meet();
	wire("restore", 0);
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
	wire("restore", 0);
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
		CASE(a_second_device_takes_over_from_a_dark_wire),
		CASE(a_second_device_takes_over_after_retries_are_exhausted),
		CASE(standby_tcp_takes_over_from_verbs),
		/* The guest does not get its device back, so a boot ends with one of these. */
		{ .name = "the_device_is_removed",
		  .run = the_device_is_removed,
		  .is_optional = true },
		{ .name = "the_card_is_removed", .run = the_card_is_removed, .is_optional = true },
	};

	allow_core_traffic();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 1);
}
