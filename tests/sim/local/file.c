/*
 * Memory files. Their pages are private memory of the simulator, so that a forked copy of the world
 * has its own. A page is protected until it is committed, so touching it too early is a crash.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "local/objects.h"
#include "transport/shm/bell.h"

#define PAGE 4096
/* The protected space after each file. */
#define GUARD (64 << 10)

struct sim_mapping {
	LIST_ENTRY(sim_mapping) entry;
	struct sim_process *process;
	uint8_t *saved; /* of a dead process: the committed pages as it found them; or NULL */
};

/* The zeroed and protected pages of a closed file. Page faults would be most of a short run. */
static struct spare {
	struct spare *next;
	uint8_t *pages;
	size_t size;
} * spares;

static void protect(void *pages, size_t size, int access)
{
	/* Larger pages cannot be protected one at a time. */
	if (getpagesize() == PAGE)
		must_system(mprotect(pages, size, access));
}

static int hole_access(void)
{
	return sim_local.has_readable_holes ? PROT_READ : PROT_NONE;
}

static uint8_t *take_pages(size_t size)
{
	uint8_t *pages;

	for (struct spare **place = &spares; *place; place = &(*place)->next) {
		struct spare *spare = *place;

		if (spare->size != size)
			continue;
		pages = spare->pages;
		*place = spare->next;
		free(spare);
		return pages;
	}
	pages = mmap(NULL, size + GUARD, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	require(pages != MAP_FAILED, "no memory for the simulator");
	protect(pages, size + GUARD, PROT_NONE);
	return pages;
}

/* Gives memory to the pages that cover a range. */
static void commit(struct sim_file *file, size_t offset, size_t size)
{
	size_t first = offset / PAGE, end = (offset + size + PAGE - 1) / PAGE;
	size_t before = file->committed;

	for (size_t page = first; page < end; page++) {
		file->committed += file->is_committed[page] ? 0 : PAGE;
		file->is_committed[page] = true;
	}
	if (file->committed != before)
		protect(file->pages + first * PAGE, (end - first) * PAGE, PROT_READ | PROT_WRITE);
}

static void release(struct sim_file *file, size_t offset, size_t size, int access)
{
	for (size_t page = offset / PAGE; page < (offset + size) / PAGE; page++) {
		if (!file->is_committed[page])
			continue;
		memset(file->pages + page * PAGE, 0, PAGE);
		file->is_committed[page] = false;
		file->committed -= PAGE;
	}
	protect(file->pages + offset, size, access);
}

int weft_shm_file_open(size_t size)
{
	struct sim_file *file;

	require(size && size % PAGE == 0, "makes a file of %zu bytes", size);
	if (!sim_call_succeeds(SIM_CALL_OPEN_FILE, "a memory file"))
		return -ENOMEM;
	file = sim_keep(sizeof(*file));
	file->creator = sim_current;
	file->pages = take_pages(size);
	file->size = size;
	file->is_committed = sim_keep(size / PAGE);
	file->references = 1;
	if (sim_local.has_readable_holes)
		protect(file->pages, size, PROT_READ);
	LIST_INSERT_HEAD(&sim_local.files, file, entry);
	return sim_descriptor_open(SIM_FILE, file);
}

void sim_file_put(struct sim_file *file)
{
	struct spare *spare;

	if (!file || --file->references)
		return;
	release(file, 0, file->size, PROT_NONE);
	LIST_REMOVE(file, entry);
	spare = allocate(sizeof(*spare));
	*spare = (struct spare){ spares, file->pages, file->size };
	spares = spare;
}

int weft_shm_file_map(int fd, size_t size, void **pages)
{
	struct sim_file *file = fd < 0 ? NULL : sim_descriptor_use(fd, SIM_FILE);
	struct sim_mapping *mapping;

	if (!file || file->size != size)
		return -EINVAL;
	if (!sim_call_succeeds(SIM_CALL_MAP, "a mapping"))
		return -ENOMEM;
	mapping = sim_keep(sizeof(*mapping));
	mapping->process = sim_current;
	LIST_INSERT_HEAD(&file->mappings, mapping, entry);
	file->references++;
	sim_current->mappings++;
	*pages = file->pages;
	return 0;
}

static struct sim_mapping *find_mapping(const struct sim_file *file,
					const struct sim_process *process)
{
	struct sim_mapping *mapping;

	LIST_FOREACH (mapping, &file->mappings, entry) {
		if (mapping->process == process)
			break;
	}
	return mapping;
}

bool sim_file_is_mapped(const struct sim_file *file, const struct sim_process *process)
{
	return find_mapping(file, process);
}

struct sim_file *sim_file_find(const void *pages, size_t size)
{
	struct sim_file *file;

	LIST_FOREACH (file, &sim_local.files, entry) {
		size_t offset = (uintptr_t)pages - (uintptr_t)file->pages;

		if (offset < file->size && size <= file->size - offset &&
		    (offset | size) % PAGE == 0 && find_mapping(file, sim_current))
			return file;
	}
	fail("names %zu bytes that are not whole pages of a file that it has mapped", size);
}

/* Copies the committed pages to saved, end to end, or back from there. */
static void copy_committed(struct sim_file *file, uint8_t *saved, bool back)
{
	for (size_t page = 0; page < file->size / PAGE; page++) {
		uint8_t *shared = file->pages + page * PAGE;

		if (!file->is_committed[page])
			continue;
		memcpy(back ? shared : saved, back ? saved : shared, PAGE);
		saved += PAGE;
	}
}

void sim_local_quarantine(struct sim_process *process)
{
	struct sim_mapping *mapping;
	struct sim_file *file;

	LIST_FOREACH (file, &sim_local.files, entry) {
		LIST_FOREACH (mapping, &file->mappings, entry) {
			if (mapping->process != process)
				continue;
			mapping->saved = allocate(file->committed + 1);
			copy_committed(file, mapping->saved, false);
		}
	}
}

void weft_shm_pages_unmap(void *pages, size_t size)
{
	struct sim_file *file = sim_file_find(pages, size);
	struct sim_mapping *mapping = find_mapping(file, sim_current);

	require(size == file->size, "unmaps a part of a file");
	if (sim_current->dead) {
		copy_committed(file, mapping->saved, true);
		free(mapping->saved);
	}
	LIST_REMOVE(mapping, entry);
	sim_current->mappings--;
	sim_file_put(file);
}

int weft_shm_pages_commit(void *pages, size_t size)
{
	struct sim_file *file = sim_file_find(pages, size);
	size_t offset = (size_t)((uint8_t *)pages - file->pages);
	/* Only a ring that grows asks for the pages just after some that it has. */
	bool grows = offset && file->is_committed[offset / PAGE - 1];

	if (!sim_call_succeeds(grows ? SIM_CALL_GROW : SIM_CALL_COMMIT, "shared pages"))
		return -ENOMEM;
	commit(file, offset, size);
	return 0;
}

void weft_shm_pages_release(void *pages, size_t size)
{
	struct sim_file *file = sim_file_find(pages, size);

	if (!sim_current->dead)
		release(file, (size_t)((uint8_t *)pages - file->pages), size, hole_access());
}

void sim_file_write(struct sim_file *file, size_t offset, const void *bytes, size_t size)
{
	check(offset + size <= file->size);
	commit(file, offset, size);
	memcpy(file->pages + offset, bytes, size);
}

size_t sim_local_memory(void)
{
	const struct sim_file *file;
	size_t bytes = 0;

	LIST_FOREACH (file, &sim_local.files, entry)
		bytes += file->committed;
	return bytes;
}

struct sim_file *sim_local_bell(const struct sim_process *process)
{
	struct sim_file *file, *oldest = NULL;

	LIST_FOREACH (file, &sim_local.files, entry) {
		if (file->creator == process && file->size == WEFT_BELL_SIZE)
			oldest = file;
	}
	return oldest;
}
