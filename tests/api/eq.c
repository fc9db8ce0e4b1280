/* Event queues, and the insertions and registrations that report to them: fi_eq(3). */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>

#include "harness/test.h"

static struct fid_eq *eq_open(struct node *node, enum fi_wait_obj wait)
{
	struct fi_eq_attr attr = { .size = 2, .flags = FI_WRITE, .wait_obj = wait };
	struct fid_eq *eq;

	must(fi_eq_open(node->fabric, &attr, &eq, NULL));
	return eq;
}

static void check_event(struct fid_eq *eq, uint32_t type, struct fi_eq_entry expected,
			uint64_t flags)
{
	struct fi_eq_entry entry;
	uint32_t found;

	check_equal(fi_eq_read(eq, &found, &entry, sizeof(entry), flags), sizeof(entry));
	check_equal(found, type);
	check(!memcmp(&entry, &expected, sizeof(entry)));
}

API_TEST(eq, written_events_come_back_in_order)
{
	struct node *a = NODE(.stage = STAGE_DOMAIN);
	struct fid_eq *eq = eq_open(a, FI_WAIT_NONE);
	struct fi_eq_entry entry = { &eq->fid, a, 0 };
	uint32_t type;

	check_equal(fi_eq_read(eq, &type, &entry, sizeof(entry), 0), -FI_EAGAIN);
	for (entry.data = 0; entry.data < 100; entry.data++)
		check_equal(fi_eq_write(eq, FI_NOTIFY, &entry, sizeof(entry), 0), sizeof(entry));
	check_equal(fi_eq_read(eq, &type, &entry, sizeof(entry) - 1, 0), -FI_ETOOSMALL);
	check_equal(fi_eq_readerr(eq, &(struct fi_eq_err_entry){ 0 }, 0), -FI_EAGAIN);
	for (entry.data = 0; entry.data < 90; entry.data++) {
		check_event(eq, FI_NOTIFY, entry, FI_PEEK);
		check_event(eq, FI_NOTIFY, entry, 0);
	}
	check_equal(fi_eq_sread(eq, &type, &entry, sizeof(entry), 0, 0), -FI_EINVAL);
	must(fi_close(&eq->fid));
	check_equal(fi_eq_open(a->fabric, NULL, &eq, NULL), -FI_EINVAL);
	check_equal(fi_eq_open(a->fabric, &(struct fi_eq_attr){ .flags = FI_PEEK }, &eq, NULL),
		    -FI_EBADFLAGS);
}

API_TEST(eq, can_be_waited_for)
{
	struct pollfd wait = { .events = POLLIN };
	struct fi_eq_entry entry = { 0 };
	struct fid_eq *eq;
	struct node *a;
	struct fid *fid;
	uint32_t type;

	needs(BACKEND_BLOCKING);
	a = NODE(.stage = STAGE_DOMAIN);
	eq = eq_open(a, FI_WAIT_FD);
	fid = &eq->fid;
	keep(fid);
	times_out(fi_eq_sread(eq, &type, &entry, sizeof(entry), SHORT_MS, 0), -FI_EAGAIN);

	must(fi_control(fid, FI_GETWAIT, &wait.fd));
	for (int round = 0; round < 2; round++) {
		must(fi_trywait(a->fabric, &fid, 1));
		check_equal(poll(&wait, 1, 0), 0);
		check_equal(fi_eq_write(eq, FI_NOTIFY, &entry, sizeof(entry), 0), sizeof(entry));
		check_equal(poll(&wait, 1, 0), 1);
		check_equal(fi_trywait(a->fabric, &fid, 1), -FI_EAGAIN);
		check_equal(fi_eq_sread(eq, &type, &entry, sizeof(entry), -1, 0), sizeof(entry));
	}
}

