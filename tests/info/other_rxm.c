/* A plug-in that is called ofi_rxm and offers nothing, as one that a site has built separately. */
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_prov.h>

struct fi_provider *fi_prov_ini(void);

static int offer_nothing(uint32_t version, const char *node, const char *service, uint64_t flags,
			 const struct fi_info *hints, struct fi_info **info)
{
	return -FI_ENODATA;
}

static int open_nothing(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
	return -FI_ENODATA;
}

struct fi_provider *fi_prov_ini(void)
{
	static struct fi_provider provider = {
		.version = FI_VERSION(117, 0),
		.fi_version = FI_VERSION(1, 17),
		.name = "ofi_rxm",
		.getinfo = offer_nothing,
		.fabric = open_nothing,
	};

	return &provider;
}
