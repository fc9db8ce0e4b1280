/* The connection state machine, on a clock of the test's own. */
#include "peer/conn_fsm.h"

#include <errno.h>

#include <criterion/criterion.h>
#include <infiniband/verbs.h>

#include "diag/cause.h"
#include "util/os.h"
#include "util/wheel.h"

#define SESSION(incarnation, count) ((uint64_t)(incarnation) << WEFT_SESSION_COUNT_BITS | (count))
#define OURS SESSION(1, 5)
#define THEIRS SESSION(2, 5)
#define THEIR_NEXT SESSION(2, 6)
#define SUCCESSOR SESSION(3, 1)

#define ENDS (WEFT_DO_CLOSE | WEFT_DO_END)
#define GIVES_UP (ENDS | WEFT_DO_GIVE_UP)
#define ACCEPTS (WEFT_DO_CLOSE | WEFT_DO_ACCEPT)

static struct weft_params params;
static struct weft_conn_input input;
static struct weft_conn conn;
static int warnings;

static void start(void)
{
	params = (struct weft_params){ .dial_timeout = 3 * WEFT_SECOND,
				       .silence_timeout = 60 * WEFT_SECOND };
	input = (struct weft_conn_input){ .params = &params, .now = WEFT_SECOND, .pending = true };
	conn = (struct weft_conn){ .local = OURS };
	warnings = 0;
}

TestSuite(conn, .init = start);

/* Ticks at each time that the machine asks for, until it does something. */
static struct weft_verdict next_verdict_or_warning(void)
{
	struct weft_verdict verdict = { 0 };

	for (int ticks = 0; !verdict.actions; ticks++) {
		uint64_t due = weft_fsm_due(&conn, &input);

		cr_assert(due != WEFT_NEVER && ticks < 3, "it has nothing to do");
		if (due > input.now + 1) {
			input.now = due - 1;
			cr_assert_eq(weft_fsm_tick(&conn, &input).actions, 0, "it acts early");
			input.now = due;
		}
		input.now += due > input.now;
		verdict = weft_fsm_tick(&conn, &input);
	}
	return verdict;
}

/* The same, but a warning is only counted. */
static struct weft_verdict next_verdict(void)
{
	struct weft_verdict verdict;

	while ((verdict = next_verdict_or_warning()).actions == WEFT_DO_WARN)
		warnings++;
	return verdict;
}

static void dial(void)
{
	cr_assert_eq(next_verdict().actions, WEFT_DO_DIAL);
}

static struct weft_verdict accepted_by(uint64_t session, uint32_t generation)
{
	const struct weft_hello answer = { .kind = WEFT_HELLO_ACCEPT,
					   .session = session,
					   .expected = OURS,
					   .generation = generation };

	return weft_fsm_connected(&conn, &input, &answer);
}

static void come_up(void)
{
	dial();
	cr_assert_eq(accepted_by(THEIRS, 0).actions, 0);
	cr_assert_eq(conn.state, WEFT_CONN_UP);
}

static struct weft_verdict rejected_by(uint64_t session, enum weft_rejection rejection)
{
	const struct weft_hello answer = { .kind = WEFT_HELLO_REJECT,
					   .rejection = rejection,
					   .session = session };

	return weft_fsm_rejected(&conn, &input, &answer);
}

static struct weft_verdict request(uint64_t session, uint64_t expected, uint32_t generation,
				   bool yields)
{
	const struct weft_hello hello = { .kind = WEFT_HELLO_DIAL,
					  .session = session,
					  .expected = expected,
					  .generation = generation };

	return weft_fsm_request(&conn, &input, &hello, yields);
}

static void come_up_by_accepting(void)
{
	cr_assert_eq(request(THEIRS, 0, 1, true).actions, ACCEPTS);
	cr_assert_eq(weft_fsm_connected(&conn, &input, NULL).actions, 0);
}

static struct weft_verdict fail_with(int error)
{
	return weft_fsm_down(&conn, &input, weft_cause_make(FI_WEFT_BROKEN, 0, error));
}

/* Answers every dial with the error, until the peer is given up or the time is over. */
static struct weft_verdict fail_dials(int error, uint64_t time)
{
	struct weft_verdict verdict = { 0 };

	for (uint64_t end = input.now + time; input.now < end && verdict.actions != GIVES_UP;) {
		verdict = next_verdict();
		if (verdict.actions == WEFT_DO_DIAL)
			verdict = fail_with(error);
	}
	return verdict;
}

