/* The attributes that we offer: the checks of a request, then the answer to it. */
#include "api/attr.h"

#include <inttypes.h>
#include <stdbool.h>

#include <rdma/fi_errno.h>
#include <rdma/fi_ext_weft.h>

#include "config/as_rxm.h"
#include "config/limits.h"
#include "diag/log.h"
#include "gpu/gpu.h"
#include "util/fi_compat.h"

#define MESSAGE_CAPS (FI_MSG | FI_TAGGED)
#define MESSAGE_MODIFIERS (FI_SEND | FI_RECV)
#define MEMORY_CAPS (FI_RMA | FI_ATOMIC)
#define MEMORY_MODIFIERS (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define TRANSFER_CAPS (MESSAGE_CAPS | MEMORY_CAPS)
#define MODIFIERS (MESSAGE_MODIFIERS | MEMORY_MODIFIERS)
#define REACH_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)

#define TX_CAPS (TRANSFER_CAPS | FI_SEND | FI_READ | FI_WRITE | FI_FENCE | FI_HMEM)
#define RX_CAPS                                                                          \
	(TRANSFER_CAPS | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_DIRECTED_RECV | \
	 FI_MULTI_RECV | FI_SOURCE | FI_SOURCE_ERR | FI_RMA_EVENT | FI_HMEM)
#define DOMAIN_CAPS (REACH_CAPS | FI_AV_USER_ID)
#define ALL_CAPS (TX_CAPS | RX_CAPS | DOMAIN_CAPS)
/* The rest must be asked for: they change what completions look like, or load a GPU's driver. */
#define USUAL_CAPS (ALL_CAPS & ~(FI_SOURCE_ERR | FI_AV_USER_ID | FI_HMEM))

/*
 * The orders that always hold. The others make operations wait behind a large RMA, so they are
 * given only on request.
 */
#define FREE_ORDERS                                                                       \
	(FI_ORDER_SAS | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | \
	 FI_ORDER_ATOMIC_WAW)
#define ALL_ORDERS                                                                                \
	(FREE_ORDERS | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAR | FI_ORDER_WAW | \
	 FI_ORDER_WAS | FI_ORDER_SAR | FI_ORDER_SAW | FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW |       \
	 FI_ORDER_RMA_WAR | FI_ORDER_RMA_WAW)
/*
 * These orders can stall RMA behind a send that waits for credit, so even fi_getinfo without hints
 * omits them.
 */
#define AFTER_SEND_ORDERS (FI_ORDER_RAS | FI_ORDER_WAS)

/*
 * The object counts that we advertise. Only memory and file descriptors really limit them, but some
 * programs open as many as are advertised.
 */
#define OBJECT_COUNT 65536
#define REGION_COUNT (1 << 24)
#define UNSTRUCTURED_TAG 0xaaaaaaaaaaaaaaaaULL

static bool at_most(const char *name, uint64_t asked, uint64_t limit)
{
	if (asked > limit)
		weft_inform(FI_LOG_CORE,
			    "%s is %" PRIu64 ", but the most we offer is %" PRIu64 "\n", name,
			    asked, limit);
	return asked <= limit;
}

static bool among(const char *name, uint64_t asked, uint64_t offered, enum fi_type type)
{
	uint64_t missing = asked & ~offered;
	char text[256];

	if (missing)
		weft_inform(FI_LOG_CORE, "%s asks for %#" PRIx64 " (%s), which we do not offer\n",
			    name, missing, fi_tostr_r(text, sizeof(text), &missing, type));
	return !missing;
}

static bool unset_or(const char *name, uint32_t asked, uint32_t offered, const char *offer)
{
	if (asked && asked != offered)
		weft_inform(FI_LOG_CORE, "%s is %#x, but we offer only %s\n", name, asked, offer);
	return !asked || asked == offered;
}

#define AT_MOST(value, limit) at_most(#value, value, limit)
#define AMONG(value, offered, type) among(#value, value, offered, FI_TYPE_##type)
#define UNSET_OR(value, offered) unset_or(#value, value, offered, #offered)

/*
 * Programs often copy an endpoint's caps to both contexts, so tx_attr may have receive caps, and
 * rx_attr transmit caps.
 */
static bool tx_fits(const struct fi_tx_attr *tx_attr)
{
	return AMONG(tx_attr->caps, ALL_CAPS, CAPS) &&
	       AMONG(tx_attr->op_flags, WEFT_TX_DEFAULTS, OP_FLAGS) &&
	       AMONG(tx_attr->msg_order, ALL_ORDERS, MSG_ORDER) &&
	       AT_MOST(tx_attr->comp_order, 0) && AT_MOST(tx_attr->inject_size, WEFT_INJECT_SIZE) &&
	       AT_MOST(tx_attr->size, WEFT_QUEUE_SIZE_MAX) &&
	       AT_MOST(tx_attr->iov_limit, WEFT_IOV_LIMIT) &&
	       AT_MOST(tx_attr->rma_iov_limit, WEFT_IOV_LIMIT);
}

