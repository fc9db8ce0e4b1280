#include "side.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control.h"
#include "hardware.h"
#include "system.h"
#include "tests.h"

enum {
	BATCHES = 8,
	MAX_BATCHES = 64,
	WATCHDOG_DEADLINES = 20, /* for one figure, should a libfabric call never return */
	LAST_WORDS_MS = 100,
	LEAST_UNIVERSE = 16,
};

#define LISTEN_SPIN_SECONDS 2e-3

/* give_up needs it, and a process is one side for all its life. */
static struct side *this_side;

static void write_record(const struct side *side, const struct record *record)
{
	if (write(side->record_pipe, record, sizeof(*record)) != sizeof(*record))
		_exit(EXIT_FAILURE);
}

static _Noreturn void end_with(enum outcome outcome, const char *reason)
{
	struct message message = { .kind = MESSAGE_FAILURE, .value = outcome };
	struct record record = { .outcome = outcome };

	snprintf(message.text, TEXT_SIZE, "%s", reason);
	snprintf(record.reason, TEXT_SIZE, "%s", reason);
	if (this_side->measures)
		write_record(this_side, &record);
	else
		control_send(this_side->controls[0], &message);
	_exit(EXIT_FAILURE);
}

/* Reads a message that is ready, and follows the other side if that has ended. */
static void read_message(int fd, struct message *message, int flags)
{
	if (control_receive(fd, message, flags))
		end_with(OUTCOME_CRASHED, "the serving process vanished");
	if (message->kind != MESSAGE_FAILURE)
		return;
	if (message->value <= OUTCOME_MEASURED || message->value >= OUTCOME_COUNT)
		message->value = OUTCOME_FAILED;
	end_with((enum outcome)message->value, message->text);
}

static void check_others(void)
{
	struct message message;

	for (unsigned i = 0; i < this_side->control_count; i++)
		if (control_ready(this_side->controls[i], 0))
			read_message(this_side->controls[i], &message, MSG_PEEK);
}

