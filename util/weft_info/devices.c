#include "devices.h"

#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netdb.h>
#include <netpacket/packet.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "discovery/ib_port.h"
#include "findings.h"
#include "offers.h"
#include "plugin.h"
#include "report.h"
#include "selection.h"
#include "text.h"

#define KERNEL_DEVICES "/sys/class/infiniband"

struct device {
	const char *name;
	const char *unreachable; /* why it cannot be opened */
	const char *link_layer;
	bool active, is_infiniband;
	const char *interface, *addresses; /* each may be NULL */
};

/* Adds the interface's addresses to the device's. The first interface names the device's. */
static void device_add_interface(struct device *device, const char *interface)
{
	struct ifaddrs *all;
	char host[NI_MAXHOST];

	if (!device->interface)
		device->interface = text_format("%s", interface);
	if (getifaddrs(&all))
		return;
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		if (entry->ifa_addr && !strcmp(entry->ifa_name, interface) &&
		    !getnameinfo(entry->ifa_addr, sizeof(struct sockaddr_in6), host, sizeof(host),
				 NULL, 0, NI_NUMERICHOST))
			device->addresses = text_join(device->addresses, " ", host);
	}
	freeifaddrs(all);
}

/* An iWARP device's GID begins with the Ethernet address of its interface. */
static void device_find_by_ethernet_address(struct device *device, struct ibv_context *context)
{
	struct ifaddrs *all;
	union ibv_gid gid;

	if (ibv_query_gid(context, 1, 0, &gid) || getifaddrs(&all))
		return;
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		const struct sockaddr_ll *link = (const void *)entry->ifa_addr;

		if (link && link->sll_family == AF_PACKET && link->sll_halen == ETH_ALEN &&
		    !memcmp(link->sll_addr, gid.raw, ETH_ALEN))
			device_add_interface(device, entry->ifa_name);
	}
	freeifaddrs(all);
}

