/* Choosing by the names of provider, fabric and domain. */
#include <stdlib.h>
#include <string.h>

#include "query.h"

TestSuite(names, .init = query_init, .fini = query_fini);

/*
 * This FI_PROVIDER hides the bare core, from our nested call too unless that carries a flag which
 * is private to libfabric. A release that renumbers the flag fails here.
 */
Test(names, the_core_is_found_although_the_filter_hides_it)
{
	hints->ep_attr->type = FI_EP_MSG;
	cr_expect_eq(query(), -FI_ENODATA);
	cr_expect_eq(query(), 0);
}

static int query_provider(const char *name)
{
	hints->fabric_attr->prov_name = strdup(name);
	return query();
}

/* query() fails the test if another core's offer comes back. */
Test(names, a_hint_picks_one_core)
{
	unsetenv("FI_PROVIDER");
	cr_expect_eq(query_provider(provider_name()), 0);
	cr_expect_eq(query_provider("udp;ofi_weft"), -FI_ENODATA);
	cr_expect_eq(query_provider("sockets;ofi_weft"), -FI_ENODATA);
	cr_expect_eq(query_provider("tcp;verbs;ofi_weft"), -FI_ENODATA);
}

Test(names, fabric_and_domain_narrow_the_answer)
{
	char *fabric;

	cr_expect_eq(query_provider("ofi_weft"), 0);
	cr_assert_eq(query_provider(core_name()), 0);
	fabric = strdup(offers->fabric_attr->name);
	hints->fabric_attr->name = strdup(fabric);
	hints->domain_attr->name = strdup(offers->domain_attr->name);
	cr_assert_eq(query(), 0);
	cr_expect_str_eq(offers->fabric_attr->name, fabric);
	cr_expect_null(offers->next);
	free(fabric);

	hints->fabric_attr->name = strdup("another");
	cr_expect_eq(query(), -FI_ENODATA);
	hints->domain_attr->name = strdup("another");
	cr_expect_eq(query(), -FI_ENODATA);
}
