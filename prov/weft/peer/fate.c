#include "peer/fate.h"

#include "diag/cause.h"
#include "wire/hello.h"

/* A process that has only forgotten the session is still the one that the work was meant for. */
bool weft_fate_fails_queued(int cause, bool had_link)
{
	return had_link && cause != FI_WEFT_FORGOTTEN;
}

void weft_fate_abandon(struct weft_fate *fate, uint64_t former, int cause, bool lost_sends)
{
	if (former) {
		fate->session_epoch++;
		fate->ended_by = cause;
	}
	if (lost_sends && !fate->departed)
		fate->gap = weft_session_incarnation(former);
}

void weft_fate_end(struct weft_fate *fate, uint64_t former, int cause)
{
	if (cause == FI_WEFT_FORGOTTEN && !fate->addressee)
		fate->addressee = weft_session_incarnation(former);
	/* An unreported gap concerns the process of this session, not a successor. */
	if (fate->gap_due)
		fate->gap = weft_session_incarnation(former);
	fate->gap_due = false;
}

void weft_fate_goodbye(struct weft_fate *fate, uint64_t session)
{
	fate->departed = session;
	fate->gap_due = false;
}

bool weft_fate_is_stale(const struct weft_fate *fate, uint64_t session)
{
	return fate->departed && fate->departed == session;
}

void weft_fate_revive(struct weft_fate *fate)
{
	fate->departed = 0;
}

static struct weft_fate_verdict weft_fate_judge(struct weft_fate *fate, uint64_t incarnation)
{
	const struct weft_fate_verdict verdict = {
		.fail_queued = fate->addressee && fate->addressee != incarnation,
		.has_gap = fate->gap && fate->gap == incarnation,
	};

	fate->addressee = 0;
	return verdict;
}

struct weft_fate_verdict weft_fate_meet(struct weft_fate *fate, uint64_t session)
{
	struct weft_fate_verdict verdict = weft_fate_judge(fate, weft_session_incarnation(session));

	fate->departed = 0;
	if (verdict.has_gap) {
		fate->gap = 0;
		fate->gap_due = true;
	}
	return verdict;
}

bool weft_fate_take_gap(struct weft_fate *fate)
{
	bool due = fate->gap_due;

	fate->gap_due = false;
	return due;
}

struct weft_fate_verdict weft_fate_join(struct weft_fate *alias, struct weft_fate *holder,
					uint64_t incarnation)
{
	struct weft_fate_verdict verdict = weft_fate_judge(alias, incarnation);

	if (verdict.has_gap)
		holder->gap = alias->gap;
	alias->gap = 0;
	return verdict;
}

void weft_fate_split(struct weft_fate *alias, const struct weft_fate *holder)
{
	if (!alias->gap)
		alias->gap = holder->gap;
	if (!alias->addressee)
		alias->addressee = holder->addressee;
	alias->departed = holder->departed;
}
