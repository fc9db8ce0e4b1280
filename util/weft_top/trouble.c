#include "trouble.h"

#include <string.h>

#include "util/macros.h"
#include "words.h"

/* In seconds: a silence and a wait that are worth telling, and for how long an event is news. */
#define LONG_SILENCE 2.0
#define LONG_WAIT 3.0
#define RECENT 60.0
/* So many recent breaks are more than bad luck. */
#define MANY_BREAKS 3

static const char *const names[] = {
	[TROUBLE_STOPPED] = "stopped",
	[TROUBLE_STUCK] = "stuck",
	[TROUBLE_UNREACHABLE] = "unreachable",
	[TROUBLE_UNRESPONSIVE] = "unresponsive",
	[TROUBLE_GONE] = "gone",
	[TROUBLE_REJECTED] = "rejected",
	[TROUBLE_LIMIT] = "limit",
	[TROUBLE_CORRUPTING] = "corrupting",
	[TROUBLE_RAIL_FAILED] = "rail-failed",
	[TROUBLE_BREAKING] = "breaking",
	[TROUBLE_THROTTLED] = "throttled",
	[TROUBLE_UNRECEIVED] = "unreceived",
	[TROUBLE_AWAITED] = "awaited",
	[TROUBLE_UNMATCHED] = "unmatched",
	[TROUBLE_NONE] = "none",
};

const char *trouble_name(enum trouble trouble)
{
	return names[trouble];
}

enum trouble trouble_of(const json_t *judged)
{
	const char *name = text_of(judged, "trouble");
	enum trouble trouble = *name ? 0 : TROUBLE_NONE;

	while (trouble < TROUBLE_NONE && strcmp(name, names[trouble]) != 0)
		trouble++;
	return trouble;
}

/* Returns true, for the judge to return. */
static bool find(json_t *judged, enum trouble trouble, struct words reason)
{
	set_text(judged, "trouble", "%s", names[trouble]);
	set_text(judged, "reason", "%s", reason.text);
	return true;
}

static struct words say_age(const json_t *object)
{
	return say_time(number_of(object, "age"));
}

/* The trouble that the cause of a peer's latest failure points to. */
static enum trouble trouble_of_failure(const json_t *peer)
{
	if (is(peer, "failure", "refused"))
		return TROUBLE_GONE;
	if (is(peer, "failure", "limit"))
		return TROUBLE_LIMIT;
	if (is(peer, "failure", "corrupt"))
		return TROUBLE_CORRUPTING;
	return is(peer, "failure", "other") ? TROUBLE_REJECTED : TROUBLE_UNREACHABLE;
}

/* A peer with which no session is left, or whose dials fail for a cause other than silence. */
static bool judge_failure(json_t *peer)
{
	bool is_wanted = has(peer, "receive") || has(peer, "silent") || has(peer, "pending");
	enum trouble trouble = trouble_of_failure(peer);
	const char *cause = text_of(peer, "cause");

	if (is(peer, "state", "closed"))
		return has(peer, "receive") &&
		       find(peer, TROUBLE_GONE,
			    say("it has closed its endpoint, but a receive still waits for it"));
	if (is(peer, "state", "given-up") && (is_wanted || number_of(peer, "state_age") < RECENT))
		return find(peer, trouble,
			    say("it was given up %s ago: %s",
				say_time(number_of(peer, "state_age")).text, cause));
	if (!is_wanted || is(peer, "state", "up") || trouble == TROUBLE_UNREACHABLE)
		return false;
	if (trouble == TROUBLE_GONE)
		return find(peer, trouble,
			    say("nobody listens at its address: its process has ended or is yet to "
				"start, or a firewall rejects the port"));
	return find(peer, trouble, say("it has no connection: %s", cause));
}

static bool judge_silence(json_t *peer, const struct change *change)
{
	struct words time = say_time(number_of(peer, "silent"));
	bool is_unsure = is(peer, "transport", "verbs") && !is(peer, "state", "up");

	if (!change->stayed_silent || number_of(peer, "silent") < LONG_SILENCE)
		return false;
	if (is(peer, "failure", "mtu"))
		return find(peer, TROUBLE_UNREACHABLE,
			    say("it connects, but long packets have not arrived for %s: check the "
				"MTU on the path",
				time.text));
	if (is(peer, "failure", "corrupt"))
		return find(peer, TROUBLE_CORRUPTING,
			    say("nothing has got through for %s: %s", time.text,
				text_of(peer, "cause")));
	if (has(peer, "host_answers"))
		return find(
			peer, TROUBLE_UNRESPONSIVE,
			say("its host answers, but its process has not for %s: it is stopped or "
			    "stuck",
			    time.text));
	return find(peer, TROUBLE_UNREACHABLE,
		    say("its host has not answered over %s for %s: the link is cut, %s%s%s%s",
			text_of(peer, "rail"), time.text,
			is_unsure ? "the host is down, or the process is stopped"
				  : "or the host is down",
			has(peer, "cause") ? " (" : "", text_of(peer, "cause"),
			has(peer, "cause") ? ")" : ""));
}

static bool judge_limit(json_t *peer)
{
	if (has(peer, "shortage"))
		return find(peer, TROUBLE_LIMIT,
			    say("work for it cannot go on: %s", text_of(peer, "shortage")));
	return is(peer, "state", "queued") && number_of(peer, "state_age") >= LONG_WAIT &&
	       find(peer, TROUBLE_LIMIT,
		    say("its connection has waited %s for room: raise ulimit -n or "
			"FI_OFI_WEFT_MAX_CONNECTIONS",
			say_time(number_of(peer, "state_age")).text));
}