static bool rx_fits(const struct fi_rx_attr *rx_attr)
{
	return AMONG(rx_attr->caps, ALL_CAPS, CAPS) &&
	       AMONG(rx_attr->op_flags, WEFT_RX_DEFAULTS, OP_FLAGS) &&
	       AMONG(rx_attr->msg_order, ALL_ORDERS, MSG_ORDER) &&
	       AT_MOST(rx_attr->comp_order, 0) && AT_MOST(rx_attr->size, WEFT_QUEUE_SIZE_MAX) &&
	       AT_MOST(rx_attr->iov_limit, WEFT_IOV_LIMIT);
}

static bool protocol_fits(const struct fi_ep_attr *ep_attr)
{
	return weft_answers_as_rxm() ? UNSET_OR(ep_attr->protocol, FI_PROTO_RXM)
				     : UNSET_OR(ep_attr->protocol, FI_PROTO_WEFT);
}

static bool endpoint_fits(uint32_t version, const struct fi_ep_attr *ep_attr)
{
	return UNSET_OR(ep_attr->type, FI_EP_RDM) && protocol_fits(ep_attr) &&
	       AT_MOST(ep_attr->protocol_version, WEFT_PROTOCOL_VERSION) &&
	       AT_MOST(ep_attr->tx_ctx_cnt, 1) && AT_MOST(ep_attr->rx_ctx_cnt, 1) &&
	       (version < FI_VERSION(1, 5) || AT_MOST(ep_attr->auth_key_size, 0));
}

static bool domain_models_fit(const struct fi_domain_attr *domain_attr)
{
	return AMONG(domain_attr->caps, DOMAIN_CAPS | FI_DIRECTED_RECV, CAPS) &&
	       AT_MOST(domain_attr->threading, FI_THREAD_ENDPOINT) &&
	       AT_MOST(domain_attr->control_progress, WEFT_PROGRESS_CONTROL_UNIFIED) &&
	       AT_MOST(domain_attr->data_progress, WEFT_PROGRESS_CONTROL_UNIFIED) &&
	       AT_MOST(domain_attr->resource_mgmt, FI_RM_ENABLED) &&
	       AT_MOST(domain_attr->av_type, FI_AV_TABLE);
}

static bool domain_limits_fit(uint32_t version, const struct fi_domain_attr *domain_attr)
{
	const struct weft_domain_attr_tail *later = weft_domain_attr_tail(domain_attr);

	return AT_MOST(domain_attr->mr_key_size, sizeof(uint64_t)) &&
	       AT_MOST(domain_attr->cq_data_size, sizeof(uint64_t)) &&
	       AT_MOST(domain_attr->cq_cnt, OBJECT_COUNT) &&
	       AT_MOST(domain_attr->ep_cnt, OBJECT_COUNT) &&
	       AT_MOST(domain_attr->tx_ctx_cnt, OBJECT_COUNT) &&
	       AT_MOST(domain_attr->rx_ctx_cnt, OBJECT_COUNT) &&
	       AT_MOST(domain_attr->cntr_cnt, OBJECT_COUNT) &&
	       AT_MOST(domain_attr->mr_cnt, REGION_COUNT) &&
	       AT_MOST(domain_attr->max_ep_tx_ctx, 1) && AT_MOST(domain_attr->max_ep_rx_ctx, 1) &&
	       AT_MOST(domain_attr->max_ep_stx_ctx, 0) && AT_MOST(domain_attr->max_ep_srx_ctx, 0) &&
	       AT_MOST(domain_attr->mr_iov_limit, 1) &&
	       (version < FI_VERSION(1, 5) || AT_MOST(domain_attr->auth_key_size, 0)) &&
	       AT_MOST(domain_attr->max_err_data, WEFT_ERR_DATA_SIZE) &&
	       (version < FI_VERSION(1, 20) || AT_MOST(later->max_ep_auth_key, 0)) &&
	       (version < FI_VERSION(2, 0) || AT_MOST(later->max_group_id, 0));
}

/*
 * The caps that info asks for, in any of its attributes. The kinds and directions of transfer come
 * from info->caps alone, since a context can only narrow them.
 */
static uint64_t asked_caps(const struct fi_info *info)
{
	uint64_t parts = (info->tx_attr ? info->tx_attr->caps : 0) |
			 (info->rx_attr ? info->rx_attr->caps : 0) |
			 (info->domain_attr ? info->domain_attr->caps : 0);

	return weft_attr_caps(info->caps) | (parts & ~(TRANSFER_CAPS | MODIFIERS));
}

