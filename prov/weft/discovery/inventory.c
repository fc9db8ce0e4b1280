#include "discovery/inventory.h"

#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

#include "discovery/discover.h"
#include "discovery/ib_port.h"
#include "discovery/traits.h"
#include "util/macros.h"

/* The entries of a port's GID table that are searched for interfaces; each address takes two. */
#define GIDS_SEARCHED 32
/* The characters that six bytes take in the text of a GID. */
#define GID_ETHERNET_LENGTH 14

static struct weft_nic *inventory_add(struct weft_inventory *inventory)
{
	struct weft_nic *nics = reallocarray(inventory->nics, inventory->count + 1, sizeof(*nics));

	if (!nics)
		return NULL;
	inventory->nics = nics;
	return memset(&nics[inventory->count++], 0, sizeof(*nics));
}

bool weft_nic_has_address(const struct weft_nic *nic, const void *sockaddr)
{
	union weft_sockaddr other;

	return weft_sockaddr_read(&other, sockaddr, sizeof(other)) &&
	       weft_sockaddr_same_host(&nic->address, &other);
}

static bool is_on_interface(const struct weft_nic *nic, const char *name)
{
	size_t length = strcspn(name, ":");

	return length && strcspn(nic->interface, ":") == length &&
	       !strncmp(nic->interface, name, length);
}

bool weft_nic_same_interface(const struct weft_nic *a, const struct weft_nic *b)
{
	return a == b || is_on_interface(a, b->interface);
}

/* A link-local IPv6 address means nothing to a peer that does not know on which link it lies. */
static bool can_be_rail_address(const void *sockaddr)
{
	const struct sockaddr_in6 *v6 = sockaddr;

	return sockaddr && weft_sockaddr_size(sockaddr) &&
	       !(v6->sin6_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr));
}

/* A datagram socket, so that no TCP port is taken even for a moment. */
static bool can_bind(const union weft_sockaddr *address)
{
	int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool refused = fd >= 0 && bind(fd, &address->any, weft_sockaddr_size(address)) &&
		       errno == EADDRNOTAVAIL;

	if (fd >= 0)
		close(fd);
	return !refused;
}

static int add_interfaces(struct weft_inventory *inventory)
{
	struct ifaddrs *all, *one;

	/* Where netlink is forbidden, the cores' offers are all that there is. */
	if (getifaddrs(&all))
		return errno == ENOMEM || errno == EMFILE ? -errno : 0;
	for (one = all; one; one = one->ifa_next) {
		struct weft_nic *nic = inventory_add(inventory);

		if (!nic)
			break;
		weft_rail_name_copy(nic->interface, one->ifa_name);
		nic->has_carrier = one->ifa_flags & IFF_RUNNING;
		if (one->ifa_flags & IFF_LOOPBACK)
			nic->kind = WEFT_INTERFACE_LOOPBACK;
		if (!can_be_rail_address(one->ifa_addr))
			continue;
		memcpy(&nic->address, one->ifa_addr, weft_sockaddr_size(one->ifa_addr));
		nic->can_bind = can_bind(&nic->address);
	}
	freeifaddrs(all);
	return one ? -FI_ENOMEM : 0;
}

static void attach_device(struct weft_inventory *inventory, const char *interface,
			  const struct weft_nic *port)
{
	for (size_t i = 0; i < inventory->count; i++) {
		struct weft_nic *nic = &inventory->nics[i];

		if (!*nic->device && is_on_interface(nic, interface)) {
			memcpy(nic->device, port->device, sizeof(nic->device));
			nic->port = port->port;
		}
	}
}

