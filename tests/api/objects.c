/* Opening, binding, naming and closing: fi_fabric(3), fi_domain(3), fi_endpoint(3) and fi_cm(3). */
#include <rdma/fi_collective.h>

#include <stdio.h>

#include "harness/test.h"

API_TEST(objects, what_is_in_use_does_not_close)
{
	struct node *a = NODE(.stage = STAGE_BOUND);
	struct fid_cntr *counter = counter_bind(a, FI_SEND | FI_RECV, FI_WAIT_NONE);
	struct fid *used[] = { &counter->fid, &a->cq->fid, &a->av->fid, &a->domain->fid,
			       &a->fabric->fid };

	node_enable(a);
	for (size_t i = 0; i < COUNT_OF(used); i++)
		check_equal(fi_close(used[i]), -FI_EBUSY);
	all_pass(a, a);

	node_close_endpoint(a);
	for (size_t i = 0; i < 3; i++) {
		check_equal(fi_close(&a->domain->fid), -FI_EBUSY);
		release(used[i]);
	}
	a->cq = NULL;
}

API_TEST(objects, each_has_its_class_and_context)
{
	struct node *a = NODE();

	check_equal(a->fabric->fid.fclass, FI_CLASS_FABRIC);
	check_equal(a->domain->fid.fclass, FI_CLASS_DOMAIN);
	check_equal(a->av->fid.fclass, FI_CLASS_AV);
	check_equal(a->cq->fid.fclass, FI_CLASS_CQ);
	check_equal(a->ep->fid.fclass, FI_CLASS_EP);
	check(a->domain->fid.context == a && a->cq->fid.context == a);
	check(counter_open(a, FI_WAIT_NONE)->fid.context == &a->ep);
}

API_TEST(objects, an_info_that_we_never_offered_is_refused)
{
	struct node *a = NODE(.stage = STAGE_DOMAIN);
	struct fid_domain *domain;
	struct fid_ep *ep;

	for (int flaw = 0; flaw < 5; flaw++) {
		struct fi_info *info = fi_dupinfo(a->info);

		during("flaw %d", flaw);
		info->caps |= flaw == 0 ? FI_COLLECTIVE : 0;
		info->ep_attr->type = flaw == 1 ? FI_EP_MSG : FI_EP_RDM;
		info->tx_attr->inject_size += flaw == 2;
		info->rx_attr->iov_limit += flaw == 3;
		info->ep_attr->rx_ctx_cnt = flaw == 4 ? FI_SHARED_CONTEXT : 1;
		check_equal(fi_domain(a->fabric, info, &domain, NULL), -FI_EINVAL);
		check_equal(fi_endpoint(a->domain, info, &ep, NULL), -FI_EINVAL);
		fi_freeinfo(info);
	}
	check_equal(fi_domain(a->fabric, NULL, &domain, NULL), -FI_EINVAL);
	check_equal(fi_endpoint(a->domain, NULL, &ep, NULL), -FI_EINVAL);
}

API_TEST(objects, what_is_not_built_says_so)
{
	struct node *a = NODE();
	size_t size = sizeof(union address);
	struct fid_av_set *set;
	struct fid_pep *pep;
	struct fid_stx *stx;
	struct fid_ep *ep;
	struct fid_mc *mc;
	union address name;

	check_equal(fi_passive_ep(a->fabric, a->info, &pep, NULL), -FI_ENOSYS);
	check_equal(fi_scalable_ep(a->domain, a->info, &ep, NULL), -FI_ENOSYS);
	check_equal(fi_stx_context(a->domain, a->info->tx_attr, &stx, NULL), -FI_ENOSYS);
	check_equal(fi_srx_context(a->domain, a->info->rx_attr, &ep, NULL), -FI_ENOSYS);
	check_equal(fi_tx_context(a->ep, 0, NULL, &ep, NULL), -FI_ENOSYS);
	check_equal(fi_rx_context(a->ep, 0, NULL, &ep, NULL), -FI_ENOSYS);
	check_equal(fi_ep_alias(a->ep, &ep, FI_TRANSMIT), -FI_ENOSYS);
	check_equal(fi_connect(a->ep, &a->name, NULL, 0), -FI_ENOSYS);
	check_equal(fi_accept(a->ep, NULL, 0), -FI_ENOSYS);
	check_equal(fi_shutdown(a->ep, 0), -FI_ENOSYS);
	check_equal(fi_getpeer(a->ep, &name, &size), -FI_ENOSYS);
	check_equal(fi_join(a->ep, &a->name, 0, &mc, NULL), -FI_ENOSYS);
	check_equal(fi_av_set(a->av, &(struct fi_av_set_attr){ 0 }, &set, NULL), -FI_ENOSYS);
	check_equal(fi_barrier(a->ep, 0, NULL), -FI_ENOSYS);
	check_equal(fi_control(&a->domain->fid, FI_QUEUE_WORK, NULL), -FI_ENOSYS);
	check_equal(fi_control(&a->fabric->fid, FI_ENABLE, NULL), -FI_ENOSYS);
	check_equal(fi_open_ops(&a->domain->fid, "none", 0, (void **)&ep, NULL), -FI_ENOSYS);
}

