#include "gpu_buffers.h"

struct standin *needs_standin(void)
{
	if (gpu_mode() == GPU_REAL)
		skip("needs the stand-in driver");
	return gpu_load();
}

uint8_t *buffer_new(size_t size, bool on_gpu)
{
	uint8_t *host = memset(allocate(size), BLANK, size), *buffer;

	if (!on_gpu)
		return host;
	buffer = gpu_allocate(size, false);
	gpu_copy(buffer, host, size);
	free(host);
	return buffer;
}

void buffer_free(uint8_t *buffer, bool on_gpu)
{
	(on_gpu ? gpu_free : free)(buffer);
}

void buffer_write(void *buffer, size_t size, unsigned pattern, size_t offset)
{
	uint8_t *host = allocate(size + 1);

	pattern_fill(host, size, pattern, offset);
	gpu_copy(buffer, host, size);
	free(host);
}

bool buffer_has(const void *buffer, size_t size, unsigned pattern, size_t offset, size_t rest)
{
	uint8_t *host = allocate(size + rest + 1);
	bool has;

	gpu_copy(host, buffer, size + rest);
	has = pattern_matches(host, size, pattern, offset) && is_blank(host + size, rest);
	free(host);
	return has;
}

struct region region_of(struct node *node, void *memory, size_t size, enum fi_hmem_iface iface)
{
	struct region region = {
		.node = node, .bytes = memory, .size = size, .key = pattern_new()
	};
	const struct iovec iov = { memory, size };
	struct fi_mr_attr attr = { .mr_iov = &iov,
				   .iov_count = 1,
				   .access = FI_SEND | FI_RECV | FI_READ | FI_WRITE | REMOTE_ACCESS,
				   .requested_key = region.key,
				   .iface = iface };

	must(fi_mr_regattr(node->domain, &attr, 0, &region.mr));
	keep(&region.mr->fid);
	return region;
}
