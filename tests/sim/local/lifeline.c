/* Lifelines: words in shared memory that the kernel marks when a thread ends. */
#include "local/objects.h"

int weft_shm_lifeline_map(int file, struct weft_lifelines *lifelines, void **page)
{
	int ret = weft_shm_file_map(file, WEFT_PAGE, page);

	if (ret)
		return ret;
	ret = weft_shm_pages_commit(*page, WEFT_PAGE);
	if (ret) {
		weft_shm_pages_unmap(*page, WEFT_PAGE);
		return ret;
	}
	sim_file_find(*page, WEFT_PAGE)->lifelines = lifelines;
	*(uint32_t *)*page = lifelines->thread;
	return 0;
}

void weft_shm_lifeline_unmap(void *page)
{
	require(!sim_file_find(page, WEFT_PAGE)->lifelines,
		"unmaps a lifeline whose thread is alive, and so breaks the kernel's list");
	weft_shm_pages_unmap(page, WEFT_PAGE);
}

void sim_lifelines_cut(const struct weft_lifelines *lifelines)
{
	struct sim_file *file;

	LIST_FOREACH (file, &sim_local.files, entry) {
		uint32_t *word = (uint32_t *)file->pages;

		if (file->lifelines != lifelines)
			continue;
		file->lifelines = NULL;
		/* Linux leaves a word alone unless it holds the thread's id. */
		if (lifelines->thread && (*word & FUTEX_TID_MASK) == lifelines->thread)
			*word = FUTEX_OWNER_DIED;
	}
}
