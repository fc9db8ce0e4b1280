/* The simulated kernel as a whole: its descriptors, and which of its calls fail. */
#include "local/objects.h"

/* Above every real descriptor, and below those of the simulated core. */
#define FIRST_DESCRIPTOR (1 << 29)

#define CALLS_THAT_OPEN                                                                 \
	(SIM_CALL_LISTEN | SIM_CALL_CONNECT | SIM_CALL_ACCEPT | SIM_CALL_RECEIVE_FILE | \
	 SIM_CALL_OPEN_SET | SIM_CALL_OPEN_FILE)

struct sim_local sim_local;

static struct descriptor {
	enum sim_object_kind kind;
	struct sim_process *process;
	void *object;
} * descriptors;
static size_t descriptor_count;

void sim_local_open(void)
{
	sim_local = (struct sim_local){ 0 };
	descriptor_count = 0;
	sim_sockets_reset();
}

void sim_local_close(void)
{
	require(LIST_EMPTY(&sim_local.files), "a memory file of %s is leaked",
		LIST_FIRST(&sim_local.files)->creator->name);
}

void sim_local_kill(struct sim_process *process)
{
	const struct sim_file *file;

	sim_sockets_kill(process);
	LIST_FOREACH (file, &sim_local.files, entry) {
		if (file->creator == process && file->lifelines)
			sim_lifelines_cut(file->lifelines);
	}
}

bool sim_call_succeeds(enum sim_call call, const char *what)
{
	struct sim_process *process = sim_current;

	if (process->dead || (call & CALLS_THAT_OPEN && !sim_process_has_descriptor()))
		return false;
	if (!(process->forbidden & call) && !random_permille(process->call_failure_rate))
		return sim_process_request(what);
	sim_trace("is refused %s", what);
	return false;
}

int sim_descriptor_open(enum sim_object_kind kind, void *object)
{
	descriptors = sim_grow(descriptors, descriptor_count, sizeof(*descriptors));
	descriptors[descriptor_count] = (struct descriptor){ kind, sim_current, object };
	sim_current->descriptors++;
	return FIRST_DESCRIPTOR + (int)descriptor_count++;
}

static struct descriptor *find(int fd)
{
	bool is_ours = fd >= FIRST_DESCRIPTOR && (size_t)(fd - FIRST_DESCRIPTOR) < descriptor_count;

	return is_ours ? &descriptors[fd - FIRST_DESCRIPTOR] : NULL;
}

void *sim_descriptor_use(int fd, enum sim_object_kind kind)
{
	const struct descriptor *descriptor = find(fd);

	require(descriptor && descriptor->kind == kind && descriptor->process == sim_current,
		"uses descriptor %d, which is closed, another's, or not of kind %d", fd, kind);
	return descriptor->object;
}

void sim_descriptor_close(int fd)
{
	find(fd)->kind = SIM_NO_OBJECT;
	sim_current->descriptors--;
}

static void *find_set(int fd)
{
	const struct descriptor *descriptor = find(fd);

	return descriptor && descriptor->kind == SIM_SOCKET_SET ? descriptor->object : NULL;
}

bool sim_set_is_readable(int fd)
{
	const struct sim_socket_set *set = find_set(fd);

	return set && !TAILQ_EMPTY(&set->ready);
}

void weft_shm_file_close(int file)
{
	const struct sim_socket_set *set = find_set(file);

	if (file < 0)
		return;
	if (set)
		require(!set->members, "closes a set that has %u sockets", set->members);
	else
		sim_file_put(sim_descriptor_use(file, SIM_FILE));
	sim_descriptor_close(file);
}

uint32_t weft_shm_processor(void)
{
	return sim_current->processor;
}
