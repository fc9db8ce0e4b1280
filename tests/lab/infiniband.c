/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An LD_PRELOAD wrapper for tests, under which the verbs provider sees InfiniBand with no IPoIB.
 * The kernel refuses InfiniBand addresses on Soft-RoCE, so this turns them into IPv4 on the way
 * down, and back on the way up: the GID fe80::A.B.C.D stands for A.B.C.D. The verbs provider and
 * the data path are real. The kernel's handling of AF_IB, partitions and the subnet manager are not
 * tested.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <infiniband/ib.h>
#include <rdma/rdma_cma.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* The kernel puts a header before the data of an IP dial. With AF_IB the caller must do that. */
#define DIAL_HEADER 36
#define IPV4_IN_GID 12

static int refuse(int error)
{
	errno = error;
	return -1;
}

static struct sockaddr_in to_ip(const struct sockaddr *address)
{
	const struct sockaddr_ib *ib = (const void *)address;
	struct sockaddr_in ip = { .sin_family = AF_INET,
				  .sin_port = htons((uint16_t)be64toh(ib->sib_sid)) };

	memcpy(&ip.sin_addr, ib->sib_addr.sib_raw + IPV4_IN_GID, sizeof(ip.sin_addr));
	return ip;
}

static void to_ib(struct sockaddr_storage *address)
{
	const struct sockaddr_in ip = *(struct sockaddr_in *)address;
	struct sockaddr_ib ib = { .sib_family = AF_IB,
				  .sib_pkey = UINT16_MAX,
				  .sib_addr.sib_raw = { 0xfe, 0x80 },
				  .sib_sid = htobe64(RDMA_IB_PS_IB | ntohs(ip.sin_port)),
				  .sib_sid_mask = UINT64_MAX };

	if (ip.sin_family != AF_INET)
		return;
	memcpy(ib.sib_addr.sib_raw + IPV4_IN_GID, &ip.sin_addr, sizeof(ip.sin_addr));
	memcpy(address, &ib, sizeof(ib));
}

/* librdmacm reads an id's addresses from the kernel again after each step. */
static int show_as_ib(struct rdma_cm_id *id, int result)
{
	if (!result && id->ps == RDMA_PS_IB) {
		to_ib(&id->route.addr.src_storage);
		to_ib(&id->route.addr.dst_storage);
	}
	return result;
}

static int is_in_port_space(const struct rdma_cm_id *id, const struct sockaddr *address)
{
	const struct sockaddr_ib *ib = (const void *)address;
	uint64_t mask = be64toh(ib->sib_sid_mask) & RDMA_IB_IP_PS_MASK;

	return id->ps == RDMA_PS_IB && (be64toh(ib->sib_sid) & mask) == (RDMA_IB_PS_IB & mask);
}

/* The lab has put the port's only GID into sysfs. */
int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	char path[IBV_SYSFS_PATH_MAX], text[INET6_ADDRSTRLEN];
	FILE *file;
	int found;

	memset(gid, 0, sizeof(*gid));
	if (index)
		return 0;
	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%u/gids/0",
		 ibv_get_device_name(context->device), port);
	file = fopen(path, "re");
	if (!file)
		return -1;
	found = fscanf(file, "%45s", text) == 1 && inet_pton(AF_INET6, text, gid->raw) == 1;
	fclose(file);
	return found ? 0 : -1;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
		   enum rdma_port_space ps)
{
	int ret = REAL(rdma_create_id)(channel, id, context, ps == RDMA_PS_IB ? RDMA_PS_TCP : ps);

	if (!ret)
		(*id)->ps = ps;
	return ret;
}

/* An IP address that leads to a device is refused, as it is where no device has one. */
int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
	struct sockaddr_in ip;
	int ret;

	if (address->sa_family != AF_IB) {
		ret = REAL(rdma_bind_addr)(id, address);
		return !ret && id->verbs ? refuse(ENODEV) : ret;
	}
	if (!is_in_port_space(id, address))
		return refuse(EPROTONOSUPPORT);
	ip = to_ip(address);
	return show_as_ib(id, REAL(rdma_bind_addr)(id, (struct sockaddr *)&ip));
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	return show_as_ib(id, REAL(rdma_listen)(id, backlog));
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		      int timeout_ms)
{
	struct sockaddr_in from = { .sin_family = AF_INET }, to;

	if (!dst_addr || (src_addr && src_addr->sa_family != dst_addr->sa_family))
		return refuse(EINVAL);
	if (dst_addr->sa_family != AF_IB)
		return refuse(ENODEV);
	if (!is_in_port_space(id, dst_addr) || (src_addr && !is_in_port_space(id, src_addr)))
		return refuse(EPROTONOSUPPORT);
	if (src_addr)
		from = to_ip(src_addr);
	to = to_ip(dst_addr);
	return show_as_ib(id, REAL(rdma_resolve_addr)(id, (struct sockaddr *)&from,
						      (struct sockaddr *)&to, timeout_ms));
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	struct rdma_conn_param bare = *conn_param;

	if (bare.private_data_len < DIAL_HEADER)
		return refuse(EINVAL);
	bare.private_data = (const char *)bare.private_data + DIAL_HEADER;
	bare.private_data_len -= DIAL_HEADER;
	return REAL(rdma_connect)(id, &bare);
}

/* An event has room for 256 bytes of data, and a dial brings 56. Its origin has no service id. */
static void show_dial_as_ib(struct rdma_cm_event *event)
{
	struct sockaddr_ib *origin = (void *)&event->id->route.addr.dst_storage;
	char *data = (char *)event->param.conn.private_data;

	origin->sib_sid = origin->sib_sid_mask = 0;
	memmove(data + DIAL_HEADER, data, event->param.conn.private_data_len);
	memset(data, 0, DIAL_HEADER);
	event->param.conn.private_data_len += DIAL_HEADER;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	int ret = REAL(rdma_get_cm_event)(channel, event);

	if (ret)
		return ret;
	show_as_ib((*event)->id, 0);
	if ((*event)->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		show_dial_as_ib(*event);
	return 0;
}
