/*
 * A rail is asked of its core by address and not by name, since a core accepts an address of an
 * interface that it would not list: one without carrier, or one that FI_TCP_IFACE excludes.
 */
#include "discovery/rails.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include <rdma/fi_errno.h>

#include "config/as_rxm.h"
#include "config/params.h"
#include "diag/log.h"
#include "discovery/discover.h"
#include "discovery/inventory.h"
#include "discovery/traits.h"
#include "util/macros.h"

#define FURTHER_RAILS_MAX (WEFT_RAILS_MAX - 1)
/* libfabric cuts a log line at 1,024 bytes. */
#define NAMES_TEXT 640

/* An interface or device, and the core that is to drive it. */
struct candidate {
	const struct weft_nic *nic;
	const char *core;
	char name[WEFT_RAIL_NAME];
	bool standby;
};

struct chooser {
	struct weft_rail_list *list;
	weft_rail_observer *observer;
	const struct fi_info *home;
	union weft_sockaddr address; /* of the domain's own offer */
	struct weft_inventory inventory;
	const char *variable;  /* the one that is being read */
	const char *auto_core; /* whose rails auto stands for; NULL without auto */
	struct candidate own;  /* its nic is NULL if it is unknown */
	struct candidate taken[FURTHER_RAILS_MAX]; /* one for each rail of the list */
};

static void tell(const struct chooser *chooser, enum weft_rail_verdict verdict, const char *name,
		 const char *reason, const char *advice)
{
	chooser->observer(
		&(struct weft_rail_remark){ verdict, chooser->variable, name, reason, advice });
}

static bool is_verbs(const char *core)
{
	return !strcmp(core, "verbs");
}

static bool same_port(const struct weft_nic *a, const struct weft_nic *b)
{
	return *a->device && !strcmp(a->device, b->device) && a->port == b->port;
}

/* tcp beside verbs on one interface is a rail of its own: it outlives a fault of the device. */
static bool same_rail(const struct candidate *a, const struct candidate *b)
{
	if (!a->nic || is_verbs(a->core) != is_verbs(b->core))
		return false;
	/* A device's name stands for every interface on its port, such as its VLANs. */
	if (strcmp(b->name, b->nic->interface) != 0)
		return same_port(a->nic, b->nic);
	return !strcmp(a->nic->interface, b->nic->interface);
}

static bool is_repeat(const struct chooser *chooser, const struct candidate *candidate)
{
	for (size_t i = 0; i < chooser->list->count; i++) {
		if (same_rail(&chooser->taken[i], candidate))
			return true;
	}
	return same_rail(&chooser->own, candidate);
}

static bool is_gid(const struct weft_nic *nic)
{
	return nic->address.any.sa_family == AF_IB;
}

/*
 * Higher is better: an address that can be used, and then one of the domain's own family. core is
 * the one that must serve it, or NULL.
 */
static int address_rank(const struct chooser *chooser, const struct weft_nic *nic, const char *core)
{
	if (is_gid(nic) && core && !is_verbs(core))
		return -1;
	if (!nic->can_bind)
		return nic->address.any.sa_family != AF_UNSPEC;
	return 2 + (nic->address.any.sa_family == chooser->address.any.sa_family);
}

typedef int name_comparison(const char *a, const char *b);

/* Whether nic goes by name: its interface's, its device's, or device:port. Gives our spelling. */
static bool goes_by(const struct weft_nic *nic, const char *name, name_comparison *compare,
		    char spelling[WEFT_RAIL_NAME])
{
	char port[WEFT_RAIL_NAME + sizeof(":4294967295")];
	const char *names[] = { nic->interface, nic->device, *nic->device ? port : "" };

	snprintf(port, sizeof(port), "%s:%u", nic->device, nic->port);
	for (size_t i = 0; i < weft_count(names); i++) {
		if (*names[i] && !compare(names[i], name)) {
			weft_rail_name_copy(spelling, names[i]);
			return true;
		}
	}
	return false;
}

static bool find_by(const struct chooser *chooser, const char *name, name_comparison *compare,
		    struct candidate *found)
{
	for (size_t i = 0; i < chooser->inventory.count; i++) {
		const struct weft_nic *nic = &chooser->inventory.nics[i];

		if ((!found->nic || address_rank(chooser, nic, found->core) >
					    address_rank(chooser, found->nic, found->core)) &&
		    goes_by(nic, name, compare, found->name))
			found->nic = nic;
	}
	return found->nic;
}

/* Sets found's nic to the best address that goes by name. Letter case only breaks a tie. */
static bool find(const struct chooser *chooser, const char *name, struct candidate *found)
{
	found->nic = NULL;
	return find_by(chooser, name, strcmp, found) || find_by(chooser, name, strcasecmp, found);
}

