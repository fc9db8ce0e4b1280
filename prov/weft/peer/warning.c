#include "peer/warning.h"

#include <stdio.h>

#include "config/as_rxm.h"
#include "peer/alias.h"

#define WEFT_WARN_AGAIN (3600 * WEFT_SECOND)
#define WEFT_LINE_SIZE 640

/* Each topic has its own hourly limit. The numbers below these are the causes of giving up. */
enum weft_topic {
	WEFT_TOPIC_REAL_RXM = FI_WEFT_OK, /* that cause never gives a peer up */
	WEFT_TOPIC_SILENCE = WEFT_TOPICS - 10,
	WEFT_TOPIC_QUEUED,
	WEFT_TOPIC_STARVED,
	WEFT_TOPIC_SHORTAGE,
	WEFT_TOPIC_NO_ROUTE,
	WEFT_TOPIC_NOT_ACCEPTED,
	WEFT_TOPIC_MTU,
	WEFT_TOPIC_GIVEN_UP_MTU,
	WEFT_TOPIC_KEY_REFUSED,
	WEFT_TOPIC_UNCHECKED,
};

_Static_assert((int)FI_WEFT_CORRUPT < (int)WEFT_TOPIC_SILENCE,
	       "each cause of giving up has a topic");

static bool weft_is_mtu(int cause)
{
	return FI_WEFT_CORE_ERROR(cause) == EMSGSIZE;
}

static const char *weft_advice(int cause)
{
	if (weft_is_mtu(cause))
		return "Give every interface and switch on the path the same MTU";
	if (cause == WEFT_CAUSE_REAL_RXM && weft_answers_as_rxm())
		return "This process runs ofi_weft under that name. Check that "
		       "FI_OFI_WEFT_AS_RXM=1 "
		       "and the plug-in reach every process, or none";
	if (weft_cause_is_limit(cause))
		return "Raise that limit, or run fewer processes on this host";
	switch (FI_WEFT_CAUSE(cause)) {
	case FI_WEFT_REFUSED:
		return "Check whether its process has ended, or a firewall rejects its port";
	case FI_WEFT_RESTARTED:
	case FI_WEFT_CLOSED:
		return "Find out why its process ended before its work was done";
	case FI_WEFT_FORGOTTEN:
		return "Look for an outage or a stopped process, and raise "
		       "FI_OFI_WEFT_SILENCE_TIMEOUT on both sides";
	case FI_WEFT_VERSION:
	case FI_WEFT_PROTOCOL:
		return "Check that every process of the job uses ofi_weft, over the same core";
	case FI_WEFT_ALIAS:
		return "Use the source that its messages report, or an address that reaches it";
	case FI_WEFT_NO_DEVICE:
		return "Look in the kernel's log for why. With FI_OFI_WEFT_STANDBY_RAILS a job "
		       "outlives a device";
	case FI_WEFT_KEY_MISMATCH:
		return "If it belongs to this job, give every process the same key file";
	case FI_WEFT_CORRUPT:
		return "Check the cables, cards and switches between the two, and both hosts' "
		       "memory";
	case FI_WEFT_FIREWALLED:
		return "Let it send first, or insert its address without that flag";
	default:
		return "Check whether its process is stopped or its host is down, and the network "
		       "and firewalls on the way (weft_info shows the interface)";
	}
}

/* Between InfiniBand addresses, a missing path looks like silence. */
static const char *weft_silence_advice(const struct weft_peer *peer, int cause)
{
	if (peer->transport->address.any.sa_family != AF_IB ||
	    FI_WEFT_CORE_ERROR(cause) != ETIMEDOUT)
		return weft_advice(cause);
	return "Check whether its process is stopped or its host is down, whether the subnet "
	       "manager runs, and whether both ports are in one partition (weft_info shows the "
	       "P_Key)";
}

/* Returns true at most once an hour. */
static bool weft_warn_is_due(_Atomic uint64_t *warned_at)
{
	uint64_t last = *warned_at, now = weft_os_now();

	return (!last || now - last >= WEFT_WARN_AGAIN) &&
	       atomic_compare_exchange_strong(warned_at, &last, now);
}

/* A line that is due is logged at any log level, and any other as an ordinary warning. */
static void weft_warn_print(bool is_due, const char *line)
{
	if (is_due)
		weft_log_always(FI_LOG_WARN, FI_LOG_EP_CTRL, "%s\n", line);
	else
		weft_warn(FI_LOG_EP_CTRL, "%s\n", line);
}

/* Logs a line if it is due, or within limit. Returns whether it was logged. */
static bool weft_warn_line(struct weft_worker *worker, bool is_due, struct weft_log_limit *limit,
			   const char *line)
{
	if (!is_due && !weft_log_limit_allows(limit, worker->now))
		return false;
	weft_warn_print(is_due, line);
	return true;
}