/* A context's caps may go beyond its endpoint's, as long as the two share a kind of transfer. */
static bool context_overlaps(const char *name, uint64_t context, uint64_t endpoint)
{
	bool overlaps = weft_attr_caps(context) & weft_attr_caps(endpoint) & TRANSFER_CAPS;

	if (!overlaps)
		weft_inform(FI_LOG_CORE, "%s->caps has none of the endpoint's kinds of transfer\n",
			    name);
	return overlaps;
}

static bool caps_fit(const struct fi_info *info)
{
	if ((asked_caps(info) & (FI_SOURCE | FI_SOURCE_ERR)) == FI_SOURCE_ERR) {
		weft_inform(FI_LOG_CORE, "FI_SOURCE_ERR needs FI_SOURCE\n");
		return false;
	}
	return AMONG(info->caps, ALL_CAPS, CAPS) &&
	       (!info->tx_attr || context_overlaps("tx_attr", info->tx_attr->caps, info->caps)) &&
	       (!info->rx_attr || context_overlaps("rx_attr", info->rx_attr->caps, info->caps));
}

static bool gpus_fit(const struct fi_info *info)
{
	if (!(asked_caps(info) & FI_HMEM) || weft_gpus_load())
		return true;
	weft_inform(FI_LOG_CORE, "FI_HMEM is asked for, but no GPU's driver works\n");
	return false;
}

int weft_attr_check(uint32_t version, const struct fi_info *info)
{
	bool fits = caps_fit(info) && (!info->ep_attr || endpoint_fits(version, info->ep_attr)) &&
		    (!info->tx_attr || tx_fits(info->tx_attr)) &&
		    (!info->rx_attr || rx_fits(info->rx_attr)) &&
		    (!info->domain_attr || (domain_models_fit(info->domain_attr) &&
					    domain_limits_fit(version, info->domain_attr))) &&
		    (!info->fabric_attr ||
		     AT_MOST(info->fabric_attr->prov_version, weft_provider.version));

	return fits && gpus_fit(info) ? 0 : -FI_ENODATA;
}

uint64_t weft_attr_caps(uint64_t caps)
{
	if (!caps)
		return USUAL_CAPS;
	if (!(caps & TRANSFER_CAPS))
		caps |= TRANSFER_CAPS;
	if ((caps & MESSAGE_CAPS) && !(caps & MESSAGE_MODIFIERS))
		caps |= MESSAGE_MODIFIERS;
	if ((caps & MEMORY_CAPS) && !(caps & MEMORY_MODIFIERS))
		caps |= MEMORY_MODIFIERS;
	if ((caps & FI_MSG) && (caps & FI_RECV))
		caps |= FI_MULTI_RECV;
	return caps | REACH_CAPS;
}

uint64_t weft_attr_served(const struct fi_info *info)
{
	const uint64_t remote = FI_REMOTE_READ | FI_REMOTE_WRITE;
	uint64_t whole = weft_attr_caps(info->caps);
	uint64_t rx = info->rx_attr && info->rx_attr->caps ? info->rx_attr->caps : whole;

	return (weft_attr_caps(rx) & MEMORY_CAPS) | ((rx & remote ? rx : whole) & remote);
}

static uint64_t context_caps(uint64_t asked, uint64_t endpoint_caps)
{
	uint64_t narrowed = asked ? ~weft_attr_caps(asked) & (TRANSFER_CAPS | MODIFIERS) : 0;

	return endpoint_caps & ~narrowed;
}

static void answer_tx(const struct fi_tx_attr *hint, uint64_t caps, struct fi_tx_attr *attr)
{
	attr->caps = context_caps(hint->caps, caps) & TX_CAPS;
	attr->op_flags = hint->op_flags;
	attr->inject_size = WEFT_INJECT_SIZE;
	attr->size = hint->size ? hint->size : WEFT_TX_SIZE;
	attr->iov_limit = WEFT_IOV_LIMIT;
	attr->rma_iov_limit = WEFT_IOV_LIMIT;
	attr->tclass = hint->tclass;
}

static void answer_rx(const struct fi_rx_attr *hint, uint64_t caps, struct fi_rx_attr *attr)
{
	attr->caps = context_caps(hint->caps, caps) & RX_CAPS;
	attr->op_flags = hint->op_flags;
	attr->total_buffered_recv = hint->total_buffered_recv;
	attr->size = hint->size ? hint->size : WEFT_RX_SIZE;
	attr->iov_limit = WEFT_IOV_LIMIT;
}

/*
 * Any division of the tag into fields is supported. The first field is widened to bit 63, because
 * leading zeros would mean ignored bits.
 */
static uint64_t tag_format(uint32_t version, uint64_t asked)
{
	if (!asked)
		return UNSTRUCTURED_TAG;
	/* Since 2.0, small values name a format such as FI_TAG_MPI. */
	if (version >= FI_VERSION(2, 0) && asked < WEFT_TAG_MAX_FORMAT)
		return asked;
	return asked | ~(UINT64_MAX >> __builtin_clzll(asked));
}

