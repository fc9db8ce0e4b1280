#include "tables.h"

#include <stdlib.h>
#include <string.h>

#include "trouble.h"
#include "util/macros.h"

/* From this width on, a table has all its columns. */
#define WIDE 132
/* So many peers in trouble come before an endpoint's queues, and the rest after them. */
#define FIRST_PEERS 8
#define SUSPECTS_SHOWN 10
/* An IPv4 address with its port. */
#define ADDRESS_WIDTH 21

static enum style style_of(const json_t *judged)
{
	enum trouble trouble = trouble_of(judged);

	if (trouble == TROUBLE_NONE)
		return STYLE_PLAIN;
	return trouble_is_wait(trouble) ? STYLE_WAIT : STYLE_FAULT;
}

static void add_reason(struct page *page, const json_t *judged)
{
	page_wrap(page, style_of(judged), style_of(judged) == STYLE_WAIT ? "  > " : "  ! ",
		  text_of(judged, "reason"));
}

static struct words say_number(const json_t *object, const char *key)
{
	return has(object, key) ? say("%.0f", number_of(object, key)) : say("-");
}

static struct words say_since(const json_t *object, const char *key)
{
	return has(object, key) ? say_time(number_of(object, key)) : say("-");
}

static struct words say_rate(const json_t *owner, const char *name)
{
	return has(owner, "rates") ? say_amount(number_of(json_object_get(owner, "rates"), name))
				   : say("-");
}

static const char *activity_of(const json_t *process)
{
	if (!is(process, "state", "running"))
		return text_of(process, "state");
	if (has(process, "polling"))
		return "polling";
	each_element (endpoint, process, "endpoints") {
		if (has(endpoint, "rates"))
			return "not polling";
	}
	return "running";
}

static void add_errors(struct page *page, const json_t *document)
{
	each_element (error, document, "errors")
		page_wrap(page, STYLE_FAULT, "",
			  json_is_string(error) ? json_string_value(error) : "");
	if (!length_of(document, "processes") && !has(document, "errors"))
		page_line(page, STYLE_PLAIN, "No process of yours on this host uses ofi_weft.");
}

static struct words say_total(const json_t *process, const char *group, const char *name)
{
	double total = 0;
	bool is_known = false;

	each_element (endpoint, process, "endpoints") {
		json_t *members = json_object_get(endpoint, group), *value;
		const char *key;

		is_known |= has(endpoint, group);
		json_object_foreach (members, key, value)
			total += !name || !strcmp(key, name) ? number_of(members, key) : 0;
	}
	return is_known ? say_amount(total) : say("-");
}

#define PROCESS_ROW "%7s %5s %-15.15s %-11.11s %5s %7s %7s %6s %6s"
#define PROCESS_ROW_WIDE " %6s %7s %10s %-12.12s %s"

void tables_of_processes(struct page *page, const json_t *document)
{
	bool is_wide = page->width >= WIDE;

	add_errors(page, document);
	if (length_of(document, "processes"))
		page_line(page, STYLE_HEADING,
			  say(PROCESS_ROW "%s", "PID", "RANK", "COMMAND", "STATE", "PEERS",
			      "TROUBLE", "OUT B/s", "IN B/s", "BREAKS",
			      is_wide ? say(PROCESS_ROW_WIDE, "OPS/s", "PENDING", "UNEXPECTED",
					    "JOB", "HOST")
						.text
				      : "")
				  .text);
	each_element (process, document, "processes") {
		struct words wide =
			say(PROCESS_ROW_WIDE, say_total(process, "rates", "operations").text,
			    say_total(process, "gauges", "pending_ops").text,
			    say_total(process, "gauges", "unexpected_depth").text,
			    has(process, "job") ? text_of(process, "job") : "-",
			    text_of(process, "host"));

		page_line(page, style_of(process),
			  say(PROCESS_ROW "%s", say_number(process, "pid").text,
			      say_number(process, "rank").text, text_of(process, "command"),
			      activity_of(process), say_total(process, "gauges", "peers").text,
			      say_total(process, "troubles", NULL).text,
			      say_total(process, "rates", "sent_bytes").text,
			      say_total(process, "rates", "received_bytes").text,
			      say_total(process, "counters", "breaks").text,
			      is_wide ? wide.text : "")
				  .text);
		add_reason(page, process);
	}
}

static struct words say_event(const json_t *event)
{
	return say("%s%s%s%s", text_of(event, "event"),
		   number_of(event, "times") > 1
			   ? say(" (%.0f times)", number_of(event, "times")).text
			   : "",
		   has(event, "cause") ? ": " : "", text_of(event, "cause"));
}

/* How much work is pending, and the age of the oldest. A receive that names the peer counts too. */
static struct words say_pending(const json_t *peer)
{
	const json_t *oldest = json_array_get(json_object_get(peer, "pending"), 0);
	double packets = counter_of(peer, "unacked_packets");

	if (oldest)
		return say("%s op %s", say_amount(counter_of(peer, "pending_ops")).text,
			   say_since(oldest, "age").text);
	if (packets)
		return say("%s pkt %s", say_amount(packets).text, say_since(peer, "silent").text);
	return has(peer, "receive")
		       ? say("recv %s", say_since(json_object_get(peer, "receive"), "age").text)
		       : say("-");
}

