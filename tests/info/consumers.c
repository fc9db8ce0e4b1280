/* The hints that real programs pass, read from their sources, and what each needs of the answer. */
#include <stdlib.h>

#include <rdma/fi_ext_weft.h>

#include "query.h"
#include "util/fi_compat.h"
#include "util/list.h"

TestSuite(consumers, .init = query_init, .fini = query_fini);

#define CONTEXTS (FI_CONTEXT | FI_CONTEXT2)
#define REACH (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define BASIC_BITS (FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)
#define ATOMIC_ORDERS \
	(FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)

struct consumer {
	const char *name;
	uint32_t version;
	uint64_t caps, mode, order, tx_flags, rx_flags;
	int mr_mode;
	enum fi_threading threading;
	enum fi_progress progress;
	enum fi_resource_mgmt resources;
	enum fi_av_type av_type;
	size_t cq_data_size, key_size, inject_size, iov_limit;
	uint32_t addr_format;
	bool has_no_rx_attr;
	bool first_tries_device_memory;
};

#define OPEN_MPI_MTL                                                                 \
	.mode = CONTEXTS, .order = FI_ORDER_SAS, .tx_flags = FI_COMPLETION,          \
	.rx_flags = FI_COMPLETION, .resources = FI_RM_ENABLED, .av_type = FI_AV_MAP, \
	.cq_data_size = 4
#define OPEN_SHMEM                                                                                 \
	.version = FI_VERSION(1, 5), .tx_flags = FI_DELIVERY_COMPLETE, .resources = FI_RM_ENABLED, \
	.inject_size = sizeof(long double), .has_no_rx_attr = true

static const struct consumer consumers[] = {
	{ "Open MPI 4.1 mtl", FI_VERSION(1, 5), FI_TAGGED | FI_DIRECTED_RECV | REACH, OPEN_MPI_MTL,
	  .threading = FI_THREAD_DOMAIN },
	{ "Open MPI 5.0 mtl, with threads", FI_VERSION(1, 18),
	  FI_MSG | FI_TAGGED | FI_DIRECTED_RECV | REACH, OPEN_MPI_MTL, .mr_mode = FI_MR_ALLOCATED,
	  .threading = FI_THREAD_SAFE, .first_tries_device_memory = true },
	{ "Open MPI 4.1 btl", FI_VERSION(1, 5), FI_RMA | FI_ATOMIC, CONTEXTS,
	  .tx_flags = FI_DELIVERY_COMPLETE, .mr_mode = BASIC_BITS, .iov_limit = 1 },
	{ "Open MPI 5.0 btl, two-sided too", FI_VERSION(1, 18), FI_MSG | FI_RMA | FI_ATOMIC,
	  CONTEXTS, .tx_flags = FI_DELIVERY_COMPLETE | FI_COMPLETION,
	  .mr_mode = BASIC_BITS | FI_MR_ENDPOINT, .threading = FI_THREAD_DOMAIN, .iov_limit = 1,
	  .first_tries_device_memory = true },
	/* It also insists on ofi_rxm's name and protocol; fabtests/like_mercury.c has that. */
	{ "Mercury 2.4", FI_VERSION(1, 20),
	  FI_MSG | FI_TAGGED | FI_RMA | FI_DIRECTED_RECV | FI_MULTI_RECV, FI_ASYNC_IOV | FI_CONTEXT,
	  .tx_flags = FI_INJECT_COMPLETE, .mr_mode = BASIC_BITS | FI_MR_LOCAL | FI_MR_ENDPOINT,
	  .threading = FI_THREAD_SAFE, .progress = FI_PROGRESS_MANUAL, .resources = FI_RM_ENABLED,
	  .addr_format = FI_SOCKADDR_IN },
	{ "Sandia OpenSHMEM 1.5", OPEN_SHMEM, .caps = FI_RMA | FI_ATOMIC | FI_RMA_EVENT,
	  .threading = FI_THREAD_DOMAIN, .progress = FI_PROGRESS_AUTO },
	{ "Sandia OpenSHMEM 1.5, polling", OPEN_SHMEM, .caps = FI_RMA | FI_ATOMIC | FI_FENCE,
	  .mr_mode = BASIC_BITS, .threading = FI_THREAD_COMPLETION,
	  .progress = FI_PROGRESS_MANUAL },
	{ "aws-ofi-nccl 1.21, SENDRECV", FI_VERSION(1, 6), FI_MSG | FI_TAGGED | REACH, CONTEXTS,
	  FI_ORDER_SAS, .mr_mode = BASIC_BITS | FI_MR_LOCAL | FI_MR_ENDPOINT,
	  .threading = FI_THREAD_SAFE, .key_size = 2, .first_tries_device_memory = true },
};

