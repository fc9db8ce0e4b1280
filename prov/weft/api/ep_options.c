/* fi_getopt and fi_setopt. */
#include "api/fid_ep.h"
#include "gpu/gpu.h"

union weft_option {
	size_t size;
	int number;
	bool flag;
};

/* The size of an option's value, or 0 if the endpoint has no such option. */
static size_t weft_option_size(const struct weft_endpoint *endpoint, int level, int name)
{
	if (level != FI_OPT_ENDPOINT)
		return 0;
	switch (name) {
	case FI_OPT_MIN_MULTI_RECV:
		return sizeof(size_t);
	case FI_OPT_FI_HMEM_P2P:
		return endpoint->uses_gpus ? sizeof(int) : 0;
	case WEFT_OPT_CUDA_API_PERMITTED:
		return endpoint->uses_gpus ? sizeof(bool) : 0;
	case WEFT_OPT_SHARED_MEMORY_PERMITTED:
		return sizeof(bool);
	default:
		return 0;
	}
}

static union weft_option weft_option_get(const struct weft_endpoint *endpoint, int name)
{
	if (name == FI_OPT_MIN_MULTI_RECV)
		return (union weft_option){ .size = endpoint->matcher.min_multi_recv };
	if (name == FI_OPT_FI_HMEM_P2P)
		return (union weft_option){ .number = endpoint->gpu_access };
	return (union weft_option){ .flag = name == WEFT_OPT_CUDA_API_PERMITTED ||
					    !endpoint->shuns_local };
}

/* Short transfers and atomics are always copied by the driver, so a card alone cannot be promised.
 */
static int weft_option_set_gpu_access(struct weft_endpoint *endpoint, int access)
{
	if (access == FI_HMEM_P2P_REQUIRED)
		return -FI_EOPNOTSUPP;
	if (access < FI_HMEM_P2P_ENABLED || access > FI_HMEM_P2P_DISABLED)
		return -FI_EINVAL;
	endpoint->gpu_access = access;
	return 0;
}

static int weft_option_set(struct weft_endpoint *endpoint, int name, union weft_option value)
{
	switch (name) {
	case FI_OPT_MIN_MULTI_RECV:
		endpoint->matcher.min_multi_recv = value.size;
		endpoint->matcher.min_multi_recv_set = true;
		return 0;
	case FI_OPT_FI_HMEM_P2P:
		return weft_option_set_gpu_access(endpoint, value.number);
	case WEFT_OPT_CUDA_API_PERMITTED:
		if (!weft_gpus_have(FI_HMEM_CUDA))
			return -FI_EINVAL;
		return value.flag ? 0 : -FI_EOPNOTSUPP;
	default:
		/* Peers may already have come that way. */
		if (endpoint->state != WEFT_ENDPOINT_NEW && value.flag == endpoint->shuns_local)
			return -FI_EOPNOTSUPP;
		weft_endpoint_permit_local(endpoint, value.flag);
		return 0;
	}
}

int weft_ep_get_option(fid_t fid, int level, int name, void *value, size_t *size)
{
	struct weft_fid_ep *ep = weft_ep_of(fid);
	size_t own_size = weft_option_size(&ep->endpoint, level, name);
	union weft_option own;

	if (!own_size)
		return -FI_ENOPROTOOPT;
	if (!size)
		return -FI_EINVAL;
	weft_ep_enter(ep);
	own = weft_option_get(&ep->endpoint, name);
	weft_ep_leave(ep);
	return weft_copy_out(value, size, &own, own_size);
}

int weft_ep_set_option(fid_t fid, int level, int name, const void *value, size_t size)
{
	struct weft_fid_ep *ep = weft_ep_of(fid);
	size_t own_size = weft_option_size(&ep->endpoint, level, name);
	union weft_option own = { 0 };
	int ret;

	if (!own_size)
		return -FI_ENOPROTOOPT;
	if (!value || size != own_size)
		return -FI_EINVAL;
	memcpy(&own, value, size);
	weft_ep_enter(ep);
	ret = weft_option_set(&ep->endpoint, name, own);
	weft_ep_leave(ep);
	return ret;
}
