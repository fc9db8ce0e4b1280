#include "query.h"

#include <stdlib.h>

#include <rdma/fi_ext_weft.h>

struct fi_info *hints, *offers;

static void clear_hints(void)
{
	fi_freeinfo(hints);
	hints = fi_allocinfo();
	cr_assert_not_null(hints);
}

void query_init(void)
{
	setenv("FI_PROVIDER", "tcp;ofi_weft", 0);
	setenv("FI_TCP_IFACE", "lo", 1);
	setenv("FI_NET_IFACE", "lo", 1);
	/* It is remembered now, since some tests change the variable. */
	provider_name();
	clear_hints();
}

void query_fini(void)
{
	fi_freeinfo(hints);
	fi_freeinfo(offers);
}

static void check_offer(const struct fi_info *offer)
{
	cr_assert_str_eq(offer->fabric_attr->prov_name, provider_name());
	cr_assert(offer->fabric_attr->name && offer->domain_attr->name && offer->src_addr);
	cr_assert_eq(offer->ep_attr->type, FI_EP_RDM);
	cr_assert_eq(offer->ep_attr->protocol, FI_PROTO_WEFT);
	cr_assert_eq(offer->mode | offer->tx_attr->mode | offer->rx_attr->mode, 0);
	cr_assert_eq((offer->tx_attr->caps | offer->rx_attr->caps) & ~offer->caps, 0);
}

static int ask(uint32_t version, const char *node, const char *service, uint64_t flags,
	       const struct fi_info *asked)
{
	int ret;

	fi_freeinfo(offers);
	offers = NULL;
	ret = fi_getinfo(version, node, service, flags, asked, &offers);
	for (const struct fi_info *offer = offers; offer; offer = offer->next)
		check_offer(offer);
	clear_hints();
	return ret;
}

int query_at(uint32_t version, const char *node, const char *service, uint64_t flags)
{
	return ask(version, node, service, flags, hints);
}

int query(void)
{
	return query_at(TEST_API, NULL, NULL, 0);
}

int query_without_hints(uint32_t version)
{
	return ask(version, NULL, NULL, 0, NULL);
}