API_TEST(eq, insertions_report_their_failures_and_then_their_count)
{
	struct node *a = NODE(), *b = NODE(.stage = STAGE_DOMAIN);
	struct sockaddr_in names[] = { { 0 }, a->name.v4, { 0 } };
	struct fid_eq *eq = eq_open(b, FI_WAIT_NONE);
	struct fi_eq_err_entry error = { 0 };
	fi_addr_t addresses[3];
	struct fid_av *av;
	char text[64];

	must(fi_av_open(b->domain, &(struct fi_av_attr){ .flags = FI_EVENT }, &av, NULL));
	check_equal(fi_av_insert(av, names, 3, addresses, 0, b), -FI_ENOEQ);
	check_equal(fi_av_bind(av, &a->cq->fid, 0), -FI_EINVAL);
	must(fi_av_bind(av, &eq->fid, 0));
	must(fi_av_insert(av, names, 3, addresses, 0, b));
	for (size_t i = 0; i < 3; i += 2) {
		check_equal(fi_eq_read(eq, &(uint32_t){ 0 }, text, sizeof(text), 0), -FI_EAVAIL);
		check_equal(fi_eq_readerr(eq, &error, 0), sizeof(error));
		check(error.fid == &av->fid && error.context == b && error.data == i);
		check(error.err == FI_EADDRNOTAVAIL && addresses[i] == FI_ADDR_NOTAVAIL);
	}
	check(!strcmp(fi_eq_strerror(eq, error.prov_errno, error.err_data, text, sizeof(text)),
		      fi_strerror(FI_EADDRNOTAVAIL)));
	check_event(eq, FI_AV_COMPLETE, (struct fi_eq_entry){ &av->fid, b, 1 }, 0);
	check_equal(addresses[1], 0);
	check_equal(fi_close(&eq->fid), -FI_EBUSY);
	must(fi_close(&av->fid));
	must(fi_close(&eq->fid));
}

API_TEST(eq, registrations_report_when_the_domain_asks)
{
	struct node *a = NODE(.stage = STAGE_DOMAIN);
	struct fid_eq *eq = eq_open(a, FI_WAIT_NONE);
	struct fid_mr *mr;
	char byte;

	must(fi_domain_bind(a->domain, &eq->fid, WEFT_REG_MR));
	must(fi_mr_reg(a->domain, &byte, 1, FI_REMOTE_READ, 0, 1, 0, &mr, a));
	check_event(eq, FI_MR_COMPLETE, (struct fi_eq_entry){ &mr->fid, a, 0 }, 0);
	must(fi_close(&mr->fid));
	check_equal(fi_close(&eq->fid), -FI_EBUSY);
	release(&a->domain->fid);
	must(fi_close(&eq->fid));
}

/* The page for a call's output argument is write-protected, so a fault shows when it is written. */
static struct {
	struct fid_eq *eq;
	struct fid_mr **result;
	ssize_t peeked;
} trap;

static void peek_at_the_write(int number)
{
	struct fi_eq_entry entry;

	trap.peeked = fi_eq_read(trap.eq, &(uint32_t){ 0 }, &entry, sizeof(entry), FI_PEEK);
	must(mprotect(trap.result, 1, PROT_READ | PROT_WRITE));
}

/* Another thread may read the event at once. */
API_TEST(eq, a_region_is_returned_before_it_is_announced)
{
	struct node *a = NODE(.stage = STAGE_DOMAIN);
	struct sigaction usual;
	char byte;

	trap.eq = eq_open(a, FI_WAIT_NONE);
	trap.result = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(trap.result != MAP_FAILED);
	must(fi_domain_bind(a->domain, &trap.eq->fid, WEFT_REG_MR));
	must(sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = peek_at_the_write }, &usual));
	must(fi_mr_reg(a->domain, &byte, 1, FI_SEND, 0, 0, 0, trap.result, a));
	must(sigaction(SIGSEGV, &usual, NULL));
	check_equal(trap.peeked, -FI_EAGAIN);
	check_event(trap.eq, FI_MR_COMPLETE, (struct fi_eq_entry){ &(*trap.result)->fid, a, 0 }, 0);
	must(fi_close(&(*trap.result)->fid));
	must(munmap(trap.result, 1));
	release(&a->domain->fid);
	must(fi_close(&trap.eq->fid));
}

API_TEST(eq, an_endpoint_keeps_its_connections_to_itself)
{
	struct node *a = NODE(.stage = STAGE_BOUND), *b = NODE();
	struct fid_eq *eq = eq_open(a, FI_WAIT_UNSPEC);
	char event[256];

	keep(&eq->fid);
	must(fi_ep_bind(a->ep, &eq->fid, 0));
	node_enable(a);
	passes(b, a, SMALL);
	node_close_endpoint(b);
	await(!totals(a).connections);
	check_equal(fi_eq_read(eq, &(uint32_t){ 0 }, event, sizeof(event), 0), -FI_EAGAIN);
	check_equal(fi_close(&eq->fid), -FI_EBUSY);
}
