#include "job.h"

#include <stdlib.h>
#include <string.h>

#include "words.h"

void job_init(struct job *job)
{
	*job = (struct job){ .hosts = json_object(),
			     .index = json_object(),
			     .strings = json_object() };
}

void job_free(struct job *job)
{
	free(job->members);
	free(job->complaints);
	json_decref(job->hosts);
	json_decref(job->index);
	json_decref(job->strings);
}

static const char *keep(struct job *job, const char *text)
{
	if (!has(job->strings, text))
		json_object_set_new(job->strings, text, json_string(text));
	return text_of(job->strings, text);
}

/* "10.0.0.1" of "10.0.0.1:7471", and "::1" of "[::1]:7471". */
static struct words say_ip(const char *address)
{
	if (*address == '[')
		return say("%.*s", (int)strcspn(address + 1, "]"), address + 1);
	return say("%.*s", (int)strcspn(address, ":"), address);
}

static bool is_loopback(const char *address)
{
	return !strncmp(address, "127.", 4) || !strncmp(address, "[::1]", 5) ||
	       !strcmp(address, "::1");
}

/*
 * Containers and private networks repeat their addresses. So each is filed for its own host, and
 * for all others only while it has one meaning. Takes value.
 */
static void file_address(struct job *job, const char *kind, const char *host, const char *address,
			 json_t *value)
{
	struct words key = say("%s %s", kind, address);
	const json_t *other = json_object_get(job->index, key.text);

	if (!is_loopback(address))
		json_object_set(job->index, key.text,
				other && !json_equal(other, value) ? json_null() : value);
	json_object_set_new(job->index, say("%s at %s", key.text, host).text, value);
}

static const json_t *look_up(const struct job *job, const char *kind, size_t from,
			     const char *address)
{
	const json_t *near = json_object_get(
		job->index, say("%s %s at %s", kind, address, job->members[from].host).text);

	return near ? near : json_object_get(job->index, say("%s %s", kind, address).text);
}

size_t job_find_peer(const struct job *job, const struct complaint *complaint)
{
	const json_t *member =
		*complaint->id ? json_object_get(job->index, say("id %s", complaint->id).text)
			       : look_up(job, "endpoint", complaint->from, complaint->address);

	return json_is_integer(member) ? (size_t)json_integer_value(member) : NOBODY;
}

const char *job_host_of(struct job *job, size_t from, const char *address)
{
	const json_t *host = look_up(job, "host", from, say_ip(address).text);

	if (is_loopback(address))
		return job->members[from].host;
	return json_is_string(host) ? json_string_value(host) : keep(job, say_ip(address).text);
}

const char *job_rail_of(struct job *job, size_t from, const char *address)
{
	const json_t *rail = look_up(job, "rail", from, say_ip(address).text);

	return json_is_string(rail) ? json_string_value(rail)
				    : keep(job, say("the rail at %s", say_ip(address).text).text);
}

static struct complaint *add_complaint(struct job *job, const json_t *peer, enum trouble trouble,
				       const char *reason)
{
	job->complaints =
		make_room(job->complaints, job->complaint_count, sizeof(*job->complaints));
	job->complaints[job->complaint_count] = (struct complaint){
		.trouble = trouble,
		.from = job->member_count - 1,
		.address = keep(job, text_of(peer, "address")),
		.id = keep(job, text_of(peer, "id")),
		.reason = keep(job, reason),
		.is_collective = trouble == TROUBLE_AWAITED &&
				 is_collective(json_object_get(peer, "receive")),
		.may_be_stopped = is(peer, "transport", "verbs") && !is(peer, "state", "up"),
	};
	return &job->complaints[job->complaint_count++];
}

/* A program that computes while a receive is posted is not waiting for it. */
static bool may_be_waiting(const json_t *endpoint)
{
	return has(endpoint, "polling") || has(endpoint, "blocks");
}