static void answer_endpoint(uint32_t version, const struct fi_ep_attr *hint,
			    struct fi_ep_attr *attr)
{
	attr->type = FI_EP_RDM;
	attr->protocol = weft_answers_as_rxm() ? FI_PROTO_RXM : FI_PROTO_WEFT;
	attr->protocol_version = WEFT_PROTOCOL_VERSION;
	attr->max_msg_size = SIZE_MAX;
	attr->max_order_raw_size = SIZE_MAX;
	attr->max_order_war_size = SIZE_MAX;
	attr->max_order_waw_size = SIZE_MAX;
	attr->mem_tag_format = tag_format(version, hint->mem_tag_format);
	attr->tx_ctx_cnt = 1;
	attr->rx_ctx_cnt = 1;
}

/*
 * We need no mr_mode bit. Before API 1.5 the mode had to be FI_MR_BASIC or FI_MR_SCALABLE, not 0.
 * Version 0 does not count as before 1.5: MPICH passes it to list the providers, and reads the
 * answer as bits.
 */
static int mr_mode(uint32_t version, int asked)
{
	int legacy = asked & (WEFT_MR_BASIC | WEFT_MR_SCALABLE);

	if (legacy == WEFT_MR_BASIC || legacy == WEFT_MR_SCALABLE)
		return legacy;
	return version && version < FI_VERSION(1, 5) ? WEFT_MR_SCALABLE : 0;
}

static void answer_domain(uint32_t version, const struct fi_domain_attr *hint, uint64_t caps,
			  struct fi_domain_attr *attr)
{
	attr->caps = (caps & DOMAIN_CAPS) | hint->caps;
	attr->threading = hint->threading ? hint->threading : FI_THREAD_SAFE;
	attr->control_progress = hint->control_progress ? hint->control_progress : FI_PROGRESS_AUTO;
	attr->data_progress = hint->data_progress ? hint->data_progress : FI_PROGRESS_MANUAL;
	attr->resource_mgmt = hint->resource_mgmt ? hint->resource_mgmt : FI_RM_ENABLED;
	attr->av_type = hint->av_type;
	attr->mr_mode = mr_mode(version, hint->mr_mode);
	/* With descriptors, a card registers a GPU's memory once and not for each transfer. */
	if (caps & FI_HMEM && !attr->mr_mode)
		attr->mr_mode = hint->mr_mode & FI_MR_HMEM;
	attr->mr_key_size = sizeof(uint64_t);
	attr->cq_data_size = sizeof(uint64_t);
	attr->cq_cnt = OBJECT_COUNT;
	attr->ep_cnt = OBJECT_COUNT;
	attr->tx_ctx_cnt = OBJECT_COUNT;
	attr->rx_ctx_cnt = OBJECT_COUNT;
	attr->cntr_cnt = OBJECT_COUNT;
	attr->mr_cnt = REGION_COUNT;
	attr->max_ep_tx_ctx = 1;
	attr->max_ep_rx_ctx = 1;
	attr->mr_iov_limit = 1;
	attr->max_err_data = WEFT_ERR_DATA_SIZE;
	attr->tclass = hint->tclass;
	if (version >= FI_VERSION(2, 5)) {
		weft_domain_attr_tail(attr)->max_cntr_value = UINT64_MAX;
		weft_domain_attr_tail(attr)->max_err_cntr_value = UINT64_MAX;
	}
}

void weft_attr_answer(uint32_t version, const struct fi_info *hints, struct fi_info *info)
{
	static const struct fi_tx_attr any_tx;
	static const struct fi_rx_attr any_rx;
	static const struct fi_ep_attr any_endpoint;
	static const struct fi_domain_attr any_domain;
	const struct fi_tx_attr *tx = hints && hints->tx_attr ? hints->tx_attr : &any_tx;
	const struct fi_rx_attr *rx = hints && hints->rx_attr ? hints->rx_attr : &any_rx;

	info->caps = hints ? asked_caps(hints) : USUAL_CAPS;
	answer_tx(tx, info->caps, info->tx_attr);
	answer_rx(rx, info->caps, info->rx_attr);
	info->tx_attr->msg_order = hints ? FREE_ORDERS | tx->msg_order | rx->msg_order
					 : ALL_ORDERS & ~AFTER_SEND_ORDERS;
	info->rx_attr->msg_order = info->tx_attr->msg_order;
	answer_endpoint(version, hints && hints->ep_attr ? hints->ep_attr : &any_endpoint,
			info->ep_attr);
	answer_domain(version, hints && hints->domain_attr ? hints->domain_attr : &any_domain,
		      info->caps, info->domain_attr);
}
