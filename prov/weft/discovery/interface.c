#include "discovery/interface.h"

#include <fnmatch.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

#include "discovery/traits.h"

/* Patterns for fnmatch: the kernel's names of link types, and the customary names of interfaces. */
#define PHYSICAL_TYPES "@(|bond|team|vlan|ipoib|dsa)"
#define BRIDGE_TYPES "@(bridge|openvswitch)"
#define TUNNEL_TYPES "@(tun|wireguard|vxlan|geneve|*gre*|ipip|sit|ip6tnl|vti*|xfrm|ppp|ovpn*)"
#define TUNNEL_NAMES "@(tun|tap|wg|tailscale|zt|flannel)*"
#define GUEST_NAMES                                                                            \
	"@(docker|br-[0-9a-f][0-9a-f][0-9a-f][0-9a-f]|virbr|cni|podman|lx[cd]br|incusbr|cali|" \
	"cilium|kube-|nodelocaldns|vboxnet|vmnet)*"

/* The most that the kernel sends in one netlink datagram. */
#define NETLINK_BUFFER 32768

/* A network interface as netlink reports it; unrelated to the provider's links. */
struct link {
	int index, master;
	unsigned flags;
	const char *name, *type; /* type is empty for hardware */
};

static bool matches(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

static enum weft_interface_kind link_kind(const struct link *link)
{
	if (matches(TUNNEL_TYPES, link->type) || matches(TUNNEL_NAMES, link->name) ||
	    link->flags & IFF_POINTOPOINT)
		return WEFT_INTERFACE_TUNNEL;
	if (matches(GUEST_NAMES, link->name))
		return WEFT_INTERFACE_GUESTS;
	if (matches(BRIDGE_TYPES, link->type))
		return WEFT_INTERFACE_BRIDGE;
	return matches(PHYSICAL_TYPES, link->type) ? WEFT_INTERFACE_PHYSICAL
						   : WEFT_INTERFACE_VIRTUAL;
}

static const char *link_type(struct rtattr *info)
{
	int size = RTA_PAYLOAD(info);

	for (struct rtattr *part = RTA_DATA(info); RTA_OK(part, size);
	     part = RTA_NEXT(part, size)) {
		if (part->rta_type == IFLA_INFO_KIND)
			return RTA_DATA(part);
	}
	return "";
}

static struct link link_read(struct nlmsghdr *message)
{
	struct ifinfomsg *head = NLMSG_DATA(message);
	struct link link = { head->ifi_index, 0, head->ifi_flags, "", "" };
	int size = IFLA_PAYLOAD(message);

	for (struct rtattr *part = IFLA_RTA(head); RTA_OK(part, size);
	     part = RTA_NEXT(part, size)) {
		if (part->rta_type == IFLA_IFNAME)
			link.name = RTA_DATA(part);
		else if (part->rta_type == IFLA_MASTER)
			memcpy(&link.master, RTA_DATA(part), sizeof(link.master));
		else if ((part->rta_type & NLA_TYPE_MASK) == IFLA_LINKINFO)
			link.type = link_type(part);
	}
	return link;
}

/* What is being learned about the interface of one offer. */
struct subject {
	int index;       /* the kernel's; 0 if unknown */
	bool has_uplink; /* a physical interface is one of its bridge ports */
};

struct survey {
	struct weft_interface *interfaces;
	struct subject *subjects;
	size_t count;
};

static void survey_take_link(struct survey *survey, const struct link *link)
{
	for (size_t i = 0; i < survey->count; i++) {
		struct subject *subject = &survey->subjects[i];

		if (subject->index == link->index)
			survey->interfaces[i].kind = link_kind(link);
		else if (link->master && subject->index == link->master)
			subject->has_uplink |= link_kind(link) == WEFT_INTERFACE_PHYSICAL;
	}
}

/*
 * Classifies the interfaces by netlink. sysfs would show the network namespace of whoever mounted
 * it, which may not be ours.
 */
static void survey_links(struct survey *survey, int fd)
{
	const struct {
		struct nlmsghdr head;
		struct ifinfomsg body;
	} request = { .head = { sizeof(request), RTM_GETLINK, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 } };
	struct nlmsghdr *buffer = malloc(NETLINK_BUFFER);
	bool more = buffer && send(fd, &request, sizeof(request), 0) > 0;

	while (more) {
		ssize_t size = TEMP_FAILURE_RETRY(recv(fd, buffer, NETLINK_BUFFER, 0));

		more = size > 0;
		for (struct nlmsghdr *message = buffer; more && NLMSG_OK(message, size);
		     message = NLMSG_NEXT(message, size)) {
			struct link link;

			more = message->nlmsg_type == RTM_NEWLINK;
			if (!more)
				break;
			link = link_read(message);
			survey_take_link(survey, &link);
		}
	}
	free(buffer);
}

static bool same_host(const struct sockaddr *a, const struct sockaddr *b)
{
	const struct sockaddr_in6 *a6 = (const void *)a, *b6 = (const void *)b;
	const struct sockaddr_in *a4 = (const void *)a, *b4 = (const void *)b;

	if (!a || !b || a->sa_family != b->sa_family)
		return false;
	if (a->sa_family == AF_INET)
		return a4->sin_addr.s_addr == b4->sin_addr.s_addr;
	return a->sa_family == AF_INET6 && IN6_ARE_ADDR_EQUAL(&a6->sin6_addr, &b6->sin6_addr) &&
	       (!b6->sin6_scope_id || a6->sin6_scope_id == b6->sin6_scope_id);
}

/* Fills in the name and speed of the interface that has the address. Returns its index, or 0. */
static int interface_find(struct weft_interface *interface, const struct ifaddrs *all,
			  const struct sockaddr *address, int fd)
{
	struct ethtool_cmd settings = { .cmd = ETHTOOL_GSET };
	struct ifreq request = { .ifr_data = (void *)&settings };

	while (all && !same_host(all->ifa_addr, address))
		all = all->ifa_next;
	if (!all)
		return 0;
	/* An address may have a label, such as eth0:1. */
	snprintf(interface->name, sizeof(interface->name), "%.*s", (int)strcspn(all->ifa_name, ":"),
		 all->ifa_name);
	memcpy(request.ifr_name, interface->name, sizeof(request.ifr_name));
	/* Not ethtool_cmd_speed, whose shift overflows for an unknown speed. */
	if (!ioctl(fd, SIOCETHTOOL, &request) && settings.speed_hi != UINT16_MAX)
		interface->speed = (uint32_t)settings.speed_hi << 16 | settings.speed;
	return ioctl(fd, SIOCGIFINDEX, &request) ? 0 : request.ifr_ifindex;
}

/* A GID, or a loopback or link-local address, decides the kind, whichever interface has it. */
static enum weft_interface_kind address_kind(const struct sockaddr *address,
					     enum weft_interface_kind otherwise)
{
	if (address && address->sa_family == AF_IB)
		return WEFT_INTERFACE_PHYSICAL;
	if (address && address->sa_family == AF_INET) {
		uint32_t host = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);

		if (host >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
			return WEFT_INTERFACE_LOOPBACK;
		if (host >> 16 == (169 << 8 | 254))
			return WEFT_INTERFACE_LINK_LOCAL;
	} else if (address && address->sa_family == AF_INET6) {
		const struct in6_addr *host = &((const struct sockaddr_in6 *)address)->sin6_addr;

		if (IN6_IS_ADDR_LOOPBACK(host))
			return WEFT_INTERFACE_LOOPBACK;
		if (IN6_IS_ADDR_LINKLOCAL(host))
			return WEFT_INTERFACE_LINK_LOCAL;
	}
	return otherwise;
}

static void survey_run(struct survey *survey, const struct fi_info *offers)
{
	const struct fi_info *offer = offers;
	struct ifaddrs *all;
	int fd;

	if (getifaddrs(&all))
		all = NULL;
	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	for (size_t i = 0; offer; i++, offer = offer->next) {
		survey->interfaces[i].kind = WEFT_INTERFACE_VIRTUAL;
		survey->subjects[i].index =
			interface_find(&survey->interfaces[i], all, offer->src_addr, fd);
	}
	freeifaddrs(all);
	if (fd >= 0) {
		survey_links(survey, fd);
		close(fd);
	}
	for (size_t i = 0; offers; i++, offers = offers->next) {
		struct weft_interface *interface = &survey->interfaces[i];

		if (interface->kind == WEFT_INTERFACE_BRIDGE && survey->subjects[i].has_uplink)
			interface->kind = WEFT_INTERFACE_UPLINKED;
		interface->kind = address_kind(offers->src_addr, interface->kind);
	}
}

static size_t offers_count(const struct fi_info *offers)
{
	size_t count = 0;

	for (; offers; offers = offers->next)
		count++;
	return count;
}

struct weft_interface *weft_interfaces_of(const struct fi_info *offers)
{
	struct survey survey = { .count = offers_count(offers) };

	survey.subjects = calloc(survey.count + 1, sizeof(*survey.subjects));
	if (survey.subjects)
		survey.interfaces = calloc(survey.count + 1, sizeof(*survey.interfaces));
	if (survey.interfaces)
		survey_run(&survey, offers);
	free(survey.subjects);
	return survey.interfaces;
}

struct candidate {
	struct fi_info *offer;
	const struct weft_interface *interface;
	size_t position;
	size_t core_position; /* the position of its core's first offer */
	bool is_socket;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_sockets(const struct candidate *a, const struct candidate *b)
{
	int order = COMPARE(b->interface->speed, a->interface->speed);

	if (!order)
		order = COMPARE(a->offer->addr_format, b->offer->addr_format);
	return order ? order : strverscmp(a->interface->name, b->interface->name);
}

static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;
	int order = COMPARE(a->core_position, b->core_position);

	if (!order)
		order = COMPARE(a->interface->kind, b->interface->kind);
	if (!order && a->is_socket)
		order = compare_sockets(a, b);
	return order ? order : COMPARE(a->position, b->position);
}

static void candidates_fill(struct candidate *candidates, struct fi_info *offer,
			    const struct weft_interface *interfaces)
{
	for (size_t i = 0; offer; i++, offer = offer->next) {
		const struct fi_fabric_attr *core = offer->fabric_attr;
		struct weft_traits traits;

		candidates[i] = (struct candidate){ offer, &interfaces[i], i, i, false };
		if (i && !strcmp(core->prov_name, candidates[i - 1].offer->fabric_attr->prov_name))
			candidates[i].core_position = candidates[i - 1].core_position;
		if (weft_traits_find(core->prov_name, core->prov_version, &traits))
			candidates[i].is_socket = !traits.device;
	}
}

int weft_interfaces_sort(struct fi_info **offers)
{
	size_t count = offers_count(*offers);
	struct weft_interface *interfaces;
	struct candidate *candidates;

	if (count < 2)
		return 0;
	interfaces = weft_interfaces_of(*offers);
	candidates = interfaces ? calloc(count, sizeof(*candidates)) : NULL;
	if (!candidates) {
		free(interfaces);
		return -FI_ENOMEM;
	}
	candidates_fill(candidates, *offers, interfaces);
	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	for (size_t i = 0; i < count; i++) {
		*offers = candidates[i].offer;
		offers = &(*offers)->next;
	}
	*offers = NULL;
	free(candidates);
	free(interfaces);
	return 0;
}