static bool judge_network(json_t *peer)
{
	const json_t *failed = json_array_get(json_object_get(peer, "failed_rails"), 0);
	double mismatches = counter_of(peer, "checksum_mismatches"), breaks = 0;

	if (mismatches)
		return find(peer, TROUBLE_CORRUPTING,
			    say("data from it has come corrupted %s, and was sent again",
				say_count(mismatches, "time", "times").text));
	if (failed)
		return find(peer, TROUBLE_RAIL_FAILED,
			    say("rail %s stopped reaching it %s ago; traffic goes on over %s",
				text_of(failed, "rail"), say_age(failed).text,
				text_of(peer, "rail")));
	each_element (event, peer, "events") {
		if (has(event, "is_break") && number_of(event, "age") < RECENT)
			breaks += number_of(event, "times");
	}
	return breaks >= MANY_BREAKS &&
	       find(peer, TROUBLE_BREAKING,
		    say("its connection has broken at least %.0f times in the last minute",
			breaks));
}

/* The oldest of the messages that have come from the peer, or from any, and found no receive. */
static struct words say_stray(const json_t *endpoint, const json_t *peer, bool is_mpi)
{
	each_element (message, endpoint, "unexpected") {
		if ((!peer || is(message, "from", text_of(peer, "address"))) &&
		    !(is_mpi && is_collective(message)))
			return say("; %s %s, which no receive takes",
				   peer ? "it has sent" : "there is",
				   say(peer ? "%s" : "a message with %s",
				       say_tag(message, is_mpi).text)
					   .text);
	}
	return say("%s", "");
}

static bool judge_sends(json_t *peer, bool is_mpi)
{
	each_element (op, peer, "pending") {
		if (number_of(op, "age") < LONG_WAIT)
			continue;
		if (is(op, "stage", "withheld"))
			return find(peer, TROUBLE_THROTTLED,
				    say("a send has waited %s: it takes no more messages until its "
					"program receives some",
					say_age(op).text));
		if (is(op, "stage", "offered"))
			return find(
				peer, TROUBLE_UNRECEIVED,
				say("a send of %.0f bytes with %s has waited %s for it to receive",
				    number_of(op, "size"), say_tag(op, is_mpi).text,
				    say_age(op).text));
	}
	return false;
}

void judge_peer(json_t *peer, const struct change *change, const json_t *endpoint, bool is_mpi)
{
	const json_t *receive = json_object_get(peer, "receive");

	if (judge_failure(peer) || judge_silence(peer, change) || judge_limit(peer))
		return;
	/* A wait is what holds the job up, so it is told even beside a fault that does not. */
	if (!change->has_sent && number_of(receive, "age") >= LONG_WAIT)
		find(peer, TROUBLE_AWAITED,
		     say("a receive has waited %s for it to send %s%s", say_age(receive).text,
			 say_tag(receive, is_mpi).text, say_stray(endpoint, peer, is_mpi).text));
	if (!change->has_taken && (!has(peer, "trouble") || is_collective(receive)))
		judge_sends(peer, is_mpi);
	if (!has(peer, "trouble"))
		judge_network(peer);
}

/* Untagged receives for any source are left out: libraries keep those posted for ever. */
void judge_endpoint(json_t *endpoint, const struct change *change, bool is_mpi)
{
	each_element (receive, endpoint, "posted") {
		if (change->has_sent || has(receive, "from") || !has(receive, "tag") ||
		    number_of(receive, "age") < LONG_WAIT)
			continue;
		find(endpoint, TROUBLE_UNMATCHED,
		     say("a receive has waited %s for anybody to send %s%s", say_age(receive).text,
			 say_tag(receive, is_mpi).text, say_stray(endpoint, NULL, is_mpi).text));
		return;
	}
}

void judge_process(json_t *process)
{
	if (is(process, "state", "unknown"))
		return;
	if (!is(process, "state", "running")) {
		find(process, is(process, "state", "no-answer") ? TROUBLE_STUCK : TROUBLE_STOPPED,
		     say("%s", text_of(process, "reason")));
		return;
	}
	if (has(process, "lock_stuck"))
		find(process, TROUBLE_STUCK,
		     say("one of its threads has held a lock of the provider's for over a second: "
			 "it "
			 "is stopped, or stuck in a call"));
	each_element (endpoint, process, "endpoints") {
		const json_t *worst = json_array_get(json_object_get(endpoint, "peers"), 0);

		if (trouble_of(worst) < trouble_of(process))
			find(process, trouble_of(worst),
			     say("peer %s: %s", text_of(worst, "address"),
				 text_of(worst, "reason")));
		if (trouble_of(endpoint) < trouble_of(process))
			find(process, trouble_of(endpoint), say("%s", text_of(endpoint, "reason")));
	}
}

int compare_troubles(const void *first, const void *second)
{
	const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;
	static const char *const keys[] = { "rank", "pid", "fi_addr" };
	int order = (int)trouble_of(a) - (int)trouble_of(b);

	if (!order)
		order = has(b, "pending") - has(a, "pending");
	for (size_t i = 0; !order && i < weft_count(keys); i++)
		order = (number_of(a, keys[i]) > number_of(b, keys[i])) -
			(number_of(a, keys[i]) < number_of(b, keys[i]));
	return order ? order : strverscmp(text_of(a, "address"), text_of(b, "address"));
}