Test(conn, it_dials_only_for_work_and_rests_without)
{
	input.pending = false;
	cr_expect_eq(weft_fsm_due(&conn, &input), WEFT_NEVER);
	cr_expect_eq(weft_fsm_tick(&conn, &input).actions, 0);
	input.pending = true;
	come_up();
	cr_expect_eq(input.now, WEFT_SECOND);
	input.pending = false;
	cr_expect_eq(weft_fsm_due(&conn, &input), input.now + params.silence_timeout / 4);
}

Test(conn, refusals_back_off_until_the_dial_timeout)
{
	uint64_t pause = WEFT_MS;
	struct weft_verdict verdict;

	dial();
	while ((verdict = fail_with(ECONNREFUSED)).actions == WEFT_DO_CLOSE) {
		uint64_t refused = input.now;

		cr_assert_lt(refused, WEFT_SECOND + params.dial_timeout);
		dial();
		cr_assert_leq(input.now - refused, 250 * WEFT_MS);
		cr_assert_geq(input.now - refused, pause);
		pause = input.now - refused;
	}
	cr_expect_eq(pause, 250 * WEFT_MS);
	cr_expect_geq(input.now, WEFT_SECOND + params.dial_timeout);
	cr_expect_eq(verdict.actions, GIVES_UP);
	cr_expect_eq(verdict.cause, weft_cause_make(FI_WEFT_REFUSED, 0, ECONNREFUSED));
	cr_expect_eq(conn.state, WEFT_CONN_IDLE);
	/* The next operation has the whole time again. */
	cr_expect_neq(fail_dials(ECONNREFUSED, 2 * WEFT_SECOND).actions, GIVES_UP);
}

Test(conn, a_timeout_of_zero_is_no_limit)
{
	params.dial_timeout = 0;
	cr_expect_neq(fail_dials(ECONNREFUSED, 600 * WEFT_SECOND).actions, GIVES_UP);
	params.silence_timeout = 0;
	cr_expect_neq(fail_dials(EHOSTUNREACH, 600 * WEFT_SECOND).actions, GIVES_UP);
}

Test(conn, an_unreachable_host_is_silent_and_the_verbs_status_is_kept)
{
	struct weft_verdict verdict;

	come_up();
	weft_fsm_down(&conn, &input, weft_cause_make(FI_WEFT_BROKEN, IBV_WC_RETRY_EXC_ERR, 0));
	verdict = fail_dials(EHOSTUNREACH, 600 * WEFT_SECOND);
	cr_expect_eq(input.now, WEFT_SECOND + params.silence_timeout);
	cr_expect_eq(verdict.cause, weft_cause_make(FI_WEFT_SILENT, IBV_WC_RETRY_EXC_ERR, 0));
	cr_expect_eq(verdict.former, THEIRS);
}

Test(conn, a_limit_of_our_own_is_named_in_place_of_the_refusals)
{
	struct weft_verdict verdict;

	do {
		dial();
		verdict = weft_fsm_down(&conn, &input, FI_WEFT_NO_DESCRIPTORS);
	} while (verdict.actions != GIVES_UP);
	cr_expect_eq(verdict.cause, FI_WEFT_NO_DESCRIPTORS);
}

Test(conn, a_successful_redial_resets_no_deadline)
{
	struct weft_verdict verdict;
	int redials = 0;

	input.unacked = true;
	come_up();
	while ((verdict = next_verdict()).actions != GIVES_UP) {
		if (verdict.actions != WEFT_DO_DIAL)
			continue;
		accepted_by(THEIRS, 0);
		weft_fsm_tick(&conn, &input);
		cr_assert_lt(++redials, 10);
	}
	cr_expect_gt(redials, 0);
	cr_expect_eq(input.now, WEFT_SECOND + params.silence_timeout);
	cr_expect_eq(FI_WEFT_CAUSE(verdict.cause), FI_WEFT_SILENT);
}

Test(conn, a_peer_that_answers_heartbeats_is_never_given_up)
{
	come_up();
	while (input.now < 10 * params.silence_timeout) {
		uint64_t before = input.now;

		cr_assert_eq(next_verdict().actions, WEFT_DO_PING);
		cr_assert_gt(input.now, before);
		weft_fsm_heard(&conn, input.now);
	}
}