/* Takes the inventory, and finds the domain's own rail in it. */
static int find_own(struct chooser *chooser)
{
	struct weft_traits traits;
	struct fi_info *offer;
	int ret = weft_discover(NULL, NULL, 0, chooser->home, false, &offer);

	if (ret)
		return ret;
	weft_sockaddr_read(&chooser->address, offer->src_addr, offer->src_addrlen);
	/* Only a domain with an InfiniBand address has rails with such addresses. */
	ret = weft_inventory_take(&chooser->inventory, offer->addr_format == FI_SOCKADDR_IB);
	weft_traits_find(offer->fabric_attr->prov_name, 0, &traits);
	chooser->own.core = traits.name;
	/* An endpoint that listens on every address takes its name from the domain's interface. */
	find(chooser, offer->domain_attr->name, &chooser->own);
	for (size_t i = 0; i < chooser->inventory.count; i++) {
		if (weft_nic_has_address(&chooser->inventory.nics[i], offer->src_addr))
			chooser->own.nic = &chooser->inventory.nics[i];
	}
	fi_freeinfo(offer);
	return ret;
}

/*
 * Returns -FI_ENODATA if the core cannot serve the address. The info has no interface name: what
 * tcp calls an address changes with its carrier, and workers may open it much later.
 */
static int ask_core(const struct chooser *chooser, const struct weft_nic *nic, const char *core,
		    struct fi_info **result)
{
	struct fi_info *info = fi_allocinfo(), *offers = NULL;
	union weft_sockaddr address = nic->address;
	int ret = -FI_ENOMEM;

	if (!info)
		return ret;
	/* A job stays within one partition. */
	if (is_gid(nic))
		address.ib.pkey = chooser->address.ib.pkey;
	info->addr_format = weft_family_format(address.any.sa_family);
	info->domain_attr->tclass = chooser->home->domain_attr->tclass;
	info->tx_attr->tclass = chooser->home->tx_attr ? chooser->home->tx_attr->tclass : 0;
	info->fabric_attr->prov_name = strdup(core);
	/* Asked for an address of mlx5_1, verbs also answers with mlx5_10. */
	info->domain_attr->name = is_verbs(core) ? strdup(nic->device) : NULL;
	if (info->fabric_attr->prov_name && (info->domain_attr->name || !is_verbs(core)))
		ret = weft_info_set_address(&info->src_addr, &info->src_addrlen, &address);
	if (!ret)
		ret = weft_discover(NULL, NULL, 0, info, false, &offers);
	fi_freeinfo(offers);
	if (ret)
		fi_freeinfo(info);
	else
		*result = info;
	return ret;
}

/* Whether the core has been told to list only some interfaces. */
static bool is_filtered(const char *core)
{
	if (is_verbs(core))
		return getenv("FI_VERBS_IFACE") || getenv("FI_VERBS_DEVICE_NAME");
	return getenv("FI_TCP_IFACE") || getenv("FI_NET_IFACE");
}

/* Why a candidate cannot be a rail, and what the user can do about it. */
struct obstacle {
	const char *reason, *advice;
};

static struct obstacle explain(const struct candidate *candidate)
{
	const struct weft_nic *nic = candidate->nic;

	if (!nic->address.any.sa_family || (is_gid(nic) && !is_verbs(candidate->core)))
		return (struct obstacle){ "has no IP address", "give its interface one" };
	if (!nic->can_bind)
		return (struct obstacle){ "has no address that is ready", "check its cable" };
	if (!is_verbs(candidate->core))
		return (struct obstacle){ "is not served by tcp",
					  "see whether this libfabric has tcp" };
	if (!*nic->device)
		return (struct obstacle){ "has no RDMA device", "leave out \"verbs:\" to use tcp" };
	if (nic->has_carrier && is_filtered(candidate->core))
		return (struct obstacle){
			"is hidden by FI_VERBS_IFACE or FI_VERBS_DEVICE_NAME",
			weft_answers_as_rxm()
				? "unset those, or export FI_PROVIDER='verbs;ofi_rxm'"
				: "unset those, or export FI_PROVIDER='verbs;ofi_weft'"
		};
	if (is_gid(nic) && nic->has_carrier)
		return (struct obstacle){ "is not in the partition of the first rail",
					  "have the subnet manager add it" };
	return (struct obstacle){ "has no active port", "check its cable, and ibv_devinfo" };
}

/* Returns -FI_ENODATA if the candidate cannot be a rail. */
static int describe(const struct chooser *chooser, const struct candidate *candidate,
		    struct fi_info **info)
{
	int ret;