static void add_peer(struct job *job, const json_t *peer, const json_t *endpoint, const char *host)
{
	enum trouble trouble = trouble_of(peer);
	double mismatches = counter_of(peer, "checksum_mismatches");

	if (trouble_is_wait(trouble)
		    ? may_be_waiting(endpoint)
		    : (trouble >= TROUBLE_UNREACHABLE && trouble <= TROUBLE_LIMIT) ||
			      trouble == TROUBLE_BREAKING)
		add_complaint(job, peer, trouble, text_of(peer, "reason"));
	if (mismatches)
		add_complaint(
			job, peer, TROUBLE_CORRUPTING,
			say_count(mismatches, "checksum mismatch", "checksum mismatches").text);
	/* If the peer cannot be reached at all, no single rail is to blame. */
	each_element (failed, trouble == TROUBLE_UNREACHABLE ? NULL : peer, "failed_rails") {
		struct complaint *complaint = add_complaint(
			job, peer, TROUBLE_RAIL_FAILED,
			say("rail %s stopped reaching it %s ago", text_of(failed, "rail"),
			    say_time(number_of(failed, "age")).text)
				.text);

		complaint->rail =
			keep(job, say("rail %s of %s", text_of(failed, "rail"), host).text);
		complaint->rail_to = keep(job, text_of(failed, "to"));
	}
}

static void add_endpoint(struct job *job, const json_t *endpoint, struct member *member)
{
	json_int_t index = (json_int_t)job->member_count - 1;

	json_object_set_new(job->index, say("id %s", text_of(endpoint, "id")).text,
			    json_integer(index));
	file_address(job, "endpoint", member->host, text_of(endpoint, "address"),
		     json_integer(index));
	each_element (rail, endpoint, "rails") {
		struct words ip = say_ip(text_of(rail, "address"));

		file_address(job, "host", member->host, ip.text, json_string(member->host));
		file_address(
			job, "rail", member->host, ip.text,
			json_string(
				say("rail %s of %s", text_of(rail, "rail"), member->host).text));
	}
	each_element (peer, endpoint, "peers")
		add_peer(job, peer, endpoint, member->host);
	if (trouble_of(endpoint) == TROUBLE_UNMATCHED && may_be_waiting(endpoint) &&
	    member->trouble == TROUBLE_NONE) {
		member->trouble = TROUBLE_UNMATCHED;
		member->reason = keep(job, text_of(endpoint, "reason"));
	}
}

static struct words say_name(const json_t *process)
{
	return say("%s (pid %.0f on %s)",
		   has(process, "rank") ? say("rank %.0f", number_of(process, "rank")).text
					: text_of(process, "command"),
		   number_of(process, "pid"), text_of(process, "host"));
}

static void add_process(struct job *job, const json_t *process)
{
	struct words name = say_name(process), key = say("member %s", name.text);
	struct member *member;

	if (has(job->index, key.text))
		return;
	json_object_set_new(job->index, key.text, json_true());
	job->members = make_room(job->members, job->member_count, sizeof(*member));
	member = &job->members[job->member_count++];
	*member = (struct member){
		.name = keep(job, name.text),
		.host = keep(job, text_of(process, "host")),
		.reason = keep(job, text_of(process, "reason")),
		.trouble =
			trouble_of(process) <= TROUBLE_STUCK ? trouble_of(process) : TROUBLE_NONE,
		.is_unknown = is(process, "state", "unknown"),
		.is_polling = has(process, "polling"),
	};
	json_object_set_new(job->hosts, member->host, json_true());
	each_element (address, process, "host_addresses") {
		if (json_is_string(address))
			file_address(job, "host", member->host, json_string_value(address),
				     json_string(member->host));
	}
	each_element (endpoint, process, "endpoints")
		add_endpoint(job, endpoint, member);
}

void job_add(struct job *job, const json_t *document)
{
	each_element (process, document, "processes") {
		if (json_is_object(process))
			add_process(job, process);
	}
}