Test(conn, silence_counts_only_from_when_work_is_pending)
{
	uint64_t posted;

	come_up();
	input.pending = false;
	weft_fsm_tick(&conn, &input);
	posted = input.now += 3600 * WEFT_SECOND;
	input.pending = true;
	cr_expect_eq(next_verdict().actions, WEFT_DO_PING);
	cr_expect_gt(input.now, posted);
}

Test(conn, a_link_that_served_is_replaced_at_once_and_a_flapping_one_is_not)
{
	come_up();
	fail_with(ECONNRESET);
	come_up();
	cr_expect_eq(input.now, WEFT_SECOND);
	fail_with(ECONNRESET);
	come_up();
	cr_expect_gt(input.now, WEFT_SECOND);
	cr_expect_eq(conn.generation, 3);
}

Test(conn, an_idle_session_is_kept_for_the_silence_timeout)
{
	struct weft_verdict verdict;

	come_up_by_accepting();
	input.pending = false;
	fail_with(ECONNRESET);
	verdict = next_verdict();
	cr_expect_eq(input.now, WEFT_SECOND + params.silence_timeout);
	cr_expect_eq(verdict.actions, ENDS);
	cr_expect_eq(request(THEIRS, SESSION(1, 4), 9, true).rejection, WEFT_REJECT_UNKNOWN);
}

Test(conn, of_two_crossed_dials_both_sides_choose_the_same)
{
	const struct weft_hello low = { .kind = WEFT_HELLO_DIAL,
					.session = THEIRS,
					.name = { { 9 }, { 0, 1 } } };
	const struct weft_hello high = { .kind = WEFT_HELLO_DIAL,
					 .session = OURS,
					 .name = { { 9 }, { 0, 2 } } };
	struct weft_hello twin = low;

	twin.session = OURS;
	cr_expect(weft_fsm_yields(&low.name, THEIRS, &high));
	cr_expect_not(weft_fsm_yields(&high.name, OURS, &low));

	cr_expect_neq(weft_fsm_yields(&low.name, THEIRS, &twin),
		      weft_fsm_yields(&low.name, OURS, &low));

	dial();
	cr_expect_eq(request(THEIRS, 0, 1, false).rejection, WEFT_REJECT_CROSSED);
	cr_expect_eq(conn.state, WEFT_CONN_DIALING);
	cr_expect_eq(request(THEIRS, 0, 1, true).actions, ACCEPTS);
}

Test(conn, losing_crossed_dials_is_no_refusal)
{
	while (input.now < 2 * params.dial_timeout) {
		struct weft_verdict verdict;

		dial();
		verdict = rejected_by(THEIRS, WEFT_REJECT_CROSSED);
		cr_assert(verdict.actions == WEFT_DO_CLOSE && !verdict.cause);
	}
}

Test(conn, a_newer_generation_replaces_a_link_and_a_late_loser_does_not)
{
	dial();
	accepted_by(THEIRS, UINT32_MAX);
	cr_expect_eq(request(THEIRS, 0, UINT32_MAX, true).rejection, WEFT_REJECT_CROSSED);
	cr_expect_eq(request(SESSION(2, 4), 0, 1, true).rejection, WEFT_REJECT_CROSSED);
	cr_expect_eq(conn.state, WEFT_CONN_UP);
	cr_expect_eq(request(THEIRS, OURS, 0, false).actions, ACCEPTS);
	cr_expect_eq(weft_fsm_connected(&conn, &input, NULL).actions, 0);
	cr_expect_eq(conn.state, WEFT_CONN_UP);
}

Test(conn, a_peer_that_gave_us_up_starts_a_new_session)
{
	struct weft_verdict verdict;

	come_up();
	verdict = request(THEIR_NEXT, 0, 1, false);
	cr_expect_eq(verdict.actions, ENDS | WEFT_DO_ACCEPT);
	cr_expect(verdict.cause == FI_WEFT_FORGOTTEN && verdict.former == THEIRS);
	cr_expect_eq(conn.remote, THEIR_NEXT);
}

Test(conn, another_process_must_dial_twice_to_end_a_live_session)
{
	struct weft_verdict verdict;

	come_up();
	verdict = request(SUCCESSOR, 0, 1, true);
	cr_expect(verdict.actions == WEFT_DO_CLOSE && verdict.rejection == WEFT_REJECT_CROSSED);
	cr_expect_eq(conn.remote, THEIRS);
	verdict = request(SUCCESSOR, 0, 2, true);
	cr_expect_eq(verdict.actions, ENDS | WEFT_DO_ACCEPT);
	cr_expect_eq(verdict.cause, FI_WEFT_RESTARTED);
}