/* An iWARP port's GID is the Ethernet address of its interface, and then zeros. */
static void attach_by_ethernet_address(struct weft_inventory *inventory,
				       const struct weft_nic *port)
{
	char path[PATH_MAX], gid[WEFT_RAIL_NAME], address[WEFT_RAIL_NAME], word[WEFT_RAIL_NAME];

	snprintf(path, sizeof(path), WEFT_RDMA_DEVICES "%s/ports/%u/gids/0", port->device,
		 port->port);
	if (!weft_sysfs_word(path, gid) || strlen(gid) < GID_ETHERNET_LENGTH ||
	    strcmp(gid + GID_ETHERNET_LENGTH, ":0000:0000:0000:0000:0000") != 0 ||
	    !strncmp(gid, "0000:0000:0000", GID_ETHERNET_LENGTH))
		return;
	snprintf(address, sizeof(address), "%.2s:%.2s:%.2s:%.2s:%.2s:%.2s", gid, gid + 2, gid + 5,
		 gid + 7, gid + 10, gid + 12);
	for (size_t i = 0; i < inventory->count; i++) {
		const char *interface = inventory->nics[i].interface;

		snprintf(path, sizeof(path), "/sys/class/net/%s/address", interface);
		if (weft_sysfs_word(path, word) && !strcmp(word, address))
			attach_device(inventory, interface, port);
	}
}

/* RoCE names a port's interfaces in its GID table. IPoIB's belong to the same PCI function. */
static void attach_port(struct weft_inventory *inventory, const struct weft_nic *port)
{
	char path[PATH_MAX], word[WEFT_RAIL_NAME];

	for (unsigned gid = 0; gid < GIDS_SEARCHED; gid++) {
		snprintf(path, sizeof(path), WEFT_RDMA_DEVICES "%s/ports/%u/gid_attrs/ndevs/%u",
			 port->device, port->port, gid);
		if (weft_sysfs_word(path, word))
			attach_device(inventory, word, port);
	}
	for (size_t i = 0; i < inventory->count; i++) {
		const struct weft_nic *nic = &inventory->nics[i];

		snprintf(path, sizeof(path), WEFT_RDMA_DEVICES "%s/device/net/%s/dev_port",
			 port->device, nic->interface);
		if (!*nic->device && weft_sysfs_word(path, word) &&
		    strtoul(word, NULL, 10) + 1 == port->port)
			attach_device(inventory, nic->interface, port);
	}
}

static void add_gid(struct weft_nic *nic)
{
	struct weft_ib_port port;

	if (!weft_ib_port_read(nic->device, nic->port, &port))
		return;
	nic->address = weft_sockaddr_ib_make(&port.gid, 0, 0);
	nic->has_carrier = port.is_active;
	nic->can_bind = nic->offered = true;
}

static int add_devices(struct weft_inventory *inventory, bool with_gids)
{
	glob_t ports = { 0 };
	int ret = glob(WEFT_RDMA_DEVICES "*/ports/*", 0, NULL, &ports) == GLOB_NOSPACE ? -FI_ENOMEM
										       : 0;

	for (size_t i = 0; !ret && i < ports.gl_pathc; i++) {
		const char *device = ports.gl_pathv[i] + strlen(WEFT_RDMA_DEVICES);
		struct weft_nic *port = inventory_add(inventory);

		if (!port) {
			ret = -FI_ENOMEM;
			break;
		}
		snprintf(port->device, sizeof(port->device), "%.*s", (int)strcspn(device, "/"),
			 device);
		port->port = (unsigned)strtoul(strrchr(device, '/') + 1, NULL, 10);
		attach_port(inventory, port);
		attach_by_ethernet_address(inventory, port);
		if (with_gids)
			add_gid(port);
	}
	globfree(&ports);
	return ret;
}

/* A core's domain is named after its device or its interface. GIDs come from add_gid alone. */
static int add_offer(struct weft_inventory *inventory, const struct fi_info *offer)
{
	char name[WEFT_RAIL_NAME];
	struct weft_nic *nic = NULL;
	struct weft_traits traits;

	if (offer->addr_format == FI_SOCKADDR_IB || !can_be_rail_address(offer->src_addr) ||
	    !weft_traits_find(offer->fabric_attr->prov_name, 0, &traits))
		return 0;
	weft_rail_name_copy(name, offer->domain_attr->name);
	for (size_t i = 0; !nic && i < inventory->count; i++) {
		struct weft_nic *known = &inventory->nics[i];

		if (weft_nic_has_address(known, offer->src_addr) &&
		    (traits.device || !*known->interface || !strcmp(known->interface, name)))
			nic = known;
	}
	if (!nic) {
		nic = inventory_add(inventory);
		if (!nic)
			return -FI_ENOMEM;
		memcpy(&nic->address, offer->src_addr, weft_sockaddr_size(offer->src_addr));
		nic->has_carrier = nic->can_bind = true;
	}
	nic->offered = true;
	if (!traits.device) {
		memcpy(nic->interface, name, sizeof(name));
	} else if (!*nic->device) {
		memcpy(nic->device, name, sizeof(name));
		nic->port = 1;
	}
	return 0;
}

