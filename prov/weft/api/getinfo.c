/* Joins our attributes to the names and addresses that the cores offer. */
#include "api/getinfo.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

#include "api/attr.h"
#include "api/caller.h"
#include "api/registry.h"
#include "config/as_rxm.h"
#include "diag/log.h"
#include "discovery/discover.h"
#include "discovery/interface.h"
#include "gpu/gpu.h"
#include "util/fi_compat.h"

/* The hints, narrowed to the open fabric and domain that they carry. It owns nothing. */
struct request {
	uint32_t version;
	struct fi_info like;
	struct fi_fabric_attr fabric;
	struct fi_domain_attr domain;
	const struct fi_info *opened; /* what the domain was opened with */
};

static bool narrow_name(char **name, char *opened)
{
	if (*name && opened && strcasecmp(*name, opened) != 0)
		return false;
	if (opened)
		*name = opened;
	return true;
}

static bool lists_name(const char *names, const char *name, size_t length)
{
	for (size_t size; *names; names += size + (names[size] == ';')) {
		size = strcspn(names, ";");
		if (size == length && !strncasecmp(names, name, length))
			return true;
	}
	return false;
}

/* "tcp", "ofi_weft" and "ofi_weft;tcp" all name "tcp;ofi_weft". libfabric applies exclusions. */
static bool narrow_to_fabric(struct request *request, const struct fi_fabric_attr *opened)
{
	const char *asked = request->fabric.prov_name;

	for (size_t size; asked && *asked; asked += size + (asked[size] == ';')) {
		size = strcspn(asked, ";");
		if (*asked != '^' && !lists_name(opened->prov_name, asked, size))
			return false;
	}
	request->fabric.prov_name = opened->prov_name;
	return narrow_name(&request->fabric.name, opened->name);
}

/* An open domain's mr_mode cannot change, so the hints must support it. */
static bool mode_suits(uint32_t version, int asked, int opened)
{
	if (version < FI_VERSION(1, 5) && !asked)
		return true;
	if (asked == WEFT_MR_BASIC)
		return opened & WEFT_MR_BASIC;
	return !(opened & ~asked & WEFT_MR_RULES);
}

static bool narrow_to_domain(struct request *request, const struct fi_info *opened)
{
	if (!request->like.addr_format)
		request->like.addr_format = opened->addr_format;
	return mode_suits(request->version, request->domain.mr_mode,
			  opened->domain_attr->mr_mode) &&
	       narrow_name(&request->domain.name, opened->domain_attr->name) &&
	       narrow_to_fabric(request, opened->fabric_attr);
}

static bool request_init(struct request *request, const struct fi_info *hints)
{
	const struct weft_fid_fabric *fabric;
	const struct weft_fid_domain *domain;

	request->like = *hints;
	request->like.fabric_attr = &request->fabric;
	request->like.domain_attr = &request->domain;
	if (hints->fabric_attr)
		request->fabric = *hints->fabric_attr;
	/* Not the whole structure: the caller's may be shorter than that of our headers. */
	if (hints->domain_attr)
		memcpy(&request->domain, hints->domain_attr,
		       offsetof(struct fi_domain_attr, tclass) + sizeof(request->domain.tclass));

	fabric = weft_registry_fabric(request->fabric.fabric);
	if (request->fabric.fabric && !(fabric && narrow_to_fabric(request, &fabric->attr))) {
		weft_inform(FI_LOG_CORE, "the hints' fabric is not one of ours that is open, or "
					 "they contradict it\n");
		return false;
	}
	domain = weft_registry_domain(request->domain.domain);
	if (request->domain.domain && !(domain && narrow_to_domain(request, domain->info))) {
		weft_inform(FI_LOG_CORE, "the hints' domain is not one of ours that is open, or "
					 "they contradict it\n");
		return false;
	}
	request->opened = domain ? domain->info : NULL;
	return true;
}

