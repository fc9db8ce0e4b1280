/* What one session leaves for the next. */
#include "peer/fate.h"

#include <criterion/criterion.h>

#include "diag/cause.h"
#include "wire/hello.h"

/* The nth session of the process with this incarnation. */
#define SESSION(incarnation, n) ((uint64_t)(incarnation) << WEFT_SESSION_COUNT_BITS | (n))

static struct weft_fate fate;

static void end(uint64_t session, int cause, bool lost_sends)
{
	weft_fate_abandon(&fate, session, cause, lost_sends);
	weft_fate_end(&fate, session, cause);
}

Test(fate, only_sessions_that_met_a_peer_are_counted)
{
	end(0, FI_WEFT_REFUSED, false);
	cr_expect(fate.session_epoch == 0 && fate.ended_by == 0);
	end(SESSION(7, 1), FI_WEFT_SILENT, false);
	cr_expect(fate.session_epoch == 1 && fate.ended_by == FI_WEFT_SILENT);
	cr_expect_not(weft_fate_meet(&fate, SESSION(7, 2)).has_gap);
}

Test(fate, a_gap_fails_one_operation_to_the_same_process_and_none_to_another)
{
	end(SESSION(7, 1), FI_WEFT_SILENT, true);
	cr_expect_not(weft_fate_meet(&fate, SESSION(8, 1)).has_gap);
	cr_expect_not(weft_fate_take_gap(&fate));
	cr_expect(weft_fate_meet(&fate, SESSION(7, 2)).has_gap);
	cr_expect(weft_fate_take_gap(&fate));
	cr_expect_not(weft_fate_take_gap(&fate));
	cr_expect_not(weft_fate_meet(&fate, SESSION(7, 2)).has_gap);
}

Test(fate, a_gap_that_was_not_reported_outlives_the_next_session)
{
	end(SESSION(7, 1), FI_WEFT_SILENT, true);
	weft_fate_meet(&fate, SESSION(7, 2));
	end(SESSION(7, 2), FI_WEFT_SILENT, false);
	cr_expect_not(weft_fate_take_gap(&fate), "a successor must not get it");
	cr_expect(weft_fate_meet(&fate, SESSION(7, 3)).has_gap);
}

Test(fate, a_peer_that_said_goodbye_has_no_gap)
{
	end(SESSION(7, 1), FI_WEFT_SILENT, true);
	weft_fate_meet(&fate, SESSION(7, 2));
	weft_fate_goodbye(&fate, SESSION(7, 2));
	end(SESSION(7, 2), FI_WEFT_CLOSED, true);
	cr_expect(fate.departed);
	cr_expect_not(weft_fate_meet(&fate, SESSION(7, 3)).has_gap);
	cr_expect_not(fate.departed);
}

Test(fate, only_the_session_that_said_goodbye_is_stale)
{
	end(SESSION(7, 1), FI_WEFT_SILENT, false);
	cr_expect_not(weft_fate_is_stale(&fate, SESSION(7, 1)), "our accept may have been lost");
	weft_fate_meet(&fate, SESSION(7, 2));
	weft_fate_goodbye(&fate, SESSION(7, 2));
	end(SESSION(7, 2), FI_WEFT_CLOSED, false);
	cr_expect(weft_fate_is_stale(&fate, SESSION(7, 2)));
	cr_expect_not(weft_fate_is_stale(&fate, SESSION(7, 3)), "a closing peer may dial again");
	cr_expect_not(weft_fate_is_stale(&fate, SESSION(8, 2)), "a successor counts alike");
}

Test(fate, work_that_outlives_a_forgotten_session_is_for_that_process_alone)
{
	cr_expect_not(weft_fate_fails_queued(FI_WEFT_FORGOTTEN, true));
	cr_expect_not(weft_fate_fails_queued(FI_WEFT_RESTARTED, false));
	cr_expect(weft_fate_fails_queued(FI_WEFT_RESTARTED, true));

	end(SESSION(7, 1), FI_WEFT_FORGOTTEN, false);
	cr_expect_not(weft_fate_meet(&fate, SESSION(7, 2)).fail_queued);
	end(SESSION(7, 2), FI_WEFT_FORGOTTEN, false);
	cr_expect(weft_fate_meet(&fate, SESSION(8, 1)).fail_queued);
	cr_expect_not(weft_fate_meet(&fate, SESSION(9, 1)).fail_queued);
}

Test(fate, follows_the_work_into_an_alias_and_out_of_it)
{
	struct weft_fate holder = { 0 }, stranger = { 0 }, copy;
	struct weft_fate_verdict verdict;

	end(SESSION(7, 1), FI_WEFT_FORGOTTEN, true);
	copy = fate;
	verdict = weft_fate_join(&copy, &stranger, 8);
	cr_expect(verdict.fail_queued && !verdict.has_gap && !stranger.gap);
	verdict = weft_fate_join(&fate, &holder, 7);
	cr_expect(!verdict.fail_queued && verdict.has_gap && !fate.gap);

	weft_fate_end(&holder, SESSION(7, 2), FI_WEFT_FORGOTTEN);
	weft_fate_split(&fate, &holder);
	copy = fate;
	cr_expect(weft_fate_meet(&copy, SESSION(8, 1)).fail_queued);
	cr_expect(weft_fate_meet(&fate, SESSION(7, 3)).has_gap);
}