static int add_offers(struct weft_inventory *inventory)
{
	struct fi_info *offers;
	int ret = weft_discover(NULL, NULL, 0, NULL, false, &offers);

	for (struct fi_info *offer = offers; !ret && offer; offer = offer->next)
		ret = add_offer(inventory, offer);
	fi_freeinfo(offers);
	return ret == -FI_ENODATA ? 0 : ret;
}

static int classify(struct weft_inventory *inventory)
{
	struct fi_info *offers = calloc(inventory->count, sizeof(*offers));
	struct weft_interface *interfaces;

	if (!offers)
		return -FI_ENOMEM;
	for (size_t i = 0; i < inventory->count; i++) {
		offers[i].src_addr = &inventory->nics[i].address;
		offers[i].next = i + 1 < inventory->count ? &offers[i + 1] : NULL;
	}
	interfaces = weft_interfaces_of(offers);
	free(offers);
	if (!interfaces)
		return -FI_ENOMEM;
	for (size_t i = 0; i < inventory->count; i++) {
		inventory->nics[i].kind = weft_max(inventory->nics[i].kind, interfaces[i].kind);
		inventory->nics[i].speed = interfaces[i].speed;
	}
	free(interfaces);
	return 0;
}

/* The addresses of an interface keep their order, in which the primary one is first. */
static bool comes_before(const struct weft_nic *a, const struct weft_nic *b)
{
	int order = strverscmp(a->device, b->device);

	if (!a->address.any.sa_family != !b->address.any.sa_family)
		return a->address.any.sa_family;
	if (a->kind != b->kind)
		return a->kind < b->kind;
	if (a->speed != b->speed)
		return a->speed > b->speed;
	if (!*a->interface != !*b->interface)
		return *a->interface;
	return (*a->interface ? strverscmp(a->interface, b->interface) : order) < 0;
}

/* By insertion, because qsort is not stable. */
static void sort(struct weft_inventory *inventory)
{
	struct weft_nic *nics = inventory->nics;

	for (size_t i = 1; i < inventory->count; i++) {
		struct weft_nic moved = nics[i];
		size_t place = i;

		for (; place && comes_before(&moved, &nics[place - 1]); place--)
			nics[place] = nics[place - 1];
		nics[place] = moved;
	}
}

int weft_inventory_take(struct weft_inventory *inventory, bool with_gids)
{
	int ret;

	*inventory = (struct weft_inventory){ 0 };
	ret = add_interfaces(inventory);
	if (!ret)
		ret = add_devices(inventory, with_gids);
	if (!ret)
		ret = add_offers(inventory);
	if (!ret && inventory->count)
		ret = classify(inventory);
	sort(inventory);
	return ret;
}

void weft_inventory_free(struct weft_inventory *inventory)
{
	free(inventory->nics);
	*inventory = (struct weft_inventory){ 0 };
}

static bool is_named_earlier(const struct weft_inventory *inventory, size_t end, const char *name)
{
	for (size_t i = 0; i < end; i++) {
		if (!strcmp(inventory->nics[i].interface, name) ||
		    !strcmp(inventory->nics[i].device, name))
			return true;
	}
	return false;
}

void weft_inventory_names(const struct weft_inventory *inventory, char *text, size_t size)
{
	size_t used = 0;

	*text = '\0';
	for (size_t i = 0; i < inventory->count; i++) {
		const char *names[] = { inventory->nics[i].interface, inventory->nics[i].device };

		for (size_t k = 0; k < weft_count(names); k++) {
			bool fits = used + strlen(names[k]) + sizeof(", , ...") <= size;

			if (!*names[k] || is_named_earlier(inventory, i, names[k]))
				continue;
			used += (size_t)snprintf(text + used, size - used, "%s%s", used ? ", " : "",
						 fits ? names[k] : "...");
			if (!fits)
				return;
		}
	}
}