/* A card lists its interfaces. Software devices have none, and name theirs beside a GID. */
static void device_find_interfaces(struct device *device, struct ibv_context *context)
{
	char interface[IF_NAMESIZE];
	struct ibv_gid_entry gid;
	glob_t found;

	if (!glob(text_format(KERNEL_DEVICES "/%s/device/net/*", device->name), 0, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			device_add_interface(device, strrchr(found.gl_pathv[i], '/') + 1);
		globfree(&found);
	} else if (!ibv_query_gid_ex(context, 1, 0, &gid, 0) &&
		   if_indextoname(gid.ndev_ifindex, interface)) {
		device_add_interface(device, interface);
	} else if (context->device->transport_type == IBV_TRANSPORT_IWARP) {
		device_find_by_ethernet_address(device, context);
	}
}

static void device_query(struct device *device, struct ibv_device *handle)
{
	struct ibv_context *context = ibv_open_device(handle);
	struct ibv_device_attr attr;
	struct ibv_port_attr port;
	struct weft_ib_port ib;

	if (!context) {
		device->unreachable = strerror(errno);
		return;
	}
	if (ibv_query_device(context, &attr))
		attr.phys_port_cnt = 0;
	for (unsigned number = 1; number <= attr.phys_port_cnt && !device->active; number++) {
		if (ibv_query_port(context, (uint8_t)number, &port))
			continue;
		device->active = port.state == IBV_PORT_ACTIVE;
		device->is_infiniband = weft_ib_port_read(device->name, number, &ib);
		device->link_layer = device->is_infiniband ? "InfiniBand" : "Ethernet";
	}
	device_find_interfaces(device, context);
	ibv_close_device(context);
}

static struct device device_describe(const char *name, struct ibv_device **handles)
{
	struct device device = { .name = text_format("%s", name) };

	while (handles && *handles && strcmp(ibv_get_device_name(*handles), name) != 0)
		handles++;
	if (handles && *handles)
		device_query(&device, *handles);
	else
		device.unreachable = "it has no driver for it, or finds no device file";
	return device;
}

static const char *restricting_variable(void)
{
	if (text_variable("FI_VERBS_DEVICE_NAME"))
		return "FI_VERBS_DEVICE_NAME";
	return text_variable("FI_VERBS_IFACE") ? "FI_VERBS_IFACE" : NULL;
}

/* Offers with InfiniBand addresses come last, so that a program takes one only if it is told to. */
static void device_explain_order(const struct fi_info *offers)
{
	const struct fi_info *offer = offers;

	while (offer && offer->addr_format != FI_SOCKADDR_IB)
		offer = offer->next;
	if (offer && offer != offers)
		findings_add(SEVERITY_NOTE, "infiniband-not-first",
			     text_format("%s has no IP address, so %s is offered before it",
					 offer->domain_attr->name, offer_core(offers)),
			     text_format("export FI_PROVIDER='verbs;%s' to use it by its GID",
					 plugin_name()));
}

static void device_explain(const struct device *device, enum severity severity, bool any_offered)
{
	const char *name = device->name, *variable = restricting_variable();
	const char *interface = device->interface ? device->interface : "INTERFACE";

	if (device->unreachable)
		findings_add(
			severity, "device-unreachable",
			text_format("libibverbs cannot open %s: %s", name, device->unreachable),
			"install ibverbs-providers, load ib_uverbs and rdma_ucm, and let this "
			"user or container read and write /dev/infiniband/*");
	else if (!device->active)
		findings_add(
			severity, "device-down", text_format("%s has no active port", name),
			text_format("ip link set %s up; check the cable, and on InfiniBand the "
				    "subnet manager",
				    interface));
	else if (!device->addresses && !device->is_infiniband)
		findings_add(
			severity, "device-has-no-address",
			text_format("%s has no IP address, by which connections are made", name),
			text_format("ip address add ADDRESS/LENGTH dev %s", interface));
	else if (variable)
		findings_add(severity, "device-excluded",
			     text_format("%s=%s leaves %s (%s) out", variable,
					 text_quote(text_variable(variable)), name, interface),
			     text_format("unset %s", variable));
	else if (!device->addresses && any_offered)
		findings_add(severity, "device-has-no-address",
			     text_format("%s has no IP address, and another device has one", name),
			     text_format("to use it by its GID, export FI_VERBS_DEVICE_NAME=%s; or "
					 "modprobe ib_ipoib, and give its interface an address",
					 name));
	else
		findings_add(
			severity, "device-unused",
			text_format("%s looks ready, but the verbs provider passes it over", name),
			"check that /dev/infiniband/rdma_cm exists (modprobe rdma_ucm) and that "
			"libfabric was built with verbs; FI_LOG_LEVEL=info fi_info -p verbs gives "
			"the reason");
}

static void device_report(const struct device *device)
{
	report_text("name", device->name);
	report_text("link_layer", device->link_layer);
	report_text("state", device->unreachable ? NULL : device->active ? "active" : "down");
	report_text("interface", device->interface);
	report_text("addresses", device->addresses);
}

/* The kernel is asked which there are: libibverbs hides those that it cannot drive. */
void devices_report(const struct fi_info *offers, bool explain)
{
	bool any_offered = offers_include(offers, "verbs", NULL);
	enum severity severity = any_offered                             ? SEVERITY_NOTE
				 : selection_demands("verbs") && !offers ? SEVERITY_ERROR
									 : SEVERITY_WARNING;
	struct ibv_device **handles;
	glob_t found;

	report_section("devices", "RDMA devices", REPORT_TABLE);
	if (glob(KERNEL_DEVICES "/*", 0, NULL, &found)) {
		if (explain && selection_demands("verbs"))
			findings_add(
				severity, "no-device", "the kernel knows no RDMA device",
				text_format(
					"load the card's driver, or export FI_PROVIDER='tcp;%s'",
					plugin_name()));
		return;
	}
	handles = ibv_get_device_list(NULL);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct device device =
			device_describe(strrchr(found.gl_pathv[i], '/') + 1, handles);

		device_report(&device);
		if (explain && !offers_include(offers, "verbs", device.name))
			device_explain(&device, severity, any_offered);
	}
	if (explain)
		device_explain_order(offers);
	if (handles)
		ibv_free_device_list(handles);
	globfree(&found);
}