static bool is_loopback(const struct fi_info *core)
{
	const struct sockaddr_in *in = core->src_addr;
	const struct sockaddr_in6 *in6 = core->src_addr;

	if (core->addr_format == FI_SOCKADDR_IN)
		return ntohl(in->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&in6->sin6_addr);
}

/*
 * Open MPI spreads its ranks over the offers, and loopback reaches no other host. It is still
 * offered when it is all that the core has: then the user chose it, or there is no network.
 */
static bool is_too_local(const struct fi_info *core, const struct fi_info *cores, uint64_t caps)
{
	if (!(caps & FI_REMOTE_COMM) || !is_loopback(core))
		return false;
	for (; cores; cores = cores->next) {
		if (!strcmp(cores->fabric_attr->prov_name, core->fabric_attr->prov_name) &&
		    !is_loopback(cores))
			return true;
	}
	return false;
}

static void drop_too_local(struct fi_info **cores, uint64_t caps)
{
	for (struct fi_info **place = cores; *place;) {
		struct fi_info *core = *place;

		if (is_too_local(core, *cores, caps)) {
			*place = core->next;
			core->next = NULL;
			fi_freeinfo(core);
		} else {
			place = &core->next;
		}
	}
}

/*
 * MPI libraries spread a host's ranks over the offers, whatever their order. So they are not shown
 * bridges, tunnels and loopback where the core has something better.
 */
static void drop_last_resorts(struct fi_info *cores)
{
	struct weft_interface *interfaces = cores->next ? weft_interfaces_of(cores) : NULL;
	const struct weft_interface *best = interfaces, *interface = interfaces;

	for (struct fi_info *kept = cores, *core; interfaces && (core = kept->next);) {
		interface++;
		if (strcmp(core->fabric_attr->prov_name, kept->fabric_attr->prov_name) != 0)
			best = interface;
		if (weft_interface_is_last_resort(interface) && interface->kind > best->kind) {
			kept->next = core->next;
			core->next = NULL;
			fi_freeinfo(core);
		} else {
			kept = core;
		}
	}
	free(interfaces);
}

/*
 * Whether an environment entry selects us by the name that we go by, as FI_PROVIDER does, or the
 * variable behind Open MPI's --mca btl_ofi_provider_include.
 */
static bool variable_names_us(const char *entry)
{
	const char *value = strchr(entry, '='), *word = strcasestr(entry, "provider");
	const char *exclusion = strcasestr(entry, "exclude");
	const char *layer = weft_answers_as_rxm() ? ";" WEFT_RXM_NAME : ";" WEFT_OWN_NAME;

	return value && word && word < value && !(exclusion && exclusion < value) &&
	       value[1] != '^' && strcasestr(value, layer);
}

static bool is_named(const struct request *request)
{
	const char *name = weft_provider.name;

	if (request->fabric.prov_name && lists_name(request->fabric.prov_name, name, strlen(name)))
		return true;
	for (char **entry = environ; entry && *entry; entry++) {
		if (variable_names_us(*entry))
			return true;
	}
	return false;
}

/*
 * MPICH asks without hints, at version 0, and takes the first offer with the most capabilities.
 * Without FI_ATOMIC ours has no more than ofi_rxm's, which comes first; so installing the plug-in
 * does not change MPICH's choice.
 */
static void hide_atomics(struct fi_info *info)
{
	info->caps &= ~FI_ATOMIC;
	info->tx_attr->caps &= ~FI_ATOMIC;
	info->rx_attr->caps &= ~FI_ATOMIC;
}

/*
 * MPI libraries ask for FI_HMEM first, and do without if nobody has it. So offering it could change
 * a job's provider, and would have one without GPU buffers start the driver for nothing.
 */
static bool mpi_gets_gpus(bool named)
{
	bool gets = (named || weft_answers_as_rxm()) && weft_gpus_are_in_use();

	if (!gets)
		weft_inform(FI_LOG_CORE,
			    "an MPI library gets FI_HMEM only if it has loaded a GPU's "
			    "driver, and its choice of providers names ofi_weft\n");
	return gets;
}