static bool weft_warn_hourly(struct weft_worker *worker, _Atomic uint64_t *warned_at,
			     const char *line)
{
	return weft_warn_line(worker, weft_warn_is_due(warned_at), &worker->failures, line);
}

static bool weft_warn_once(struct weft_worker *worker, unsigned topic, const char *line)
{
	return weft_warn_hourly(worker, &worker->domain->warned_at[topic], line);
}

void weft_warn_shortage(struct weft_worker *worker, int cause)
{
	char line[WEFT_LINE_SIZE], text[WEFT_ERR_DATA_SIZE];

	snprintf(line, sizeof(line),
		 "no room for more connections: %s; links are parked and dialed again, which slows "
		 "the job. %s",
		 weft_cause_text(cause, text, sizeof(text)), weft_advice(cause));
	weft_warn_once(worker, WEFT_TOPIC_SHORTAGE, line);
}

void weft_warn_queued(struct weft_peer *peer)
{
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT];

	snprintf(line, sizeof(line),
		 "the connection to peer %s is still waiting for room in %s budget. Raise "
		 "FI_OFI_WEFT_MAX_CONNECTIONS or ulimit -n there",
		 weft_addr_text(&peer->route, name),
		 peer->conn.rest == WEFT_REST_DEFERRED ? "this process's" : "that peer's");
	weft_warn_once(peer->worker, WEFT_TOPIC_QUEUED, line);
}

/* Each dial that is turned away would repeat it. */
void weft_warn_starved(struct weft_worker *worker, const struct weft_addr *listener)
{
	char name[WEFT_ADDR_TEXT];

	if (weft_warn_is_due(&worker->domain->warned_at[WEFT_TOPIC_STARVED]))
		weft_log_always(FI_LOG_WARN, FI_LOG_EP_CTRL, "%s refuses dials: %s\n",
				weft_addr_text(listener, name),
				weft_cause_words(FI_WEFT_NO_DESCRIPTORS));
}

/*
 * ofi_rxm answers a refusal by dialing again, and shows its caller only -FI_EAGAIN. So this line is
 * all that tells the user why that process hangs.
 */
void weft_warn_real_rxm(struct weft_worker *worker, const char *origin)
{
	if (weft_warn_is_due(&worker->domain->warned_at[WEFT_TOPIC_REAL_RXM]))
		weft_log_always(FI_LOG_WARN, FI_LOG_EP_CTRL,
				"refused a connection from %s: %s, which will retry for ever. %s\n",
				origin, weft_hello_verdict_words(WEFT_HELLO_RXM),
				weft_advice(WEFT_CAUSE_REAL_RXM));
}

/* A flood of strangers must not fill the log, nor use up the lines that tell of the job's peers. */
void weft_warn_key_refused(struct weft_worker *worker, const struct weft_addr *origin, int cause)
{
	char line[WEFT_LINE_SIZE], text[WEFT_ERR_DATA_SIZE];
	char name[WEFT_ADDR_TEXT] = "a process on this host";
	/* A late proof can be a stopped peer's, which then simply dials again. */
	bool is_due = cause != WEFT_CAUSE_STALE_PROOF &&
		      weft_warn_is_due(&worker->domain->warned_at[WEFT_TOPIC_KEY_REFUSED]);

	/* In a flood nearly every line is left out, so that is decided before one is made. */
	if (!is_due && !weft_log_limit_allows(&worker->strangers, worker->now))
		return;
	if (origin)
		weft_addr_text(origin, name);
	snprintf(line, sizeof(line), "refused a connection from %s: %s. %s", name,
		 weft_cause_text(cause, text, sizeof(text)), weft_advice(cause));
	weft_warn_print(is_due, line);
}

static const struct weft_transport *weft_rail_transport(const struct weft_peer *peer, size_t rail)
{
	return peer->endpoint->rails[rail].listener->transport;
}

void weft_warn_rail_failed(struct weft_peer *peer, size_t rail, bool had_worked, size_t instead)
{
	const struct weft_transport *transport = weft_rail_transport(peer, rail);
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT];

	snprintf(line, sizeof(line),
		 "rail %s does not reach peer %s; traffic goes on over %s%s. "
		 "Check the cables, cards and switches between the two",
		 transport->interface, weft_addr_text(&peer->route, name),
		 weft_rail_transport(peer, instead)->interface,
		 instead == rail ? ", to another of the peer's rails" : "");
	weft_warn_hourly(peer->worker,
			 &peer->worker->domain->rail_warned_at[transport->rail][had_worked], line);
}

void weft_warn_rail_back(struct weft_peer *peer, size_t rail)
{
	const struct weft_transport *transport = weft_rail_transport(peer, rail);
	_Atomic uint64_t *warned_at = peer->worker->domain->rail_warned_at[transport->rail];
	char name[WEFT_ADDR_TEXT];

	if (atomic_exchange(&warned_at[false], 0) | atomic_exchange(&warned_at[true], 0))
		weft_log_always(FI_LOG_WARN, FI_LOG_EP_CTRL, "rail %s reaches peer %s again\n",
				transport->interface, weft_addr_text(&peer->route, name));
}

