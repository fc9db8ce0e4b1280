/* What is offered for a hint, and what is refused. */
#include <string.h>

#include <rdma/fi_domain.h>
#include <rdma/fi_ext_weft.h>

#include "base/compat.h"
#include "query.h"

TestSuite(hints, .init = query_init, .fini = query_fini);

#define EXPECT_REFUSED(member, value)                                                    \
	do {                                                                             \
		hints->member = (value);                                                 \
		cr_expect_eq(query(), -FI_ENODATA, #member " = " #value " was offered"); \
	} while (0)

#define EXPECT_GRANTED(member, value)                                                       \
	do {                                                                                \
		hints->member = (value);                                                    \
		cr_assert_eq(query(), 0, #member " = " #value " was refused");              \
		cr_expect_eq(offers->member, (value), #member " = " #value " was changed"); \
	} while (0)

/* The advertised limit is the true one: it can be asked for, and no more. */
#define EXPECT_LIMIT(member)                       \
	do {                                       \
		size_t limit;                      \
                                                   \
		cr_assert_eq(query(), 0);          \
		limit = offers->member;            \
		EXPECT_GRANTED(member, limit);     \
		EXPECT_REFUSED(member, limit + 1); \
	} while (0)

Test(hints, what_is_not_built_is_refused)
{
	cr_assert_eq(query(), 0);
	EXPECT_REFUSED(caps, FI_MSG | FI_HMEM);
	EXPECT_REFUSED(caps, FI_COLLECTIVE);
	EXPECT_REFUSED(caps, FI_MSG | FI_TRIGGER);
	EXPECT_REFUSED(caps, FI_MSG | FI_MULTICAST);
	EXPECT_REFUSED(caps, FI_MSG | FI_NAMED_RX_CTX);
	EXPECT_REFUSED(caps, FI_MSG | FI_SHARED_AV);
	EXPECT_REFUSED(caps, FI_RMA | FI_RMA_PMEM);
	EXPECT_REFUSED(caps, FI_MSG | FI_SOURCE_ERR);
	EXPECT_REFUSED(tx_attr->caps, FI_MSG | FI_HMEM);
	EXPECT_REFUSED(rx_attr->caps, FI_MSG | FI_HMEM);
	EXPECT_REFUSED(domain_attr->caps, FI_SHARED_AV);
	EXPECT_REFUSED(tx_attr->op_flags, FI_COMMIT_COMPLETE);
	EXPECT_REFUSED(tx_attr->comp_order, FI_ORDER_SAS);
	EXPECT_REFUSED(rx_attr->comp_order, FI_ORDER_WAW);
	EXPECT_REFUSED(ep_attr->type, FI_EP_MSG);
	EXPECT_REFUSED(ep_attr->type, FI_EP_DGRAM);
	EXPECT_REFUSED(ep_attr->protocol, FI_PROTO_RXM);
	EXPECT_REFUSED(ep_attr->tx_ctx_cnt, FI_SHARED_CONTEXT);
	EXPECT_REFUSED(ep_attr->rx_ctx_cnt, FI_SHARED_CONTEXT);
	EXPECT_REFUSED(ep_attr->auth_key_size, 8);
	EXPECT_REFUSED(addr_format, FI_ADDR_STR);
	EXPECT_REFUSED(addr_format, FI_SOCKADDR_IB);
}

Test(hints, limits_are_as_advertised)
{
	EXPECT_LIMIT(tx_attr->inject_size);
	EXPECT_LIMIT(tx_attr->iov_limit);
	EXPECT_LIMIT(tx_attr->rma_iov_limit);
	EXPECT_LIMIT(rx_attr->iov_limit);
	EXPECT_LIMIT(ep_attr->protocol_version);
	EXPECT_LIMIT(ep_attr->tx_ctx_cnt);
	EXPECT_LIMIT(ep_attr->rx_ctx_cnt);
	EXPECT_LIMIT(domain_attr->mr_key_size);
	EXPECT_LIMIT(domain_attr->mr_iov_limit);
	EXPECT_LIMIT(domain_attr->mr_cnt);
	EXPECT_LIMIT(domain_attr->cq_data_size);
	EXPECT_LIMIT(domain_attr->cq_cnt);
	EXPECT_LIMIT(domain_attr->cntr_cnt);
	EXPECT_LIMIT(domain_attr->ep_cnt);
	EXPECT_LIMIT(domain_attr->max_ep_tx_ctx);
	EXPECT_LIMIT(domain_attr->max_ep_rx_ctx);
	EXPECT_LIMIT(domain_attr->max_ep_stx_ctx);
	EXPECT_LIMIT(domain_attr->max_ep_srx_ctx);
	EXPECT_LIMIT(domain_attr->max_err_data);
	EXPECT_REFUSED(tx_attr->size, SIZE_MAX);
	EXPECT_REFUSED(rx_attr->size, SIZE_MAX);
}

Test(hints, choices_come_back_unchanged)
{
	EXPECT_GRANTED(domain_attr->threading, FI_THREAD_SAFE);
	EXPECT_GRANTED(domain_attr->threading, FI_THREAD_DOMAIN);
	EXPECT_GRANTED(domain_attr->threading, FI_THREAD_COMPLETION);
	EXPECT_GRANTED(domain_attr->data_progress, FI_PROGRESS_AUTO);
	EXPECT_GRANTED(domain_attr->data_progress, FI_PROGRESS_MANUAL);
	EXPECT_GRANTED(domain_attr->control_progress, FI_PROGRESS_MANUAL);
	EXPECT_GRANTED(domain_attr->resource_mgmt, FI_RM_DISABLED);
	EXPECT_GRANTED(domain_attr->av_type, FI_AV_MAP);
	EXPECT_GRANTED(domain_attr->av_type, FI_AV_TABLE);
	EXPECT_GRANTED(domain_attr->mr_mode, WEFT_MR_BASIC);
	EXPECT_GRANTED(tx_attr->op_flags, FI_COMPLETION | FI_DELIVERY_COMPLETE);
	EXPECT_GRANTED(rx_attr->op_flags, FI_COMPLETION | FI_MULTI_RECV);
	EXPECT_GRANTED(tx_attr->size, 7);
	EXPECT_GRANTED(rx_attr->size, 100000);
	EXPECT_GRANTED(ep_attr->protocol, FI_PROTO_WEFT);
	EXPECT_GRANTED(ep_attr->max_msg_size, SIZE_MAX);
}

static uint64_t caps_for(uint64_t asked)
{
	hints->caps = asked;
	cr_assert_eq(query(), 0);
	return offers->caps & ~(FI_LOCAL_COMM | FI_REMOTE_COMM);
}

Test(hints, only_what_is_asked_for_or_implied_is_granted)
{
	cr_expect_eq(caps_for(FI_TAGGED), FI_TAGGED | FI_SEND | FI_RECV);
	cr_expect_eq(caps_for(FI_MSG), FI_MSG | FI_SEND | FI_RECV | FI_MULTI_RECV);
	cr_expect_eq(caps_for(FI_MSG | FI_SEND), FI_MSG | FI_SEND);
	cr_expect_eq(caps_for(FI_RMA | FI_READ), FI_RMA | FI_READ);
	cr_expect_eq(caps_for(FI_ATOMIC),
		     FI_ATOMIC | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE);
	cr_expect_eq(caps_for(FI_TAGGED | FI_RECV | FI_SOURCE | FI_SOURCE_ERR),
		     FI_TAGGED | FI_RECV | FI_SOURCE | FI_SOURCE_ERR);
	cr_expect_not(caps_for(0) & (FI_SOURCE_ERR | FI_AV_USER_ID));

	/* An order that holds work back is not given unasked. */
	cr_expect_eq(offers->tx_attr->msg_order & (FI_ORDER_SAS | FI_ORDER_SAW), FI_ORDER_SAS);
	hints->tx_attr->msg_order = FI_ORDER_SAW;
	cr_assert_eq(query(), 0);
	cr_expect(offers->tx_attr->msg_order & offers->rx_attr->msg_order & FI_ORDER_SAW);

	cr_assert_eq(query_without_hints(TEST_API), 0);
	cr_expect_not(offers->tx_attr->msg_order & (FI_ORDER_RAS | FI_ORDER_WAS));

	hints->ep_attr->mem_tag_format = 0x30ff;
	cr_assert_eq(query(), 0);
	cr_expect_eq(offers->ep_attr->mem_tag_format, 0xfffffffffffff0ff);

	/* Before 1.5, mr_mode was a choice of two. */
	cr_assert_eq(query_at(FI_VERSION(1, 4), NULL, NULL, 0), 0);
	cr_expect_eq(offers->domain_attr->mr_mode, WEFT_MR_SCALABLE);
}

Test(hints, an_offer_is_good_as_a_hint_at_the_librarys_own_version)
{
	char first[8192], second[8192];

	cr_assert_eq(query_at(fi_version(), NULL, NULL, 0), 0);
	fi_tostr_r(first, sizeof(first), offers, FI_TYPE_INFO);
	fi_freeinfo(hints);
	hints = fi_dupinfo(offers);
	cr_assert_eq(query_at(fi_version(), NULL, NULL, 0), 0);
	cr_expect_str_eq(fi_tostr_r(second, sizeof(second), offers, FI_TYPE_INFO), first);

	/* Programs that fill in hints by hand leave parts out. */
	fi_freeinfo(offers);
	cr_assert_eq(fi_getinfo(TEST_API, NULL, NULL, 0, &(struct fi_info){ 0 }, &offers), 0);
}

/* Open MPI 5 passes the handles of one component to the next. */
Test(hints, an_open_domain_narrows_the_answer)
{
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	uint32_t format;

	hints->domain_attr->mr_mode = WEFT_MR_BASIC;
	cr_assert_eq(query(), 0);
	format = offers->addr_format;
	cr_assert_eq(fi_fabric(offers->fabric_attr, &fabric, NULL), 0);
	cr_assert_eq(fi_domain(fabric, offers, &domain, NULL), 0);

	hints->fabric_attr->fabric = fabric;
	hints->domain_attr->domain = domain;
	hints->domain_attr->mr_mode = WEFT_MR_BASIC;
	cr_assert_eq(query(), 0);
	cr_expect(offers->fabric_attr->fabric == fabric && offers->domain_attr->domain == domain);
	cr_expect_eq(offers->addr_format, format);
	cr_expect_null(offers->next);

	/* Its registration mode is settled. */
	EXPECT_REFUSED(domain_attr->domain, domain);
	hints->fabric_attr->name = strdup("another");
	EXPECT_REFUSED(fabric_attr->fabric, fabric);

	cr_expect_eq(fi_close(&domain->fid), 0);
	cr_expect_eq(fi_close(&fabric->fid), 0);
}

static void expect_handles(const struct fid_fabric *fabric, const struct fid_domain *domain)
{
	cr_assert_eq(query(), 0);
	cr_expect_eq(offers->fabric_attr->fabric, fabric);
	cr_expect_eq(offers->domain_attr->domain, domain);
	for (const struct fi_info *other = offers->next; other; other = other->next) {
		if (strcmp(other->fabric_attr->name, offers->fabric_attr->name))
			cr_expect(!other->fabric_attr->fabric && !other->domain_attr->domain);
	}
}

Test(hints, an_offer_refers_to_the_first_open_fabric_and_domain_of_its_name)
{
	struct fid_fabric *fabrics[2];
	struct fid_domain *domains[2];

	expect_handles(NULL, NULL);
	for (size_t i = 0; i < 2; i++)
		cr_assert_eq(fi_fabric(offers->fabric_attr, &fabrics[i], NULL), 0);
	expect_handles(fabrics[0], NULL);
	for (size_t i = 0; i < 2; i++)
		cr_assert_eq(fi_domain(fabrics[i], offers, &domains[i], NULL), 0);
	expect_handles(fabrics[0], domains[0]);

	hints->fabric_attr->fabric = fabrics[1];
	expect_handles(fabrics[1], domains[1]);
	/* A domain that addresses its regions otherwise is not what this offer describes. */
	hints->domain_attr->mr_mode = WEFT_MR_BASIC;
	expect_handles(fabrics[0], NULL);

	cr_assert_eq(fi_close(&domains[0]->fid), 0);
	cr_assert_eq(fi_close(&fabrics[0]->fid), 0);
	expect_handles(fabrics[1], domains[1]);
	cr_assert_eq(fi_close(&domains[1]->fid), 0);
	cr_assert_eq(fi_close(&fabrics[1]->fid), 0);
	expect_handles(NULL, NULL);
	/* An earlier offer, used as hints, may still carry them. */
	EXPECT_REFUSED(domain_attr->domain, domains[1]);
	EXPECT_REFUSED(fabric_attr->fabric, fabrics[1]);
}
