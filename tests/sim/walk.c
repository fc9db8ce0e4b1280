/*
 * sim_walk [SCENE [VARIANT PATH]]: every ordering of the connection events between two peers.
 *
 * The simulated core holds back every connection request, answer, disconnect and CM event. At each
 * turn the walker releases one, or makes the next move of a script, and lets both providers react.
 * A path lists its choices. The world is built anew for each path, depth first, until none is left.
 */
#include <stdio.h>
#include <string.h>

#include "oracle/script.h"
#include "world/service.h"

#define TURN (20 * WEFT_US)
/* With nothing to choose, the walker waits this long for a back-off to bring something. */
#define LONGEST_WAIT WEFT_SECOND
#define DEEPEST 100
#define SCRIPTS 3
#define MOST_CHOICES 10

/*
 * Moves: a and b send, X makes both send what will stay pending, r resets the newest connection, h
 * does so with only its dialer noticing, A and B close, k kills b's process and starts another, and
 * w waits out a back-off.
 */
static const struct scene {
	const char *name;
	const char *prologue;
	const char *scripts[SCRIPTS];
	bool is_long; /* walked only when named */
} scenes[] = {
	{ "crossed", "", { "a", "b" }, false },
	{ "dial_reset", "", { "ar" }, false },
	{ "dial_close", "", { "a", "B" }, false },
	{ "crossed_closes", "ab", { "aA", "bB" }, false },
	{ "crossed_redials", "a", { "Xr" }, false },
	{ "half_open", "a", { "Xh" }, false },
	{ "restart", "a", { "a", "kb" }, true },
	{ "crossed_slowly", "", { "a", "b", "w" }, true },
	{ "crossed_reset", "", { "ar", "b" }, true },
	{ "crossed_close", "", { "aA", "b" }, true },
};

static struct walk {
	struct sim_timer timer;
	const char *scripts[SCRIPTS];
	size_t depth;
	uint64_t wait;
	bool is_over;
} walk;

/* The path being walked, as digits, and how many choices each of its turns had. */
static char path[DEEPEST + 1];
static size_t breadth[DEEPEST];

static bool hold(const struct sim_channel *channel, const struct sim_message *message)
{
	return message->kind <= SIM_EVENT;
}

static void send_from(size_t index, size_t size)
{
	struct actor *actor = oracle.sites[index].actor;

	if (!actor_can_act(actor))
		return;
	op_send(actor, &oracle.sites[!index], SMALL, 0, AS_INJECT);
	op_send(actor, &oracle.sites[!index], size, 0, FI_DELIVERY_COMPLETE);
}

static void make_move(char move)
{
	sim_trace("move %c", move);
	switch (move) {
	case 'a':
	case 'b':
		send_from(move - 'a', SMALL);
		break;
	case 'X':
		send_from(0, VAST);
		send_from(1, VAST);
		break;
	case 'A':
	case 'B':
		actor_close(oracle.sites[move - 'A'].actor);
		break;
	case 'k':
		actor_kill(oracle.sites[1].actor, false);
		script_start(1);
		break;
	case 'w':
		sim_timer_set(&walk.timer, sim_now + 300 * WEFT_MS);
		break;
	default:
		sim_connection_reset(sim_core.newest, 0, move == 'h' ? SIM_NEVER : 0);
	}
}

/* A message to a closed end changes nothing, so its place in the order need not be varied. */
static bool is_moot(const struct sim_channel *channel)
{
	return channel->to->state == SIM_CLOSED;
}

static size_t list_channels(struct sim_channel **channels)
{
	size_t count = 0;

	for (struct sim_connection *each = sim_core.newest; each; each = each->previous) {
		struct sim_channel *all[] = { &each->dialer.wire, &each->acceptor.wire,
					      &each->dialer.events, &each->acceptor.events };

		for (size_t i = 0; i < weft_count(all); i++) {
			while (all[i]->count && is_moot(all[i]))
				sim_channel_step(all[i]);
			if (!all[i]->count || !hold(all[i], TAILQ_FIRST(&all[i]->messages)))
				continue;
			require(count < MOST_CHOICES - SCRIPTS, "too many connections at once");
			channels[count++] = all[i];
		}
	}
	return count;
}

