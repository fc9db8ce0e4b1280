/*
 * Single copies. All simulated processes share one address space, so a copy reads the real memory
 * at its address. As in a real process, that memory may have been freed or reused since the offer:
 * it is for the provider to find out.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "local/objects.h"

/* What is read from a stranger, or where nothing is mapped. */
#define JUNK 0x6b

/* An unnamed file of this real process's own: forked tests must not share one. */
static int scratch_file(void)
{
	static pid_t owner;
	static int file;

	if (owner != getpid()) {
		must_system(file = memfd_create("sim", MFD_CLOEXEC));
		owner = getpid();
	}
	return file;
}

/*
 * Goes through the kernel, which survives any address, and unseen by the sanitizers. A bad address
 * gives junk and no error, because a seed must replay whatever malloc has unmapped.
 */
static void copy_anything(const struct iovec *into, const void *from)
{
	int file = scratch_file();
	ssize_t size = (ssize_t)into->iov_len;

	must_system(lseek(file, 0, SEEK_SET));
	if (syscall(SYS_write, file, from, size) != size ||
	    pread(file, into->iov_base, into->iov_len, 0) != size)
		memset(into->iov_base, JUNK, into->iov_len);
}

int weft_shm_process_read(pid_t pid, const struct iovec *into, const struct iovec *from,
			  size_t count)
{
	const struct sim_process *source = sim_process_find(pid);
	size_t copied = count;
	bool is_stranger;

	require(source, "reads from process %d, which it cannot have heard of", pid);
	if (sim_current->forbidden & SIM_CALL_COPY)
		return -EPERM;
	is_stranger = source->dead;
	if (is_stranger && !source->pid_is_reused)
		return -ESRCH;
	if (!sim_call_succeeds(SIM_CALL_COPY, "the end of a single copy"))
		copied = random_below(count);
	sim_trace("  copies %zu of %zu ranges from %s", copied, count,
		  is_stranger ? "a stranger" : source->name);
	sim_local.stranger_reads += is_stranger;
	for (size_t i = 0; i < copied; i++) {
		check_equal(into[i].iov_len, from[i].iov_len);
		if (sim_local.copying)
			sim_local.copying(i);
		if (is_stranger)
			memset(into[i].iov_base, JUNK, into[i].iov_len);
		else
			copy_anything(&into[i], from[i].iov_base);
	}
	return copied == count ? 0 : -EFAULT;
}