static int query_as(const struct consumer *consumer, uint64_t more_caps)
{
	struct fi_domain_attr *domain = hints->domain_attr;

	hints->caps = consumer->caps | more_caps;
	hints->mode = consumer->mode;
	hints->addr_format = consumer->addr_format;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = consumer->order;
	hints->tx_attr->op_flags = consumer->tx_flags;
	hints->rx_attr->op_flags = consumer->rx_flags;
	hints->tx_attr->inject_size = consumer->inject_size;
	hints->tx_attr->iov_limit = hints->rx_attr->iov_limit = consumer->iov_limit;
	domain->mr_mode = consumer->mr_mode;
	domain->threading = consumer->threading;
	domain->data_progress = domain->control_progress = consumer->progress;
	domain->resource_mgmt = consumer->resources;
	domain->av_type = consumer->av_type;
	domain->cq_data_size = consumer->cq_data_size;
	domain->mr_key_size = consumer->key_size;
	if (consumer->has_no_rx_attr) {
		free(hints->rx_attr);
		hints->rx_attr = NULL;
	}
	/* Each falls back on an older interface if the library is older. */
	return query_at(consumer->version < fi_version() ? consumer->version : fi_version(), NULL,
			NULL, 0);
}

#define EXPECT(condition) cr_expect(condition, "%s needs " #condition, consumer->name)

static void expect_served(const struct consumer *consumer)
{
	const struct fi_domain_attr *domain;

	if (consumer->first_tries_device_memory)
		EXPECT(query_as(consumer, FI_HMEM) == -FI_ENODATA);
	cr_assert_eq(query_as(consumer, 0), 0, "%s is offered nothing", consumer->name);
	domain = offers->domain_attr;

	EXPECT((offers->caps & consumer->caps) == consumer->caps);
	EXPECT((offers->tx_attr->msg_order & consumer->order) == consumer->order);
	EXPECT(offers->tx_attr->op_flags == consumer->tx_flags);
	EXPECT(offers->tx_attr->inject_size >= consumer->inject_size);
	EXPECT(!consumer->threading || domain->threading == consumer->threading);
	EXPECT(!consumer->progress || domain->data_progress == consumer->progress);
	EXPECT(!consumer->av_type || domain->av_type == consumer->av_type);
	EXPECT(domain->cq_data_size >= 4);
	/* Even over verbs, nothing has to be registered; and keys are often pointers. */
	EXPECT(domain->mr_mode == 0 && domain->mr_key_size == 8);
	/* More would switch it to scalable endpoints or shared contexts. */
	EXPECT(domain->max_ep_tx_ctx == 1 && domain->max_ep_stx_ctx == 0);
	/* Open MPI loses a bit of its communicator ids for each leading zero. */
	EXPECT(offers->ep_attr->mem_tag_format >> 63);
	/* The NCCL plug-in has the least room for a name. */
	EXPECT(offers->src_addrlen <= 56);
	EXPECT(!offers->nic || (offers->nic->bus_attr && offers->nic->link_attr));
}

