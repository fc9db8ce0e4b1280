/* fi_getinfo through the real libfabric, for the provider that FI_PROVIDER names. */
#ifndef INFO_QUERY_H
#define INFO_QUERY_H

#include <stdbool.h>
#include <stdio.h>

#include <criterion/criterion.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "support/environment.h"

#define TEST_API FI_VERSION(1, 17)

/* The hints of the next query, which clears them; and the answer to the last one. */
extern struct fi_info *hints, *offers;

/* Every suite's fixtures. libfabric reads its variables at the first query, not before. */
void query_init(void);
void query_fini(void);

/*
 * Each returns fi_getinfo's result, having checked that every offer is complete and from ofi_weft.
 */
int query_at(uint32_t version, const char *node, const char *service, uint64_t flags);
int query(void);
int query_without_hints(uint32_t version);

#define EXPECT_REFUSED(member, value)                                                    \
	do {                                                                             \
		hints->member = (value);                                                 \
		cr_expect_eq(query(), -FI_ENODATA, #member " = " #value " was offered"); \
	} while (0)

#endif