void give_up(enum outcome outcome, const char *format, ...)
{
	char reason[TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	/* An error here may only be the echo of the other side's end, which says more. */
	if (this_side->measures && this_side->control_count && outcome == OUTCOME_FAILED) {
		control_ready(this_side->controls[0], LAST_WORDS_MS);
		check_others();
	}
	end_with(outcome, reason);
}

static void rewind_watchdog(const struct side *side)
{
	const struct job *job = side->job;

	alarm((unsigned)((job->deadline_ms + job->time_ms) * WATCHDOG_DEADLINES / 1000 + 1));
}

/* A failure to send shows at the next read, along with its reason. */
void side_tell(struct side *side, unsigned control, uint64_t value)
{
	control_send_value(side->controls[control], value);
}

/* Spins at first, for a prompt start; then naps, to leave the processor to other groups. */
static void listen_for(struct side *side, unsigned control, struct message *message)
{
	double spin_until = now() + LISTEN_SPIN_SECONDS;

	while (!control_ready(side->controls[control], now() > spin_until)) {
		transfer_progress(&side->fabric);
		if (side->fabric.shares_cpu || job_groups(side->job) > 1)
			sched_yield();
	}
	read_message(side->controls[control], message, 0);
}

uint64_t side_listen(struct side *side, unsigned control)
{
	struct message message;

	listen_for(side, control, &message);
	return message.value;
}

void side_await_server(struct side *side, unsigned group)
{
	if (side->measures)
		side_listen(side, group);
	else
		side_tell(side, 0, 0);
}

void side_record(struct side *side, enum figure_id figure, double value)
{
	const struct record record = {
		.outcome = OUTCOME_MEASURED, .figure = figure, .step = side->step, .value = value
	};

	if (side->measures)
		write_record(side, &record);
	rewind_watchdog(side);
}

static void tell_all(struct side *side, uint64_t value)
{
	for (unsigned i = 0; i < side->control_count; i++)
		side_tell(side, i, value);
}

static double run_batch(struct side *side, side_loop loop, uint64_t count)
{
	tell_all(side, count << 1 | side->warm);
	return loop(side, count) / (double)count;
}

/* Finds the count that fills a batch. */
static uint64_t warm_up(struct side *side, side_loop loop, double batch_seconds)
{
	for (uint64_t count = 1;; count *= 2) {
		double start = now(), took;

		run_batch(side, loop, count);
		took = now() - start;
		if (took > batch_seconds / 2)
			return 1 + (uint64_t)((double)count * batch_seconds / took);
	}
}

double side_measure(struct side *side, side_loop loop)
{
	double seconds = (double)side->job->time_ms / 1000, samples[MAX_BATCHES], end;
	size_t taken = 0;
	uint64_t count;

	if (!side->measures) {
		while ((count = side_listen(side, 0))) {
			side->warm = count & 1;
			loop(side, count >> 1);
		}
		return 1;
	}
	side->warm = false;
	run_batch(side, loop, 1); /* may connect, or grow pools: no guide to the pace */
	count = warm_up(side, loop, seconds / BATCHES);
	side->warm = true;
	end = now() + seconds;
	do
		samples[taken++] = run_batch(side, loop, count);
	while (now() < end && taken < MAX_BATCHES);
	tell_all(side, 0);
	return median(samples, taken);
}

static void send_name(struct side *side, unsigned control, const struct name *name)
{
	struct message message = { .kind = MESSAGE_VALUE, .value = name->length };

	memcpy(message.text, name->bytes, name->length);
	control_send(side->controls[control], &message);
}

static void receive_name(struct side *side, unsigned control, struct name *name)
{
	struct message message;

	listen_for(side, control, &message);
	if (!message.value || message.value > sizeof(name->bytes))
		give_up(OUTCOME_FAILED, "the other side sent no address");
	name->length = message.value;
	memcpy(name->bytes, message.text, sizeof(name->bytes));
}

static void open_measuring_endpoint(struct side *side)
{
	side->names = calloc(side->route_count, sizeof(*side->names));
	if (!side->names)
		give_up(OUTCOME_FAILED, "out of memory");
	side->endpoint = fabric_add_endpoint(&side->fabric, &side->own_name);
	for (size_t i = 0; i < side->route_count; i++)
		receive_name(side, i / GROUP_PEERS, &side->names[i]);
	for (unsigned i = 0; i < side->control_count; i++)
		send_name(side, i, &side->own_name);
}

/* Some providers take 100 MiB an endpoint, and a thousand of those would take the host down. */
static void check_room(const struct side *side, uint64_t resident_before, uint64_t available)
{
	/* Resident memory can also shrink, when a provider's thread frees some. */
	uint64_t resident = resident_memory();
	uint64_t endpoint_bytes = resident > resident_before ? resident - resident_before : 0;

	if (available && endpoint_bytes * job_peers(side->job) > available / 2)
		give_up(OUTCOME_TOO_LARGE, "its peers need %.0f MiB each, too much for this host",
			(double)endpoint_bytes / (1 << 20));
}

static void open_serving_endpoints(struct side *side)
{
	uint64_t available = available_memory(), resident = 0;
	struct fabric *fabric = &side->fabric;
	fi_addr_t address = FI_ADDR_UNSPEC;
	struct name name;

	for (size_t i = 0; i < side->route_count; i++) {
		if (i == 1)
			resident = resident_memory();
		fabric->routes[i].endpoint = fabric_add_endpoint(fabric, &name);
		if (i == 0)
			side->own_name = name;
		if (i == 1)
			check_room(side, resident, available);
		send_name(side, 0, &name);
	}
	receive_name(side, 0, &name);
	if (!fabric->bare)
		address = fabric_insert(fabric, &name);
	for (size_t i = 0; i < side->route_count; i++)
		fabric->routes[i].address = address;
}

void side_open_route(struct side *side, size_t route)
{
	struct fabric *fabric = &side->fabric;
	struct route *opened = &fabric->routes[route];

	if (fabric->bare)
		opened->endpoint = side->measures ? fabric_connect(fabric, &side->names[route])
						  : fabric_accept(fabric);
	else if (side->measures)
		*opened = (struct route){ side->endpoint,
					  fabric_insert(fabric, &side->names[route]) };
}

static void open_fabric(struct side *side)
{
	const struct job *job = side->job;
	struct fabric_plan plan = { .provider = job->provider,
				    .address = side->address,
				    .bare = job->bare,
				    .needs = job->test->needs,
				    .routes = job_peers(job),
				    .largest_message = SMALL };
	uint64_t largest_step = 0;

	for (size_t i = 0; i < job->steps.count; i++)
		if (job->steps.at[i] > largest_step)
			largest_step = job->steps.at[i];
	plan.most_pending = 2 * (size_t)WINDOW;
	if (job->test->axis == AXIS_SIZE && largest_step > SMALL)
		plan.largest_message = largest_step;
	if (job->test->axis == AXIS_IDLE)
		plan.largest_message = IDLE_TEST_LARGEST;
	if (job->test->axis == AXIS_DEPTH && side->measures)
		plan.most_pending += largest_step;
	if (!side->measures) {
		plan.routes -= (size_t)side->group * GROUP_PEERS;
		plan.routes = plan.routes < GROUP_PEERS ? plan.routes : GROUP_PEERS;
	}
	side->route_count = plan.routes;
	plan.routes += job->test->spare_route;
	side->fabric.stall_seconds = (double)job->deadline_ms / 1000;
	side->fabric.while_waiting = check_others;
	fabric_open(&side->fabric, &plan);
}

/* ofi_rxm sizes its core queue for 1,024 peers unless told, which some devices refuse. */
static void declare_universe(const struct job *job)
{
	uint64_t peers = job_peers(job);
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text), "%" PRIu64, peers < LEAST_UNIVERSE ? LEAST_UNIVERSE : peers);
	if (!strcmp(job->provider, "verbs;ofi_rxm"))
		setenv("FI_UNIVERSE_SIZE", text, 0);
}