/* It asks with no hints at version 0, and builds its hints from that answer. */
static void expect_mpich_served(void)
{
	const uint64_t needed =
		FI_MSG | FI_TAGGED | FI_MULTI_RECV | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV;
	struct consumer mpich = {
		.name = "MPICH 5",
		.version = fi_version(),
		.mode = CONTEXTS | FI_ASYNC_IOV | FI_RX_CQ_DATA,
		.order = FI_ORDER_SAS | ATOMIC_ORDERS,
		.tx_flags = FI_COMPLETION | FI_DELIVERY_COMPLETE,
		.rx_flags = FI_COMPLETION,
		.mr_mode = FI_MR_ENDPOINT,
		.threading = FI_THREAD_DOMAIN,
		.progress = FI_PROGRESS_MANUAL,
		.resources = FI_RM_ENABLED,
		.av_type = FI_AV_TABLE,
		.cq_data_size = 4,
	};

	cr_assert_eq(query_without_hints(0), 0);
	cr_expect_eq(offers->caps & needed, needed);
	cr_expect_eq(offers->tx_attr->msg_order & mpich.order, mpich.order);
	cr_expect_eq(offers->domain_attr->mr_mode, 0);
	mpich.caps = offers->caps;
	hints->domain_attr->mode = FI_RESTRICTED_COMP;
	hints->ep_attr->mem_tag_format = 0x00fffff07fffffff;
	expect_served(&mpich);
}

Test(consumers, each_is_served)
{
	for (size_t i = 0; i < weft_count(consumers); i++)
		expect_served(&consumers[i]);
	expect_mpich_served();
}

/* MPICH takes the first offer with the most capabilities, and ofi_rxm's comes before ours. */
Test(consumers, mpich_is_offered_no_atomics_unless_we_are_named)
{
	struct fi_info *all;
	size_t ours = 0;

	setenv("FI_PROVIDER", core_name(), 1);
	for (uint32_t version = 0; version <= TEST_API; version += TEST_API) {
		cr_assert_eq(fi_getinfo(version, NULL, NULL, 0, NULL, &all), 0);
		for (const struct fi_info *offer = all; offer; offer = offer->next) {
			if (strcmp(offer->fabric_attr->prov_name, provider_name()) != 0)
				continue;
			cr_expect_eq(offer->caps & FI_ATOMIC, version ? FI_ATOMIC : 0);
			ours |= version ? 2 : 1;
		}
		fi_freeinfo(all);
	}
	cr_expect_eq(ours, 3, "the provider must stay in both lists");
}

/* The mr_mode of the first offer, or fi_getinfo's error. */
static int mr_mode_as_rxm(uint32_t version, const struct fi_info *asked)
{
	struct fi_info *found;
	int ret = fi_getinfo(version, NULL, NULL, 0, asked, &found);

	if (ret)
		return ret;
	cr_expect_eq(found->ep_attr->protocol, FI_PROTO_RXM);
	cr_expect_eq(FI_MAJOR(found->fabric_attr->prov_version), 1000 + WEFT_VERSION_MAJOR);
	ret = found->domain_attr->mr_mode;
	fi_freeinfo(found);
	return ret;
}

Test(consumers, as_rxm_has_its_protocol_and_no_mode_bit_that_the_hints_lack)
{
	const int naming = over_sockets() ? 0 : FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
	char name[80];

	snprintf(name, sizeof(name), "%s;ofi_rxm", core_name());
	setenv("FI_PROVIDER", name, 1);
	set_parameter("AS_RXM", "1");
	cr_expect_eq(mr_mode_as_rxm(TEST_API, NULL), naming);
	cr_expect_eq(mr_mode_as_rxm(TEST_API, hints), 0);
	cr_expect_eq(mr_mode_as_rxm(FI_VERSION(1, 4), NULL), WEFT_MR_SCALABLE);
	hints->domain_attr->mr_mode = BASIC_BITS | FI_MR_LOCAL;
	cr_expect_eq(mr_mode_as_rxm(TEST_API, hints), naming);
	hints->ep_attr->protocol = FI_PROTO_WEFT;
	cr_expect_eq(mr_mode_as_rxm(TEST_API, hints), -FI_ENODATA);
}

Test(consumers, a_server_binds_the_address_that_it_chose)
{
	cr_assert_eq(query_at(TEST_API, local_address(), "7471", FI_SOURCE), 0);
	cr_expect_eq(offers->addr_format, FI_SOCKADDR_IN);
}
