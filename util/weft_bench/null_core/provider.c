/* The entry point, the attributes, and the objects that hold nothing: fabric, domain, region. */
#include <rdma/providers/fi_prov.h>
#include <stdlib.h>
#include <string.h>

#include "null.h"

#define PRIMARY_CAPS (FI_MSG | FI_RMA)
#define TRANSMIT_CAPS (FI_SEND | FI_READ | FI_WRITE)
#define RECEIVE_CAPS (FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define DOMAIN_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define ORDER                                                                                      \
	(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAW | FI_ORDER_WAS | FI_ORDER_SAW | \
	 FI_ORDER_SAS)

enum {
	QUEUE_SIZE = 384,
	IOV_LIMIT = 4,
	OBJECT_LIMIT = 1 << 16,
};

pthread_mutex_t null_lock = PTHREAD_MUTEX_INITIALIZER;

void *null_allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	return memory;
}

int null_free(struct fid *fid)
{
	free(fid);
	return 0;
}

int null_no_ops(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context)
{
	return -FI_ENOSYS;
}

static struct fi_ops plain_ops = { .size = sizeof(struct fi_ops),
				   .close = null_free,
				   .ops_open = null_no_ops };

static int null_mr_regattr(struct fid *domain, const struct fi_mr_attr *attr, uint64_t flags,
			   struct fid_mr **mr)
{
	*mr = null_allocate(sizeof(**mr));
	(*mr)->fid = (struct fid){ FI_CLASS_MR, attr->context, &plain_ops };
	(*mr)->mem_desc = *mr;
	return 0;
}

static int null_mr_regv(struct fid *domain, const struct iovec *parts, size_t count,
			uint64_t access, uint64_t offset, uint64_t key, uint64_t flags,
			struct fid_mr **mr, void *context)
{
	return null_mr_regattr(domain, &(struct fi_mr_attr){ .context = context }, flags, mr);
}

static int null_mr_reg(struct fid *domain, const void *buffer, size_t size, uint64_t access,
		       uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **mr,
		       void *context)
{
	return null_mr_regv(domain, NULL, 0, access, offset, key, flags, mr, context);
}

static int null_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
		       void *context)
{
	static struct fi_ops_domain ops = { .size = sizeof(ops),
					    .cq_open = null_cq_open,
					    .endpoint = null_endpoint,
					    .srx_ctx = null_srx_context };
	static struct fi_ops_mr mr_ops = { .size = sizeof(mr_ops),
					   .reg = null_mr_reg,
					   .regv = null_mr_regv,
					   .regattr = null_mr_regattr };

	*domain = null_allocate(sizeof(**domain));
	**domain = (struct fid_domain){ { FI_CLASS_DOMAIN, context, &plain_ops }, &ops, &mr_ops };
	return 0;
}

static int null_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
	static struct fi_ops_fabric ops = { .size = sizeof(ops),
					    .domain = null_domain,
					    .passive_ep = null_passive_ep,
					    .eq_open = null_eq_open,
					    .trywait = null_trywait };

	*fabric = null_allocate(sizeof(**fabric));
	(*fabric)->fid = (struct fid){ FI_CLASS_FABRIC, context, &plain_ops };
	(*fabric)->ops = &ops;
	return 0;
}

static void describe_domain(struct fi_domain_attr *attr, const struct fi_domain_attr *wanted)
{
	attr->name = strdup("null");
	attr->caps = DOMAIN_CAPS;
	attr->threading = wanted && wanted->threading ? wanted->threading : FI_THREAD_SAFE;
	attr->control_progress = attr->data_progress = FI_PROGRESS_AUTO;
	attr->resource_mgmt = FI_RM_ENABLED;
	attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	attr->mr_key_size = attr->cq_data_size = sizeof(uint32_t);
	attr->cq_cnt = attr->ep_cnt = attr->mr_cnt = OBJECT_LIMIT;
	attr->tx_ctx_cnt = attr->rx_ctx_cnt = attr->max_ep_srx_ctx = OBJECT_LIMIT;
	attr->max_ep_tx_ctx = attr->max_ep_rx_ctx = attr->mr_iov_limit = 1;
}

static void describe_endpoint(struct fi_info *info, const struct fi_ep_attr *wanted)
{
	bool shared = wanted && wanted->rx_ctx_cnt == FI_SHARED_CONTEXT;

	info->ep_attr->type = FI_EP_MSG;
	info->ep_attr->protocol = FI_PROTO_RDMA_CM_IB_RC;
	info->ep_attr->max_msg_size = 1 << 30;
	info->ep_attr->tx_ctx_cnt = 1;
	info->ep_attr->rx_ctx_cnt = shared ? FI_SHARED_CONTEXT : 1;
	info->tx_attr->caps = PRIMARY_CAPS | TRANSMIT_CAPS;
	info->rx_attr->caps = PRIMARY_CAPS | RECEIVE_CAPS;
	info->tx_attr->msg_order = info->rx_attr->msg_order = ORDER;
	info->tx_attr->size = info->rx_attr->size = QUEUE_SIZE;
	info->tx_attr->iov_limit = info->rx_attr->iov_limit = IOV_LIMIT;
	info->tx_attr->inject_size = NULL_INJECT_SIZE;
	info->tx_attr->rma_iov_limit = 1;
}

static int null_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
			const struct fi_info *hints, struct fi_info **result)
{
	static const struct fi_info anything;
	struct sockaddr_in *address;
	struct fi_info *info;

	hints = hints ? hints : &anything;
	if (hints->ep_attr && hints->ep_attr->type && hints->ep_attr->type != FI_EP_MSG)
		return -FI_ENODATA;
	info = fi_allocinfo();
	if (!info)
		return -FI_ENOMEM;
	address = null_allocate(sizeof(*address));
	address->sin_family = AF_INET;
	address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	info->src_addr = address;
	info->src_addrlen = sizeof(*address);
	info->addr_format = FI_SOCKADDR_IN;
	info->caps = PRIMARY_CAPS | TRANSMIT_CAPS | RECEIVE_CAPS | DOMAIN_CAPS;
	info->fabric_attr->name = strdup("null");
	describe_domain(info->domain_attr, hints->domain_attr);
	describe_endpoint(info, hints->ep_attr);
	*result = info;
	return 0;
}

FI_EXT_INI;

/* Of two providers with one name, libfabric uses the one with the higher version. */
FI_EXT_INI
{
	static struct fi_provider provider = { .name = "verbs",
					       .version = FI_VERSION(9999, 0),
					       .getinfo = null_getinfo,
					       .fabric = null_fabric };

	provider.fi_version = fi_version();
	return &provider;
}