API_TEST(objects, enabling_needs_a_vector_and_both_queues)
{
	struct node *a = NODE(.stage = STAGE_UNBOUND);

	check_equal(fi_enable(a->ep), -FI_ENOAV);
	must(fi_ep_bind(a->ep, &a->av->fid, 0));
	check_equal(fi_enable(a->ep), -FI_ENOCQ);
	must(fi_ep_bind(a->ep, &a->cq->fid, FI_TRANSMIT));
	check_equal(fi_enable(a->ep), -FI_ENOCQ);
	must(fi_ep_bind(a->ep, &a->cq->fid, FI_RECV));
	node_enable(a);
	must(fi_enable(a->ep));
	passes(a, a, SMALL);
}

API_TEST(objects, a_one_way_endpoint_needs_one_queue)
{
	const uint64_t others = FI_RMA | FI_ATOMIC | FI_MULTI_RECV;
	struct node *a = NODE(.stage = STAGE_UNBOUND, .caps = FI_SEND, .without_caps = others);
	struct node *b = NODE(.stage = STAGE_UNBOUND, .caps = FI_RECV, .without_caps = others);

	must(fi_ep_bind(a->ep, &a->av->fid, 0));
	must(fi_ep_bind(a->ep, &a->cq->fid, FI_TRANSMIT));
	must(fi_ep_bind(b->ep, &b->av->fid, 0));
	must(fi_ep_bind(b->ep, &b->cq->fid, FI_RECV));
	node_enable(a);
	node_enable(b);
	all_pass(a, b);
	RECEIVE(a, .size = SMALL, .refusal = FI_ENOCQ);
	SEND(b, a, .size = SMALL, .refusal = FI_ENOCQ);
}

API_TEST(objects, bad_bindings_change_nothing)
{
	struct node *a = NODE(.stage = STAGE_UNBOUND), *b = NODE();
	struct fid_cntr *counter = counter_open(a, FI_WAIT_NONE);

	check_equal(fi_ep_bind(a->ep, NULL, 0), -FI_EINVAL);
	check_equal(fi_ep_bind(a->ep, &a->domain->fid, 0), -FI_EINVAL);
	check_equal(fi_ep_bind(a->ep, &b->av->fid, 0), -FI_EDOMAIN);
	check_equal(fi_ep_bind(a->ep, &b->cq->fid, FI_RECV), -FI_EDOMAIN);
	check_equal(fi_ep_bind(a->ep, &counter_open(b, FI_WAIT_NONE)->fid, FI_RECV), -FI_EDOMAIN);
	check_equal(fi_ep_bind(a->ep, &a->cq->fid, FI_SELECTIVE_COMPLETION), -FI_EBADFLAGS);
	check_equal(fi_ep_bind(a->ep, &a->cq->fid, FI_RECV | FI_PEEK), -FI_EBADFLAGS);
	check_equal(fi_ep_bind(a->ep, &counter->fid, FI_RECV | FI_PEEK), -FI_EBADFLAGS);

	node_bind(a);
	check_equal(fi_ep_bind(a->ep, &a->av->fid, 0), -FI_EINVAL);
	check_equal(fi_ep_bind(a->ep, &a->cq->fid, FI_RECV | FI_SELECTIVE_COMPLETION), -FI_EINVAL);
	counter_bind(a, FI_SEND, FI_WAIT_NONE);
	check_equal(fi_ep_bind(a->ep, &counter->fid, FI_SEND | FI_RECV), -FI_EINVAL);

	node_enable(a);
	check_equal(fi_ep_bind(a->ep, &counter->fid, FI_RECV), -FI_EOPBADSTATE);
	passes(b, a, SMALL);
	check_equal(fi_cntr_read(counter), 0);
	release(&counter->fid);
}

API_TEST(objects, a_name_is_a_concrete_socket_address)
{
	struct node *a = NODE(.stage = STAGE_BOUND);
	union address early, part;
	size_t size = sizeof(early);

	must(fi_getname(&a->ep->fid, &early, &size));
	check_equal(size, sizeof(early.v4));
	check(early.any.sa_family == AF_INET && early.v4.sin_port && early.v4.sin_addr.s_addr);
	node_enable(a);
	check(!memcmp(&early, &a->name, size));

	size = 0;
	check_equal(fi_getname(&a->ep->fid, NULL, &size), -FI_ETOOSMALL);
	check_equal(size, sizeof(early.v4));
	memset(&part, BLANK, sizeof(part));
	size = 4;
	check_equal(fi_getname(&a->ep->fid, &part, &size), -FI_ETOOSMALL);
	check(!memcmp(&part, &early, 4) && is_blank((char *)&part + 4, sizeof(part) - 4));
	check_equal(fi_setname(&a->ep->fid, &early, size), -FI_EOPBADSTATE);
}

