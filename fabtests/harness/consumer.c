#include "consumer.h"

#include <stdio.h>

const char *rxm_name(void)
{
	static char name[80];

	snprintf(name, sizeof(name), "%s;ofi_rxm", core_name());
	return name;
}

union address any_port(void)
{
	return address_parse(local_address(), 0);
}

union address endpoint_name(struct fid_ep *ep)
{
	union address name = { 0 };
	size_t size = sizeof(name);

	must(fi_getname(&ep->fid, &name, &size));
	check_equal(size, address_size(&name));
	return name;
}

fi_addr_t insert_name(struct fid_av *av, const union address *name)
{
	fi_addr_t peer;

	check_equal(fi_av_insert(av, name, 1, &peer, 0, NULL), 1);
	return peer;
}

void poll_completion(struct fid_cq *cq, void *entry)
{
	ssize_t count;

	eventually((count = fi_cq_read(cq, entry, 1)) != -FI_EAGAIN);
	check_equal(count, 1);
}

void expect_carried(struct fid_ep *ep, size_t bytes)
{
	struct fi_weft_counters totals = read_counters(ep, FI_ADDR_UNSPEC);

	check((shared_memory_is_on() ? totals.shm_received_bytes : totals.core_received_bytes) >=
	      bytes);
}
