/*
 * Containers behind NAT all declare the same name. Each is a separate peer, with its own messages.
 */
#include "hosts.h"

/* The answer to a question is numbered after the asker, so no other client can take it. */
#define ANSWER_TO(rank) (100 + (rank))

static const char *const outside[] = { "192.0.2.2", "192.0.2.3" };
static struct actor *server, *boxes[2];

/* The server is on host1, and there is a container on each of host2 and host3. */
static void begin(const char *published, bool source_errors)
{
	set_parameter("DIAL_TIMEOUT", "1s");
	set_parameter("SILENCE_TIMEOUT", "20s");
	need_hosts(3, 1);
	hostctl("container host2 %s", published);
	hostctl("container host3 %s", published);
	server = actor_on("host1", "192.0.2.1", PORT);
	open_endpoint(server, &(struct node_options){ .waiting = BY_SREAD,
						      .source_errors = source_errors });
	boxes[0] = node_on("host2-box", INSIDE, PORT);
	boxes[1] = node_on("host3-box", INSIDE, PORT);
	make_known(boxes[0], server);
	make_known(boxes[1], server);
	actor_await(server);
}

/* Returns what the server learned of the asker. */
static struct statistics ask(struct actor *client)
{
	struct statistics stats;

	/* The source depends on which addresses the server has when the client connects. */
	actor_await(server);
	post(client, SEND, server, 1, .size = 8);
	post(client, RECEIVE, server, 1, .size = LARGE, .first = ANSWER_TO(client->rank));
	post_batch(server,
		   &(struct batch){ .kind = RECEIVE, .rank = ANY_RANK, .count = 1, .size = 8 });
	stats = settle(server);
	require(stats.succeeded == 1 && stats.sender == client->rank, "%s", stats.text);
	return stats;
}

static void answer(struct actor *client, unsigned entry)
{
	require(entry != ANY_RANK, "the question came with no source");
	post_batch(server, &(struct batch){ .kind = SEND,
					    .rank = entry,
					    .count = 1,
					    .size = LARGE,
					    .first = ANSWER_TO(client->rank) });
	for (double limit = now() + 30; watch(server, 0.02).pending;) {
		require(now() < limit, "the answer never arrives");
		/* A client that is given the other's answer fails here. */
		watch(boxes[0], 0);
		watch(boxes[1], 0);
	}
	finish_both(server, client);
}

static void answer_each_source(const char *published)
{
	unsigned sources[2];

	begin(published, false);
	make_known(server, entry_for(INSIDE, PORT));
	for (unsigned i = 0; i < 2; i++)
		make_known(server, known_as(boxes[i], outside[i], PORT));
	for (unsigned i = 0; i < 2; i++)
		sources[i] = ask(boxes[i]).source;
	for (unsigned i = 0; i < 2; i++) {
		answer(boxes[i], sources[i]);
		check(sources[i] == boxes[i]->rank);
	}
	check(counters(server).connections == 2 && counters(server).breaks == 0);
}

static void each_gets_its_own_answer(void)
{
	answer_each_source("");
}

static void each_gets_its_own_answer_with_published_ports(void)
{
	answer_each_source("7000");
}

/* As Mercury's servers do, this one inserts whatever address FI_SOURCE_ERR gives it. */
static void strangers_get_their_own_answers(void)
{
	struct actor *entries[2];

	begin("", true);
	for (unsigned i = 0; i < 2; i++) {
		struct statistics stats = ask(boxes[i]);

		require(stats.source == ANY_RANK, "a stranger was taken for a known peer");
		entries[i] = entry_for(INSIDE, 0);
		entries[i]->address = stats.stranger;
		note("reported as %s", address_text(&stats.stranger));
		make_known(server, entries[i]);
	}
	for (unsigned i = 0; i < 2; i++)
		answer(boxes[i], entries[i]->rank);
}

static void directed_receives_tell_them_apart(void)
{
	begin("", false);
	for (unsigned i = 0; i < 2; i++) {
		make_known(server, known_as(boxes[i], outside[i], PORT));
		post(server, RECEIVE, boxes[i], 3, .size = ALL_SIZES);
	}
	actor_await(server);
	for (unsigned i = 2; i-- > 0;) {
		post(boxes[i], SEND, server, 3, .size = ALL_SIZES);
		finish(boxes[i]);
	}
	for (double limit = now() + 20; watch(server, 0.05).pending;)
		require(now() < limit, "the receives never match");
	finish(server);
}