API_TEST(objects, a_listener_on_every_interface_has_a_concrete_name)
{
	struct node *a, *b;

	needs(BACKEND_SIMULATED);
	a = NODE(.host = "0.0.0.0"), b = NODE();
	check(a->name.v4.sin_addr.s_addr == b->name.v4.sin_addr.s_addr);
	passes(b, a, SMALL);
	passes(a, b, SMALL);
	check_equal(totals(a).peers, 1);
}

API_TEST(objects, a_refused_name_changes_nothing)
{
	struct node *a = NODE(), *b = NODE(.stage = STAGE_BOUND);
	union address before, other = { .v6.sin6_family = AF_INET6 };
	size_t size = sizeof(before);

	must(fi_getname(&b->ep->fid, &before, &size));
	check_equal(fi_setname(&b->ep->fid, &other, sizeof(other)), -FI_EINVAL);
	check_equal(fi_setname(&b->ep->fid, &a->name, size - 1), -FI_EINVAL);
	check_equal(fi_setname(&b->ep->fid, &a->name, size), -FI_EADDRINUSE);
	node_enable(b);
	check(!memcmp(&before, &b->name, size));
	passes(a, b, SMALL);
}

/* A send after the goodbye is for the successor, even if the old link has yet to close. */
API_TEST(objects, a_successor_takes_the_name_of_a_closed_endpoint)
{
	/* With one domain, b's close makes just enough progress for a to read the goodbye. */
	struct node *a = NODE(), *b = NODE(.domain_of = a, .port = reserve_port());
	union address name = b->name;

	passes(a, b, LARGE);
	for (size_t turn = 0; turn < 4; turn++) {
		struct op *send;

		node_close_endpoint(b);
		await(!totals(a).connections);
		node_reopen_endpoint(b);
		check(!memcmp(&name, &b->name, b->name_size));
		send = SEND(a, b, .size = SMALL);
		succeeds(send);
		delivers(send, RECEIVE(b, .size = SMALL));
	}
	all_pass(a, b);
}

API_TEST(objects, over_ipv6)
{
	struct node *a, *b;

	needs(BACKEND_IPV6);
	a = NODE(.host = "::1");
	b = NODE(.host = "::1");
	check_equal(a->name_size, sizeof(a->name.v6));
	all_pass(a, b);
	all_pass(b, b);
}

API_TEST(objects, print_as_their_address)
{
	struct fid *ep = &NODE()->ep->fid;
	char text[64], address[32];

	snprintf(address, sizeof(address), "%p", (void *)ep);
	check(strstr(fi_tostr_r(text, sizeof(text), ep, FI_TYPE_FID), address));
}

API_TEST(objects, options)
{
	struct fid *ep = &NODE()->ep->fid;
	size_t value = 1234, size = sizeof(value);

	must(fi_setopt(ep, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value, size));
	value = 1;
	check_equal(fi_setopt(ep, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value, 4), -FI_EINVAL);
	must(fi_getopt(ep, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value, &size));
	check(value == 1234 && size == sizeof(value));
	size = 1;
	check_equal(fi_getopt(ep, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value, &size),
		    -FI_ETOOSMALL);
	check_equal(size, sizeof(value));
	check_equal(fi_getopt(ep, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &value, &size),
		    -FI_ENOPROTOOPT);
	check_equal(fi_setopt(ep, FI_OPT_ENDPOINT + 1, FI_OPT_MIN_MULTI_RECV, &value, size),
		    -FI_ENOPROTOOPT);
}

static int64_t control_flags(struct node *node, int command, uint64_t flags)
{
	int result = fi_control(&node->ep->fid, command, &flags);

	return result || command == FI_SETOPSFLAG ? result : (int64_t)flags;
}

API_TEST(objects, default_flags_can_be_read_and_changed)
{
	struct node *a = NODE(.selective = true, .rx_flags = FI_COMPLETION), *b = NODE();

	check_equal(control_flags(a, FI_GETOPSFLAG, FI_TRANSMIT), 0);
	check_equal(control_flags(a, FI_GETOPSFLAG, FI_RECV), FI_COMPLETION);
	delivers(SEND(a, b, .size = SMALL, .silent = true), RECEIVE(b, .size = SMALL));

	must(control_flags(a, FI_SETOPSFLAG, FI_TRANSMIT | FI_COMPLETION));
	check_equal(control_flags(a, FI_GETOPSFLAG, 0), -FI_EINVAL);
	check_equal(control_flags(a, FI_SETOPSFLAG, FI_TRANSMIT | FI_RECV), -FI_EINVAL);
	check_equal(control_flags(a, FI_SETOPSFLAG, FI_TRANSMIT | FI_MULTI_RECV), -FI_EBADFLAGS);
	check_equal(control_flags(a, FI_GETOPSFLAG, FI_TRANSMIT), FI_COMPLETION);
	passes(a, b, SMALL);
	passes(b, a, SMALL);
}
