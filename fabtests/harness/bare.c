#include "bare.h"

#include <stdlib.h>
#include <string.h>

static struct {
	EMBEDDED_FIXTURE;
	struct fid_eq *eq;
	struct fid_pep *listener;
	fid_t request;
} bare;

void bare_listen(struct node *node, void *address)
{
	struct fi_eq_attr eq_attr = { .wait_obj = FI_WAIT_UNSPEC };
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_MSG };
	struct fi_info *hints = fixture_hints(core_name(), FI_EP_MSG, FI_MSG);

	hints->domain_attr->mr_mode = CORE_MR_MODE;
	must(fixture_discover(&bare.fixture, TEST_API, hints, address));
	must(fixture_open_domain(&bare.fixture));
	must(fixture_open_queues(&bare.fixture, NULL, &cq_attr));
	must(fi_eq_open(bare.fabric, &eq_attr, &bare.eq, NULL));
	must(fi_passive_ep(bare.fabric, bare.info, &bare.listener, NULL));
	must(fi_pep_bind(bare.listener, &bare.eq->fid, 0));
	must(fi_listen(bare.listener));
}

/* Waits for a dial or a rejection, and returns what it carried. */
static uint32_t bare_await(struct hello *hello)
{
	struct fi_eq_err_entry error = { .err_data = hello->bytes, .err_data_size = HELLO_LIMIT };
	static _Alignas(max_align_t) char space[sizeof(struct fi_eq_cm_entry) + HELLO_LIMIT];
	struct fi_eq_cm_entry *entry = (void *)space;
	uint32_t event = 0;
	ssize_t size;

	eventually((size = fi_eq_read(bare.eq, &event, space, sizeof(space), 0)) != -FI_EAGAIN);
	if (size == -FI_EAVAIL) {
		check(fi_eq_readerr(bare.eq, &error, 0) >= 0);
		hello->size = error.err_data_size;
		return 0;
	}
	require(size >= 0, "reading an event: %s", fi_strerror((int)-size));
	hello->size = size - sizeof(*entry);
	memcpy(hello->bytes, entry->data, hello->size);
	if (event == FI_CONNREQ)
		bare.request = entry->info->handle;
	return event;
}

void bare_take_dial(struct node *node, void *hello)
{
	check(bare_await(hello) == FI_CONNREQ);
}

void bare_reject(struct node *node, void *argument)
{
	const struct hello *hello = argument;

	must(fi_reject(bare.listener, bare.request, hello->bytes, hello->size));
	/* Some cores send the rejection only as their event queue is read. */
	fi_eq_read(bare.eq, &(uint32_t){ 0 }, &(struct fi_eq_cm_entry){ 0 },
		   sizeof(struct fi_eq_cm_entry), FI_PEEK);
}

void bare_try_dial(struct node *node, void *argument)
{
	struct hello *hello = argument;
	struct fi_info *info = fi_dupinfo(bare.info);
	struct fid_ep *ep;

	check(info);
	((struct sockaddr_in *)info->src_addr)->sin_port = 0;
	info->dest_addrlen = address_size(&hello->address);
	info->dest_addr = allocate(info->dest_addrlen);
	memcpy(info->dest_addr, &hello->address, info->dest_addrlen);
	must(fi_endpoint(bare.domain, info, &ep, NULL));
	must(fi_ep_bind(ep, &bare.eq->fid, 0));
	must(fi_ep_bind(ep, &bare.cq->fid, FI_TRANSMIT | FI_RECV));
	must(fi_enable(ep));
	must(fi_connect(ep, &hello->address, hello->bytes, hello->size));
	hello->is_accept = bare_await(hello) == FI_CONNECTED;
	must(fi_close(&ep->fid));
	fi_freeinfo(info);
}

void bare_dial(struct node *node, void *argument)
{
	bare_try_dial(node, argument);
	require(!((struct hello *)argument)->is_accept, "the dial was not rejected");
}