/* What one endpoint's tables have in common. */
struct layout {
	struct page *page;
	const json_t *endpoint;
	int address_width;
	bool is_mpi;
};

#define PEER_ROW "%-*s %-10.10s %-9.9s %7s %6s %3s %5s %-12s"
#define PEER_ROW_WIDE " %7s %6s %7s %10s  %s"

static void add_peer(const struct layout *layout, const json_t *peer)
{
	const json_t *event = json_array_get(json_object_get(peer, "events"), 0);
	struct page *page = layout->page;
	struct words wide = say(
		PEER_ROW_WIDE, say_number(peer, "fi_addr").text, say_rate(peer, "operations").text,
		say_amount(counter_of(peer, "unacked_packets")).text,
		say_amount(counter_of(peer, "unexpected_depth")).text,
		event ? say("%s ago: %s", say_since(event, "age").text, say_event(event).text).text
		      : "-");

	page_line(page, style_of(peer),
		  say(PEER_ROW "%s", layout->address_width, text_of(peer, "address"),
		      say("%s %s", text_of(peer, "transport"), text_of(peer, "rail")).text,
		      text_of(peer, "state"), say_rate(peer, "sent_bytes").text,
		      say_rate(peer, "received_bytes").text,
		      say_amount(counter_of(peer, "breaks")).text, say_since(peer, "heard").text,
		      say_pending(peer).text, page->width >= WIDE ? wide.text : "")
			  .text);
	add_reason(page, peer);
	each_element (op, peer, "pending") {
		if (has(peer, "trouble"))
			page_wrap(page, STYLE_PLAIN, "    ",
				  say("%s of %.0f bytes%s%s: %s, %s old", text_of(op, "kind"),
				      number_of(op, "size"), has(op, "tag") ? " with " : "",
				      has(op, "tag") ? say_tag(op, layout->is_mpi).text : "",
				      text_of(op, "stage"), say_since(op, "age").text)
					  .text);
	}
}

static void add_peers(const struct layout *layout, size_t first, size_t end)
{
	struct words wide =
		say(PEER_ROW_WIDE, "FI_ADDR", "OPS/s", "UNACKED", "UNEXPECTED", "LAST EVENT");

	if (first == end)
		return;
	page_line(layout->page, STYLE_HEADING,
		  say(PEER_ROW "%s", layout->address_width, first ? "OTHER PEERS" : "PEER", "VIA",
		      "STATE", "OUT B/s", "IN B/s", "BRK", "HEARD", "PENDING",
		      layout->page->width >= WIDE ? wide.text : "")
			  .text);
	for (size_t i = first; i < end; i++)
		add_peer(layout, json_array_get(json_object_get(layout->endpoint, "peers"), i));
}

#define QUEUE_ROW "%-*s %5s %5s %-18s %-*s%s"

/* A narrow page has room for the ignore mask or for MPI's tag, which is made from both. */
static void add_queue(const struct layout *layout, const char *key, const char *heading)
{
	bool has_mask = !layout->is_mpi || layout->page->width >= WIDE;
	bool is_posted = !strcmp(key, "posted");

	if (length_of(layout->endpoint, key))
		page_line(layout->page, STYLE_HEADING,
			  say(QUEUE_ROW, layout->address_width, heading, "AGE", "BYTES", "TAG",
			      has_mask ? 19 : 0, has_mask && is_posted ? "IGNORE" : "",
			      layout->is_mpi ? "MPI TAG" : "")
				  .text);
	each_element (entry, layout->endpoint, key)
		page_line(layout->page, STYLE_PLAIN,
			  say(QUEUE_ROW, layout->address_width,
			      has(entry, "from") ? text_of(entry, "from") : "anybody",
			      say_since(entry, "age").text,
			      say_amount(number_of(entry, "size")).text,
			      has(entry, "tag") ? text_of(entry, "tag") : "-", has_mask ? 19 : 0,
			      has_mask ? text_of(entry, "ignore") : "",
			      layout->is_mpi ? say_mpi_tag(entry).text : "")
				  .text);
}

static void add_events(const struct layout *layout)
{
	if (length_of(layout->endpoint, "events"))
		page_line(layout->page, STYLE_HEADING,
			  say("%-*s %5s %s", layout->address_width, "CONNECTION TO", "AGO", "EVENT")
				  .text);
	each_element (event, layout->endpoint, "events")
		page_wrap(layout->page, STYLE_PLAIN,
			  say("%-*s %5s ", layout->address_width, text_of(event, "peer"),
			      say_since(event, "age").text)
				  .text,
			  say_event(event).text);
}

/* Those that are not 0, whatever their names; one that the provider gains needs no change here. */
static void add_counters(struct page *page, const char *title, const json_t *owner)
{
	json_t *counters = json_object_get(owner, "counters"), *value;
	char *text = NULL;
	const char *name;
	size_t size = 0;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return;
	json_object_foreach (counters, name, value) {
		if (number_of(counters, name))
			fprintf(stream, "%s%s=%s", ftell(stream) ? " " : "", name,
				say_amount(number_of(counters, name)).text);
	}
	if (!fclose(stream))
		page_wrap(page, STYLE_PLAIN, title, text);
	free(text);
}