void weft_warn_mismatch(struct weft_worker *worker, const struct weft_transport *transport,
			const struct weft_addr *from)
{
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT] = "an unknown address";

	if (from)
		weft_addr_text(from, name);
	snprintf(
		line, sizeof(line),
		"checksum mismatch on rail %s: data from %s arrived damaged, and is sent again. %s",
		transport->interface, name, weft_advice(FI_WEFT_CORRUPT));
	/* Each mismatch closes a link, and must not use up the lines that tell of lost peers. */
	weft_warn_line(worker,
		       weft_warn_is_due(&worker->domain->mismatch_warned_at[transport->rail]),
		       &worker->breaks, line);
}

void weft_warn_rail_banned(struct weft_peer *peer, size_t rail, uint64_t duration)
{
	const struct weft_transport *transport = weft_rail_transport(peer, rail);
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT];

	snprintf(line, sizeof(line),
		 "rail %s keeps damaging data to or from peer %s; for %u s it is used only if no "
		 "other works. %s",
		 transport->interface, weft_addr_text(&peer->route, name),
		 (unsigned)(duration / WEFT_SECOND), weft_advice(FI_WEFT_CORRUPT));
	weft_warn_hourly(peer->worker, &peer->worker->domain->ban_warned_at[transport->rail], line);
}

void weft_warn_unchecked(struct weft_peer *peer)
{
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT];

	snprintf(line, sizeof(line),
		 "peer %s runs ofi_weft 1.0, which has no checksums: traffic with it is not "
		 "checked, "
		 "although FI_OFI_WEFT_CHECKSUM is set. Upgrade it",
		 weft_addr_text(&peer->route, name));
	weft_warn_once(peer->worker, WEFT_TOPIC_UNCHECKED, line);
}

void weft_warn_silence(struct weft_peer *peer, int cause)
{
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT], text[WEFT_ERR_DATA_SIZE];
	int shown = FI_WEFT_CAUSE(cause) == FI_WEFT_BROKEN
			    ? weft_cause_recast(cause, FI_WEFT_SILENT)
			    : cause;

	snprintf(line, sizeof(line), "peer %s is not answering, and is still waited for: %s. %s",
		 weft_addr_text(&peer->route, name), weft_cause_text(shown, text, sizeof(text)),
		 weft_silence_advice(peer, cause));
	weft_warn_once(peer->worker, weft_is_mtu(cause) ? WEFT_TOPIC_MTU : WEFT_TOPIC_SILENCE,
		       line);
}

void weft_warn_no_route(struct weft_peer *peer, int cause)
{
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT], own[WEFT_ADDR_TEXT];

	snprintf(line, sizeof(line),
		 "no route to peer %s from %s (%s): %s; still trying. Choose an interface that "
		 "reaches it, with %s (weft_info lists them)",
		 weft_addr_text(&peer->route, name), peer->transport->interface,
		 weft_addr_text(&peer->endpoint->name, own), fi_strerror(FI_WEFT_CORE_ERROR(cause)),
		 /* With FI_VERBS_IFACE set, verbs offers no InfiniBand address. */
		 peer->transport->address.any.sa_family == AF_IB
			 ? "FI_VERBS_DEVICE_NAME"
			 : "FI_TCP_IFACE or FI_VERBS_IFACE");
	weft_warn_once(peer->worker, WEFT_TOPIC_NO_ROUTE, line);
}

void weft_warn_not_accepted(struct weft_peer *peer, int cause)
{
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT], text[WEFT_ERR_DATA_SIZE];

	snprintf(line, sizeof(line), "cannot accept peer %s: %s. %s",
		 weft_addr_text(&peer->route, name), weft_cause_text(cause, text, sizeof(text)),
		 weft_advice(cause));
	weft_warn_once(peer->worker, WEFT_TOPIC_NOT_ACCEPTED, line);
}

/*
 * The line avoids the words "failed" and "error". Mercury's test driver rejects a run that prints
 * them, even where the test has killed the peer itself.
 */
void weft_warn_given_up(struct weft_peer *peer, int cause, size_t failed, size_t completed)
{
	char line[WEFT_LINE_SIZE], name[WEFT_ADDR_TEXT], text[WEFT_ERR_DATA_SIZE];
	unsigned topic = weft_is_mtu(cause) ? WEFT_TOPIC_GIVEN_UP_MTU : FI_WEFT_CAUSE(cause);

	snprintf(line, sizeof(line),
		 "gave up on peer %s: %s; %zu operations were aborted, %zu completed sends were "
		 "never acknowledged. %s",
		 weft_addr_text(weft_alias_shown(peer), name),
		 weft_cause_text(cause, text, sizeof(text)), failed, completed, weft_advice(cause));
	if (weft_warn_once(peer->worker, topic, line))
		weft_history_log(&peer->history, peer->worker->now, name);
}