	if (!candidate->nic->can_bind || (is_verbs(candidate->core) && !*candidate->nic->device))
		return -FI_ENODATA;
	ret = ask_core(chooser, candidate->nic, candidate->core, info);
	/* After 1.17, libfabric's net took the name tcp. */
	if (ret == -FI_ENODATA && !strcmp(candidate->core, "net"))
		ret = ask_core(chooser, candidate->nic, "tcp", info);
	return ret;
}

/* The list must have room. A regular rail goes in front of the standby ones. */
static void take(struct chooser *chooser, const struct candidate *candidate, struct fi_info *info)
{
	struct weft_rail_choice *rails = chooser->list->rails;
	size_t place = chooser->list->count++;

	chooser->taken[place] = *candidate;
	for (; place && !candidate->standby && rails[place - 1].standby; place--)
		rails[place] = rails[place - 1];
	rails[place] = (struct weft_rail_choice){ .info = info, .standby = candidate->standby };
	memcpy(rails[place].name, candidate->name, sizeof(rails[place].name));
}

static int refuse_name(const struct chooser *chooser, const char *name)
{
	char names[NAMES_TEXT], advice[NAMES_TEXT + 100];

	weft_inventory_names(&chooser->inventory, names, sizeof(names));
	snprintf(advice, sizeof(advice), "%sthis host has %s",
		 strchr(name, ':') ? "a core is verbs, tcp or net, and " : "", names);
	tell(chooser, WEFT_RAIL_MISTAKE, name, "is no network interface or RDMA device", advice);
	return -FI_EINVAL;
}

static int refuse_surplus(const struct chooser *chooser, const char *name)
{
	char advice[100];

	snprintf(advice, sizeof(advice), "name at most %d besides the endpoint's own interface",
		 FURTHER_RAILS_MAX);
	tell(chooser, WEFT_RAIL_MISTAKE, name, "is one rail too many", advice);
	return -FI_EINVAL;
}

static int take_named(struct chooser *chooser, const struct weft_rail_name *entry, bool standby)
{
	struct candidate candidate = { .core = entry->core, .standby = standby };
	struct obstacle obstacle;
	struct fi_info *info;
	int ret;

	if (!find(chooser, entry->name, &candidate))
		return refuse_name(chooser, entry->name);
	if (!candidate.core)
		candidate.core = is_verbs(chooser->own.core) && !*candidate.nic->device
					 ? "tcp"
					 : chooser->own.core;
	if (is_repeat(chooser, &candidate))
		return 0;
	ret = describe(chooser, &candidate, &info);
	if (ret == -FI_ENODATA) {
		obstacle = explain(&candidate);
		tell(chooser, WEFT_RAIL_UNUSABLE, candidate.name, obstacle.reason, obstacle.advice);
		return 0;
	}
	if (ret)
		return ret;
	if (chooser->list->count == FURTHER_RAILS_MAX) {
		fi_freeinfo(info);
		return refuse_surplus(chooser, candidate.name);
	}
	take(chooser, &candidate, info);
	return 0;
}

static int read_variable(struct chooser *chooser, const char *variable, bool standby)
{
	const char *rest = getenv(variable);
	struct weft_rail_name entry;
	int ret = 0;

	chooser->variable = variable;
	while (!ret && weft_rail_name_next(&rest, &entry)) {
		if (strcasecmp(entry.name, "auto") != 0) {
			ret = take_named(chooser, &entry, standby);
		} else if (standby) {
			tell(chooser, WEFT_RAIL_MISTAKE, entry.name,
			     "is accepted only by " WEFT_PARAM_RAILS, "name the standby rails");
			ret = -FI_EINVAL;
		} else {
			chooser->auto_core = entry.core ? entry.core : chooser->own.core;
		}
	}
	return ret;
}

/* Whether auto would gain nothing from b, given a: they share a cable. */
static bool overlaps(const struct candidate *a, const struct candidate *b)
{
	if (!a->nic || (!a->standby && is_verbs(a->core) != is_verbs(b->core)))
		return false;
	return weft_nic_same_interface(a->nic, b->nic) ||
	       (is_verbs(b->core) && same_port(a->nic, b->nic));
}