static void add_summary(struct page *page, const json_t *endpoint)
{
	page_wrap(page, STYLE_TITLE, "",
		  say("Endpoint %s%s%s: %s, %s%s posted, %.0f unexpected%s%s",
		      text_of(endpoint, "address"), is(endpoint, "state", "enabled") ? "" : ", ",
		      is(endpoint, "state", "enabled") ? "" : text_of(endpoint, "state"),
		      say_count(counter_of(endpoint, "peers"), "peer", "peers").text,
		      has(endpoint, "more_posted") ? "over " : "",
		      say_count(number_of(endpoint, "posted_count"), "receive", "receives").text,
		      counter_of(endpoint, "unexpected_depth"),
		      has(endpoint, "throttles_senders") ? "; senders are held back" : "",
		      has(endpoint, "cq_full") ? "; its completion queue is not being read" : "")
			  .text);
	add_reason(page, endpoint);
}

static void add_endpoint(struct page *page, const json_t *endpoint, bool is_mpi)
{
	struct layout layout = { page, endpoint, ADDRESS_WIDTH, is_mpi };
	size_t count = length_of(endpoint, "peers"), first = 0;

	each_element (peer, endpoint, "peers") {
		int width = (int)strnlen(text_of(peer, "address"), 64);

		layout.address_width = weft_max(layout.address_width, width);
		first += first < FIRST_PEERS && has(peer, "trouble");
	}
	if (count <= FIRST_PEERS)
		first = count;
	add_summary(page, endpoint);
	add_peers(&layout, 0, first);
	add_queue(&layout, "posted", "RECEIVE POSTED FOR");
	add_queue(&layout, "unexpected", "UNEXPECTED FROM");
	add_events(&layout);
	each_element (rail, endpoint, "rails") {
		if (length_of(endpoint, "rails") > 1)
			add_counters(page,
				     say("%s %s: ", has(rail, "standby") ? "Standby rail" : "Rail",
					 text_of(rail, "rail"))
					     .text,
				     rail);
	}
	add_counters(page, "Counters: ", endpoint);
	add_peers(&layout, first, count);
	if (number_of(endpoint, "peers_left_out"))
		page_line(page, STYLE_PLAIN,
			  say("and %.0f more; see --peers", number_of(endpoint, "peers_left_out"))
				  .text);
}

void tables_of_peers(struct page *page, const json_t *document)
{
	add_errors(page, document);
	each_element (process, document, "processes") {
		page_space(page);
		page_wrap(page, STYLE_TITLE, "",
			  say("Process %s (%s)%s on %s: %s", say_number(process, "pid").text,
			      text_of(process, "command"),
			      has(process, "rank")
				      ? say(", rank %.0f,", number_of(process, "rank")).text
				      : "",
			      text_of(process, "host"), activity_of(process))
				  .text);
		if (!is(process, "state", "running") || has(process, "lock_stuck"))
			add_reason(page, process);
		each_element (endpoint, process, "endpoints") {
			if (endpoint_index)
				page_space(page);
			add_endpoint(page, endpoint, has(process, "rank"));
		}
	}
}

static void add_suspect(struct page *page, const json_t *suspect, bool is_first)
{
	double held_up = number_of(suspect, "held_up"),
	       others = number_of(suspect, "others_on_host");

	page_space(page);
	page_wrap(page, STYLE_FAULT, is_first ? "Suspect: " : "Also:    ",
		  say("%s%s: %s.%s", text_of(suspect, "suspect"),
		      others ? say(", like %.0f more there", others).text : "",
		      text_of(suspect, "finding"),
		      held_up ? say(" This holds up %s.",
				    say_count(held_up, "process", "processes").text)
					.text
			      : "")
			  .text);
	each_element (evidence, suspect, "evidence")
		page_wrap(page, STYLE_PLAIN, "  - ", json_string_value(evidence));
}

void tables_of_suspects(struct page *page, const json_t *verdict)
{
	size_t count = length_of(verdict, "suspects");

	page_wrap(page, STYLE_TITLE, "",
		  say("%s on %s.%s",
		      say_count(number_of(verdict, "process_count"), "process", "processes").text,
		      say_count(number_of(verdict, "host_count"), "host", "hosts").text,
		      count ? "" : " No suspect: none reports a fault or a long wait.")
			  .text);
	each_element (unseen, verdict, "unseen") {
		if (unseen_index < SUSPECTS_SHOWN)
			page_wrap(page, STYLE_PLAIN, "Not seen: ", json_string_value(unseen));
	}
	each_element (suspect, verdict, "suspects") {
		if (suspect_index < SUSPECTS_SHOWN)
			add_suspect(page, suspect, !suspect_index);
	}
	if (count > SUSPECTS_SHOWN)
		page_line(page, STYLE_PLAIN,
			  say("and %zu more; see --json", count - SUSPECTS_SHOWN).text);
}