Test(conn, each_rejection_of_a_resume_has_its_cause)
{
	static const struct {
		uint64_t session;
		enum weft_rejection rejection;
		unsigned actions;
		enum fi_weft_cause cause;
	} cases[] = {
		{ THEIR_NEXT, WEFT_REJECT_UNKNOWN, ENDS, FI_WEFT_FORGOTTEN },
		{ SUCCESSOR, WEFT_REJECT_UNKNOWN, ENDS, FI_WEFT_RESTARTED },
		{ SUCCESSOR, WEFT_REJECT_ALIAS, ENDS, FI_WEFT_RESTARTED },
		{ SUCCESSOR, WEFT_REJECT_VERSION, GIVES_UP, FI_WEFT_VERSION },
		{ THEIRS, WEFT_REJECT_BUSY, WEFT_DO_CLOSE, FI_WEFT_BROKEN },
		{ THEIRS, 200, WEFT_DO_CLOSE, FI_WEFT_BROKEN },
	};

	for (size_t i = 0; i < weft_count(cases); i++) {
		struct weft_verdict verdict;

		start();
		come_up();
		fail_with(ECONNRESET);
		dial();
		verdict = rejected_by(cases[i].session, cases[i].rejection);
		cr_expect_eq(verdict.actions, cases[i].actions, "case %zu", i);
		cr_expect_eq(FI_WEFT_CAUSE(verdict.cause), cases[i].cause, "case %zu", i);
	}
}

Test(conn, an_acceptance_by_another_session_resumes_nothing)
{
	come_up();
	fail_with(ECONNRESET);
	dial();
	cr_expect_eq(accepted_by(SUCCESSOR, 0).cause, FI_WEFT_PROTOCOL);
	cr_expect(conn.state == WEFT_CONN_WAITING && conn.remote == THEIRS);
}

Test(conn, an_unanswered_handshake_is_abandoned)
{
	dial();
	cr_expect_eq(next_verdict().actions, WEFT_DO_CLOSE);
	cr_expect_eq(request(THEIRS, 0, 1, false).actions, ACCEPTS);
	cr_expect_eq(next_verdict().actions, WEFT_DO_CLOSE);
	dial();
}

Test(conn, after_a_goodbye_the_session_ends_and_cannot_be_resumed)
{
	struct weft_verdict verdict;

	come_up();
	weft_fsm_goodbye(&conn, &input);
	cr_expect_eq(request(THEIRS, OURS, 1, true).rejection, WEFT_REJECT_UNKNOWN);
	verdict = next_verdict();
	cr_expect(verdict.actions == ENDS && verdict.cause == FI_WEFT_CLOSED);
}

Test(conn, a_mere_goodbye_is_worth_one_dial)
{
	come_up();
	input.goodbye_only = true;
	fail_with(ECONNRESET);
	dial();
	cr_expect_eq(fail_with(EHOSTUNREACH).actions, GIVES_UP);
}

Test(conn, only_a_refusal_at_a_proven_address_is_quick)
{
	static const int borne[] = { EADDRNOTAVAIL, ENETUNREACH, ECONNRESET, EBUSY, EPERM, EIO };

	for (size_t i = 0; i <= weft_count(borne); i++) {
		struct weft_verdict verdict;

		start();
		come_up();
		fail_with(ECONNRESET);
		input.unproven = i == weft_count(borne);
		verdict = fail_dials(input.unproven ? ECONNREFUSED : borne[i], 600 * WEFT_SECOND);
		cr_expect_eq(input.now, WEFT_SECOND + params.silence_timeout, "case %zu", i);
		cr_expect_eq(FI_WEFT_CAUSE(verdict.cause), FI_WEFT_SILENT, "case %zu", i);
		cr_expect_eq(warnings, 1, "case %zu", i);
	}
}

Test(conn, the_user_is_warned_within_half_a_minute_whatever_the_timeout)
{
	for (uint64_t timeout = 0; timeout <= 1800; timeout += 900) {
		start();
		params.silence_timeout = timeout * WEFT_SECOND;
		come_up();
		input.unacked = true;
		cr_expect_eq(next_verdict_or_warning().actions, WEFT_DO_WARN);
		cr_expect_leq(input.now, 30 * WEFT_SECOND);
	}
}