/* Why auto leaves the candidate out: NULL if it does not, and empty if it is a rail already. */
static const char *auto_objection(const struct chooser *chooser, const struct candidate *candidate)
{
	static const char *const kinds[] = {
		[WEFT_INTERFACE_UPLINKED] = "is a bridge",
		[WEFT_INTERFACE_BRIDGE] = "is a bridge",
		[WEFT_INTERFACE_GUESTS] = "serves local containers or virtual machines",
		[WEFT_INTERFACE_TUNNEL] = "is a tunnel",
		[WEFT_INTERFACE_LINK_LOCAL] = "has only a link-local address",
		[WEFT_INTERFACE_LOOPBACK] = "is loopback",
	};
	const struct weft_nic *nic = candidate->nic;

	if (overlaps(&chooser->own, candidate))
		return "";
	for (size_t i = 0; i < chooser->list->count; i++) {
		if (overlaps(&chooser->taken[i], candidate))
			return chooser->taken[i].standby ? "is named as standby" : "";
	}
	if (kinds[nic->kind])
		return kinds[nic->kind];
	if (!nic->can_bind)
		return explain(candidate).reason;
	if (!nic->has_carrier)
		return "has no carrier";
	if (!nic->offered && !is_filtered(candidate->core) &&
	    !strcmp(candidate->core, chooser->own.core))
		return "is not offered by the core";
	return chooser->list->count == FURTHER_RAILS_MAX ? "is one rail too many" : NULL;
}

/*
 * Whether this is the entry by which auto judges its interface, or its device if it has none. For
 * verbs, a port's GID stands for all its interfaces.
 */
static bool stands_for_interface(const struct chooser *chooser, const struct weft_nic *nic)
{
	struct candidate best = { .core = chooser->auto_core };

	for (size_t i = 0; is_verbs(best.core) && i < chooser->inventory.count; i++) {
		const struct weft_nic *port = &chooser->inventory.nics[i];

		if (is_gid(port) && same_port(port, nic))
			return port == nic;
	}
	return find(chooser, *nic->interface ? nic->interface : nic->device, &best) &&
	       best.nic == nic;
}

static int take_automatic(struct chooser *chooser, const struct weft_nic *nic)
{
	struct candidate candidate = { .nic = nic, .core = chooser->auto_core };
	const char *name = is_verbs(candidate.core) ? nic->device : nic->interface, *objection;
	struct fi_info *info;
	int ret;

	if (!*name || !stands_for_interface(chooser, nic))
		return 0;
	/* A device's name would not tell its ports apart. */
	weft_rail_name_copy(candidate.name,
			    nic->port > 1 && *nic->interface ? nic->interface : name);
	if (nic->port > 1 && is_gid(nic))
		snprintf(candidate.name, sizeof(candidate.name), "%.52s:%u", name, nic->port);
	objection = auto_objection(chooser, &candidate);
	if (!objection) {
		ret = describe(chooser, &candidate, &info);
		if (!ret)
			take(chooser, &candidate, info);
		if (ret != -FI_ENODATA)
			return ret;
		objection = explain(&candidate).reason;
	}
	if (*objection)
		tell(chooser, WEFT_RAIL_PASSED_OVER, candidate.name, objection, NULL);
	return 0;
}

int weft_rails_choose_observed(struct weft_rail_list *list, const struct fi_info *home,
			       weft_rail_observer *observer)
{
	struct chooser chooser = { .list = list, .observer = observer, .home = home };
	int ret;

	list->count = 0;
	if (!weft_rails_are_named())
		return 0;
	ret = find_own(&chooser);
	if (!ret)
		ret = read_variable(&chooser, WEFT_PARAM_RAILS, false);
	if (!ret)
		ret = read_variable(&chooser, WEFT_PARAM_STANDBY_RAILS, true);
	/* auto comes last, and fills what room the named rails have left. */
	chooser.variable = WEFT_PARAM_RAILS;
	for (size_t i = 0; !ret && chooser.auto_core && i < chooser.inventory.count; i++)
		ret = take_automatic(&chooser, &chooser.inventory.nics[i]);
	weft_inventory_free(&chooser.inventory);
	if (ret)
		weft_rails_free(list);
	return ret;
}

static void log_remark(const struct weft_rail_remark *remark)
{
	if (remark->verdict == WEFT_RAIL_PASSED_OVER)
		weft_inform(FI_LOG_DOMAIN, "%s: auto leaves out %s, which %s\n", remark->variable,
			    remark->name, remark->reason);
	else if (remark->verdict == WEFT_RAIL_MISTAKE)
		weft_log_always(FI_LOG_WARN, FI_LOG_DOMAIN, "%s: \"%s\" %s; %s\n", remark->variable,
				remark->name, remark->reason, remark->advice);
	else if (weft_param_is_new_mistake(remark->reason, remark->name))
		weft_log_always(FI_LOG_WARN, FI_LOG_DOMAIN, "%s: rail %s %s, and is left out; %s\n",
				remark->variable, remark->name, remark->reason, remark->advice);
}

int weft_rails_choose(struct weft_rail_list *list, const struct fi_info *home)
{
	return weft_rails_choose_observed(list, home, log_remark);
}

void weft_rails_free(struct weft_rail_list *list)
{
	while (list->count)
		fi_freeinfo(list->rails[--list->count].info);
}
