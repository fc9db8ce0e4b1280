/* What is offered for a hint, and what is refused. */
#include <string.h>

#include <rdma/fi_domain.h>
#include <rdma/fi_ext_weft.h>

#include "query.h"
#include "util/fi_compat.h"

TestSuite(hints, .init = query_init, .fini = query_fini);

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
	EXPECT_GRANTED(rx_attr->total_buffered_recv, 1 << 20);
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

	/* A transmit or receive context may have a subset of its endpoint's capabilities. */
	hints->caps = FI_MSG;
	EXPECT_REFUSED(tx_attr->caps, FI_RMA);
	hints->caps = FI_MSG;
	EXPECT_REFUSED(rx_attr->caps, FI_TAGGED | FI_RECV);
}

Test(hints, an_order_that_holds_work_back_is_not_given_unasked)
{
	cr_assert_eq(query(), 0);
	cr_expect_eq(offers->tx_attr->msg_order & (FI_ORDER_SAS | FI_ORDER_SAW), FI_ORDER_SAS);
	hints->tx_attr->msg_order = FI_ORDER_SAW;
	cr_assert_eq(query(), 0);
	cr_expect(offers->tx_attr->msg_order & offers->rx_attr->msg_order & FI_ORDER_SAW);

	cr_assert_eq(query_without_hints(TEST_API), 0);
	cr_expect_not(offers->tx_attr->msg_order & (FI_ORDER_RAS | FI_ORDER_WAS));
}

Test(hints, a_tag_format_is_widened_to_64_bits)
{
	hints->ep_attr->mem_tag_format = 0x30ff;
	cr_assert_eq(query(), 0);
	cr_expect_eq(offers->ep_attr->mem_tag_format, 0xfffffffffffff0ff);
}

Test(hints, before_version_1_5_there_are_two_modes_and_no_authorization_keys)
{
	hints->ep_attr->auth_key_size = hints->domain_attr->auth_key_size = 8;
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
}

Test(hints, may_leave_every_part_out)
{
	cr_assert_eq(fi_getinfo(TEST_API, NULL, NULL, 0, &(struct fi_info){ 0 }, &offers), 0);
}