void side_pin_thread(int cpu)
{
	if (pin_to_cpu(cpu))
		give_up(OUTCOME_FAILED, "cannot run on processor %d: %s", cpu, strerror(errno));
}

static void prepare_process(struct side *side)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM };

	this_side = side;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (side->job->test->weighs_memory)
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	/* A library that Debian's libfabric loads would turn a crash into an exit and a file. */
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		signal(faults[i], SIG_DFL);
	raise_descriptor_limit();
	rewind_watchdog(side);
	side_pin_thread(side->cpu);
	/* Keeps the other providers from starting, and the caller's choice from hiding this one. */
	setenv("FI_PROVIDER", side->job->provider, 1);
	declare_universe(side->job);
	if (side->job->test->remote_server && !side->measures)
		setenv(SHM_VARIABLE, "0", 1);
	if (!strcasecmp(side->job->provider, SHM_PROVIDER)) {
		/* shm names an endpoint after the address, so two processes cannot share one. */
		side->address = NULL;
		/* If weft_bench itself dies, shm's handler of this signal removes its files. */
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	}
}

static void exchange_keys(struct side *side)
{
	struct remote_buffers own = fabric_expose(&side->fabric), *peer = &side->fabric.peer;

	side_tell(side, 0, own.key);
	side_tell(side, 0, own.outgoing);
	side_tell(side, 0, own.incoming);
	peer->key = side_listen(side, 0);
	peer->outgoing = side_listen(side, 0);
	peer->incoming = side_listen(side, 0);
}

static void open_side(struct side *side)
{
	open_fabric(side);
	if (side->measures)
		open_measuring_endpoint(side);
	else
		open_serving_endpoints(side);
	if (!side->job->test->meets_itself)
		side_open_route(side, 0);
	if (side->job->test->needs & NEED_REMOTE_ACCESS)
		exchange_keys(side);
}

static void close_side(struct side *side)
{
	/* No serving side closes while the measuring side may still use it. */
	if (side->measures)
		tell_all(side, 0);
	else
		side_listen(side, 0);
	fabric_close(&side->fabric);
	free(side->names);
}

void side_run(struct side *side)
{
	const struct job *job = side->job;

	prepare_process(side);
	if (job_has_server(job))
		open_side(side);
	for (size_t i = 0; i < job->steps.count; i++) {
		side->step = job->steps.at[i];
		if (job->hardware)
			hardware_run(side, side->step);
		else
			job->test->run(side, side->step);
	}
	if (job_has_server(job))
		close_side(side);
	exit(EXIT_SUCCESS);
}