static size_t choose(size_t choices)
{
	require(walk.depth < DEEPEST, "the connection never settles");
	if (!path[walk.depth])
		path[walk.depth] = '0';
	breadth[walk.depth] = choices;
	require((size_t)(path[walk.depth] - '0') < choices, "the path does not replay");
	return path[walk.depth++] - '0';
}

/* Makes one choice. It runs from a timer, so that the walk goes on while fi_close lingers. */
static void take_turn(struct sim_timer *timer)
{
	struct sim_channel *channels[MOST_CHOICES];
	const char **scripts[SCRIPTS];
	size_t channel_count, script_count = 0, choice;

	oracle_poll();
	channel_count = list_channels(channels);
	for (size_t i = 0; i < SCRIPTS; i++) {
		if (walk.scripts[i] && *walk.scripts[i])
			scripts[script_count++] = &walk.scripts[i];
	}
	walk.wait = channel_count + script_count ? TURN : 4 * walk.wait;
	walk.is_over = walk.wait > LONGEST_WAIT;
	sim_timer_set(timer, walk.is_over ? SIM_NEVER : sim_now + walk.wait);
	if (!channel_count && !script_count)
		return;
	choice = choose(channel_count + script_count);
	if (choice < channel_count)
		sim_channel_step(channels[choice]);
	else
		make_move(*(*scripts[choice - channel_count])++);
}

static void check_one_connection(void)
{
	struct actor *first = oracle.sites[0].actor, *second = oracle.sites[1].actor;

	if (!actor_can_act(first) || !actor_can_act(second))
		return;
	script_deliver(first, second, SMALL, WEFT_SECOND);
	script_deliver(second, first, SMALL, WEFT_SECOND);
	require(sim_core_connections_up() == 1, "the pair ends with %u connections",
		sim_core_connections_up());
}

static void walk_path(const char *program, const struct scene *scene, unsigned variant)
{
	/* Choices past the end of path are all 0, so the path so far replays the walk. */
	sim_world_open(0, "%s %s %s '%s'", program, scene->name, sim_variant_name(variant), path);
	oracle_open(variant, 2);
	sim_core.latency = sim_service_delay = 0;
	sim_set("SILENCE_TIMEOUT", "5s");
	script_start(0);
	script_start(1);
	for (const char *move = scene->prologue; *move; move++) {
		make_move(*move);
		oracle_run(MOMENT);
	}
	walk = (struct walk){ .timer.fire = take_turn, .wait = TURN };
	memcpy(walk.scripts, scene->scripts, sizeof(walk.scripts));
	sim_core.hold = hold;
	sim_timer_set(&walk.timer, sim_now);
	while (!walk.is_over)
		sim_step(SIM_NEVER);
	oracle_settle();
	check_one_connection();
	oracle_close();
	sim_world_close();
}

static bool next_path(void)
{
	for (size_t turn = walk.depth; turn--; path[turn] = '\0') {
		if ((size_t)(++path[turn] - '0') < breadth[turn])
			return true;
	}
	return false;
}

static void walk_scene(const char *program, const struct scene *scene)
{
	unsigned long paths = 0;

	for (unsigned variant = 0; variant < SIM_VARIANTS; variant++) {
		do {
			walk_path(program, scene, variant);
			paths++;
		} while (next_path());
	}
	printf("%s passes, in all %lu orderings\n", scene->name, paths);
	fflush(stdout);
}

static bool is_chosen(const struct scene *scene, int argc, char **argv)
{
	if (argc == 1)
		return !scene->is_long;
	if (argc == 2 && !strcmp(argv[1], "all"))
		return true;
	return (argc == 2 || argc == 4) && !strcmp(argv[1], scene->name);
}

int main(int argc, char **argv)
{
	bool found = false;

	for (const struct scene *scene = scenes; scene < scenes + weft_count(scenes); scene++) {
		if (!is_chosen(scene, argc, argv))
			continue;
		found = true;
		if (argc == 4) {
			snprintf(path, sizeof(path), "%s", argv[3]);
			walk_path(argv[0], scene, sim_variant_find(argv[2]));
		} else {
			walk_scene(argv[0], scene);
		}
	}
	if (!found)
		fprintf(stderr, "usage: %s [all | SCENE [VARIANT PATH]]\n", argv[0]);
	return found ? 0 : 2;
}