/* Mercury takes FI_EADDRNOTAVAIL for a message from an unknown sender. */
static void a_name_that_two_declare_is_an_error(void)
{
	struct actor *name;
	struct statistics stats;

	begin("", false);
	name = entry_for(INSIDE, PORT);
	for (unsigned i = 0; i < 2; i++) {
		make_known(server, known_as(boxes[i], outside[i], PORT));
		ask(boxes[i]);
	}
	make_known(server, name);
	post(server, SEND, name, 1, .size = 8, .flags = FI_DELIVERY_COMPLETE);
	stats = settle(server);
	require(stats.failed && FI_WEFT_CAUSE(stats.prov_errno) == FI_WEFT_ALIAS,
		"the send ended with \"%s\"", stats.failed ? stats.text : "success");
	check(stats.error != FI_EADDRNOTAVAIL);
	for (unsigned i = 0; i < 2; i++)
		answer(boxes[i], boxes[i]->rank);
}

/* The server's own host has a container too, so the name leads to a third endpoint. */
static void a_name_belongs_to_whoever_answers_at_it(void)
{
	struct actor *neighbour;

	begin("", false);
	hostctl("container host1");
	neighbour = node_on("host1-box", INSIDE, PORT);
	introduce(server, neighbour);
	make_known(server, known_as(boxes[0], outside[0], PORT));
	check(ask(boxes[0]).source == boxes[0]->rank);
	make_contact(server, neighbour);
	require(ask(boxes[1]).source == ANY_RANK, "a stranger was taken for a known peer");
	answer(boxes[0], boxes[0]->rank);
	exchange(server, neighbour, 3, ALL_SIZES);
}

static void use_both(const char *published, unsigned port)
{
	begin(published, false);
	for (unsigned i = 0; i < 2; i++) {
		make_known(server, known_as(boxes[i], outside[i], port));
		make_contact(server, boxes[i]);
	}
	for (unsigned round = 0; round < 2; round++) {
		for (unsigned i = 0; i < 2; i++)
			exchange(boxes[i], server, 3, ALL_SIZES);
		hostctl("reset host1");
	}
	check(counters(server).failures == 0);
}

static void one_image_on_two_hosts(void)
{
	use_both("7000", PORT);
}

static void one_image_published_on_another_port(void)
{
	use_both("7100:7000", 7100);
}

/* Both declare the same name, so only their endpoint ids can settle crossed dials. */
static void namesakes_talk_to_each_other(void)
{
	begin("7000", false);
	for (unsigned round = 0; round < 10; round++) {
		for (unsigned i = 0; i < 2; i++)
			close_endpoint(boxes[i]);
		for (unsigned i = 0; i < 2; i++) {
			struct actor other = { .rank = boxes[!i]->rank,
					       .address = address_parse(outside[!i], PORT) };

			open_endpoint(boxes[i], &(struct node_options){ .waiting = BY_SREAD });
			make_known(boxes[i], &other);
			actor_await(boxes[i]);
		}
		/* A dial to a stopped process waits, and so crosses that process's own dial. */
		actor_stop(boxes[round % 2]);
		post(boxes[!(round % 2)], SEND, boxes[round % 2], 1, .size = 8);
		post(boxes[round % 2], SEND, boxes[!(round % 2)], 1, .size = 8);
		actor_await(boxes[!(round % 2)]);
		actor_continue(boxes[round % 2]);
		for (unsigned i = 0; i < 2; i++)
			post(boxes[i], RECEIVE, boxes[!i], 1, .size = 8);
		finish_both(boxes[0], boxes[1]);
		for (unsigned i = 0; i < 2; i++)
			eventually(counters(boxes[i]).connections == 1);
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(each_gets_its_own_answer),
		CASE(each_gets_its_own_answer_with_published_ports),
		CASE(strangers_get_their_own_answers),
		CASE(directed_receives_tell_them_apart),
		CASE(a_name_that_two_declare_is_an_error),
		CASE(a_name_belongs_to_whoever_answers_at_it),
		CASE(one_image_on_two_hosts),
		CASE(one_image_published_on_another_port),
		CASE(namesakes_talk_to_each_other),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 3);
}