Test(conn, links_that_connect_and_carry_nothing_long_point_to_the_mtu)
{
	struct weft_verdict verdict;

	input.unacked = input.bulky = true;
	come_up();
	while ((verdict = next_verdict()).actions != GIVES_UP) {
		if (verdict.actions == WEFT_DO_DIAL)
			accepted_by(THEIRS, 0);
	}
	cr_expect_eq(verdict.cause, weft_cause_make(FI_WEFT_SILENT, 0, EMSGSIZE));
}

Test(conn, the_back_off_has_jitter)
{
	uint64_t pauses[2];

	for (unsigned i = 0; i < 2; i++) {
		start();
		fail_dials(ECONNREFUSED, WEFT_SECOND);
		dial();
		input.random = i * 1023;
		fail_with(ECONNREFUSED);
		pauses[i] = weft_fsm_due(&conn, &input) - input.now;
	}
	cr_expect(pauses[1] < pauses[0] * 2 / 3 && pauses[1] >= pauses[0] / 2);
}

Test(conn, a_dial_that_waits_its_turn_is_not_repeated)
{
	input.queued = true;
	dial();
	while (!(weft_fsm_tick(&conn, &input).actions & WEFT_DO_CLOSE))
		input.now = weft_fsm_due(&conn, &input);
	cr_expect_eq(input.now, WEFT_SECOND + params.silence_timeout / 3 * 2);
}

Test(conn, a_winner_whose_dial_does_not_get_through_yields)
{
	uint32_t generation = 1;

	dial();
	while (generation < 10)
		cr_expect_eq(request(THEIRS, 0, generation++, false).rejection,
			     WEFT_REJECT_CROSSED);
	input.now += WEFT_SECOND;
	cr_expect_eq(request(THEIRS, 0, generation, false).actions, ACCEPTS);
}

Test(conn, a_winner_that_was_only_descheduled_does_not_yield)
{
	dial();
	cr_expect_eq(request(THEIRS, 0, 1, false).rejection, WEFT_REJECT_CROSSED);
	input.now += WEFT_SECOND;
	cr_expect_eq(request(THEIRS, 0, 2, false).rejection, WEFT_REJECT_CROSSED);
}

Test(conn, the_side_that_dialed_dials_again_without_work)
{
	come_up();
	input.pending = false;
	fail_with(ECONNRESET);
	dial();
	cr_expect_eq(input.now, WEFT_SECOND);
}

Test(conn, an_idle_link_to_a_vanished_host_is_closed_and_forgotten_in_time)
{
	come_up_by_accepting();
	input.pending = false;
	input.removed = true;
	weft_fsm_alive(&conn, input.now);
	cr_expect_eq(next_verdict().actions, WEFT_DO_PROBE);
	cr_expect_eq(next_verdict().actions, WEFT_DO_PROBE);
	cr_expect_eq(next_verdict().actions, WEFT_DO_CLOSE);
	input.remembered = true;
	cr_expect_eq(weft_fsm_due(&conn, &input), WEFT_NEVER);
	input.remembered = false;
	cr_expect_eq(next_verdict().actions, ENDS);
	cr_expect_eq(input.now, WEFT_SECOND + params.silence_timeout);
}

Test(conn, a_stopped_peer_that_is_only_awaited_is_told_of_and_kept)
{
	come_up();
	input.pending = false;
	input.awaited = input.remembered = input.delivered = true;
	while (input.now < 10 * params.silence_timeout)
		cr_assert_eq(next_verdict().actions, WEFT_DO_PROBE);
	cr_expect_eq(warnings, 1);
}

Test(conn, an_idle_stranger_is_kept_through_any_outage_shorter_than_the_timeout)
{
	uint64_t asked;

	come_up();
	input.pending = false;
	cr_assert_eq(next_verdict().actions, WEFT_DO_PROBE);
	asked = input.now;
	while (next_verdict().actions != ENDS)
		continue;
	cr_expect_eq(input.now, asked + params.silence_timeout);
}

Test(conn, a_peer_that_timed_out_first_does_not_hide_the_mtu)
{
	input.unacked = input.bulky = true;
	come_up();
	cr_assert_eq(next_verdict().actions, WEFT_DO_CLOSE);
	come_up();
	fail_with(ECONNRESET);
	dial();
	cr_expect_eq(rejected_by(THEIR_NEXT, WEFT_REJECT_UNKNOWN).cause,
		     weft_cause_make(FI_WEFT_SILENT, 0, EMSGSIZE));
}
