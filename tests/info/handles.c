/* Open fabrics and domains, in hints and in offers. */
#include <string.h>

#include <rdma/fi_domain.h>

#include "query.h"
#include "util/fi_compat.h"

TestSuite(handles, .init = query_init, .fini = query_fini);

/* Open MPI 5 passes the handles of one component to the next. */
Test(handles, an_open_domain_narrows_the_answer)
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

	/* An open domain's mr_mode is fixed. Before 1.5, hints with none accept either mode. */
	EXPECT_REFUSED(domain_attr->domain, domain);
	hints->domain_attr->domain = domain;
	cr_assert_eq(query_at(FI_VERSION(1, 4), NULL, NULL, 0), 0);
	cr_expect_eq(offers->domain_attr->mr_mode, WEFT_MR_BASIC);

	hints->fabric_attr->fabric = fabric;
	cr_assert_gt(asprintf(&hints->fabric_attr->prov_name, "ofi_weft;%s", core_name()), 0);
	cr_expect_eq(query(), 0);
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

Test(handles, an_offer_refers_to_the_first_open_fabric_and_domain_of_its_name)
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
	hints->domain_attr->mr_mode = WEFT_MR_BASIC;
	EXPECT_REFUSED(domain_attr->domain, domains[0]);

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