#define MOVE(to, from, member) ((to)->member = (from)->member, (from)->member = 0)

/*
 * Moves the addresses and names from the core's offer to ours. prov_name stays the core's, since
 * libfabric appends ours.
 */
static void take_identity(struct fi_info *info, struct fi_info *core)
{
	MOVE(info, core, addr_format);
	MOVE(info, core, src_addr);
	MOVE(info, core, src_addrlen);
	MOVE(info, core, dest_addr);
	MOVE(info, core, dest_addrlen);
	MOVE(info, core, nic);
	MOVE(info, core, domain_attr->name);
	MOVE(info, core, fabric_attr->name);
	MOVE(info, core, fabric_attr->prov_name);
}

/*
 * Over verbs, ofi_rxm has peers address a region by its virtual address and a key of the provider's
 * choice, and programs that were built for it take that for granted. So in its place we work that
 * way too, as far as the hints allow. Over tcp it needs neither, and such programs count on that.
 */
static void name_regions_as_rxm(struct fi_info *info, const struct fi_info *hints)
{
	const int naming = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY;
	int allowed = hints && hints->domain_attr ? hints->domain_attr->mr_mode : naming;

	if (!strcmp(info->fabric_attr->prov_name, "verbs") &&
	    !(info->domain_attr->mr_mode & (WEFT_MR_BASIC | WEFT_MR_SCALABLE)))
		info->domain_attr->mr_mode |= allowed & naming;
}

static void take_handles(struct fi_info *info, const struct request *request)
{
	info->fabric_attr->fabric = request->fabric.fabric;
	info->domain_attr->domain = request->domain.domain;
	if (request->opened && request->opened->domain_attr->mr_mode & WEFT_MR_RULES)
		info->domain_attr->mr_mode = request->opened->domain_attr->mr_mode;
	weft_registry_refer(info);
}

int weft_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *hints, struct fi_info **info)
{
	struct request request = { .version = version };
	enum weft_caller caller = weft_caller_find();
	struct fi_info *cores, **tail = info;
	bool named;
	int ret;

	*info = NULL;
	weft_log_check_import();
	if (hints && !request_init(&request, hints))
		return -FI_ENODATA;
	/*
	 * Installing the plug-in must not change any job's provider. Open MPI's ofi BTL skips
	 * ofi_rxm and takes the next offer, which would be ours.
	 */
	named = is_named(&request);
	if (!named && caller == WEFT_CALLER_OPEN_MPI_BTL) {
		weft_inform(FI_LOG_CORE, "Open MPI's ofi BTL gets ofi_weft only if FI_PROVIDER or "
					 "btl_ofi_provider_include names it\n");
		return -FI_ENODATA;
	}
	if (caller != WEFT_CALLER_PROGRAM && request.like.caps & FI_HMEM && !mpi_gets_gpus(named))
		return -FI_ENODATA;
	if (hints && weft_attr_check(version, hints))
		return -FI_ENODATA;
	ret = weft_discover(node, service, flags, &request.like, false, &cores);
	if (ret)
		return ret;
	drop_too_local(&cores, request.like.caps | request.domain.caps);
	if (caller != WEFT_CALLER_PROGRAM)
		drop_last_resorts(cores);

	for (struct fi_info *core = cores; core; core = core->next) {
		*tail = fi_allocinfo();
		if (!*tail) {
			fi_freeinfo(*info);
			*info = NULL;
			ret = -FI_ENOMEM;
			break;
		}
		weft_attr_answer(version, hints, *tail);
		if (!named && !hints && (!version || caller == WEFT_CALLER_MPI))
			hide_atomics(*tail);
		take_identity(*tail, core);
		if (weft_answers_as_rxm() && !request.opened)
			name_regions_as_rxm(*tail, hints);
		take_handles(*tail, &request);
		tail = &(*tail)->next;
	}
	fi_freeinfo(cores);
	return ret;
}
