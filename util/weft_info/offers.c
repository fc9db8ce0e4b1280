#include "offers.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "discovery/interface.h"
#include "findings.h"
#include "plugin.h"
#include "report.h"
#include "selection.h"
#include "text.h"
#include "wire/sockaddr.h"

struct fi_info *offers_find(uint64_t more_caps)
{
	struct fi_info *hints = fi_allocinfo(), *offers = NULL;

	if (!hints)
		return NULL;
	hints->caps = FI_MSG | FI_TAGGED | more_caps;
	hints->ep_attr->type = FI_EP_RDM;
	hints->fabric_attr->prov_name = strdup(plugin_name());
	if (!hints->fabric_attr->prov_name || !plugin_is_in_use() ||
	    fi_getinfo(fi_version(), NULL, NULL, 0, hints, &offers))
		offers = NULL;
	fi_freeinfo(hints);
	return offers;
}

const char *offer_core(const struct fi_info *offer)
{
	const char *name = offer->fabric_attr->prov_name;

	return text_format("%.*s", (int)strcspn(name, ";"), name);
}

const char *offer_address(const struct fi_info *offer)
{
	const struct weft_sockaddr_ib *ib = offer->src_addr;
	char host[NI_MAXHOST];

	if (offer->addr_format == FI_SOCKADDR_IB)
		return text_format("GID %s, P_Key 0x%04x",
				   inet_ntop(AF_INET6, &ib->gid, host, sizeof(host)),
				   ntohs(ib->pkey));
	if (getnameinfo(offer->src_addr, (socklen_t)offer->src_addrlen, host, sizeof(host), NULL, 0,
			NI_NUMERICHOST))
		return "";
	return text_format("%s", host);
}

bool offers_include(const struct fi_info *offers, const char *core, const char *domain)
{
	for (; offers; offers = offers->next) {
		if (!strcmp(offer_core(offers), core) &&
		    (!domain || !strcmp(offers->domain_attr->name, domain)))
			return true;
	}
	return false;
}

static bool reach_other_hosts(const struct fi_info *offers)
{
	for (; offers; offers = offers->next) {
		const char *address = offer_address(offers);

		if (strncmp(address, "127.", strlen("127.")) != 0 && strcmp(address, "::1") != 0)
			return true;
	}
	return false;
}

/* Without a word, a socket core that misses its interface offers others (1.17) or none (2.6). */
static void explain_interface(const struct fi_info *offers, const char *core, const char *variable)
{
	const char *interface = text_variable(variable);

	if (!interface || !selection_admits(core) || !provider_is_known(core, NULL) ||
	    offers_include(offers, core, interface))
		return;
	findings_add(offers ? SEVERITY_WARNING : SEVERITY_ERROR, "interface-unusable",
		     text_format("%s=%s names %s", variable, text_quote(interface),
				 if_nametoindex(interface)
					 ? "an interface that is down or has no address"
					 : "no interface of this host"),
		     "choose one that `ip -brief address` shows as up, with an address");
}

void offers_explain(const struct fi_info *offers)
{
	explain_interface(offers, "tcp", "FI_TCP_IFACE");
	explain_interface(offers, "net", "FI_NET_IFACE");
	if (offers && !reach_other_hosts(offers))
		findings_add(SEVERITY_NOTE, "loopback-only",
			     "only loopback is offered, which reaches no other host",
			     "for a job on several hosts, bring a network interface up, and unset "
			     "FI_TCP_IFACE or name that interface in it");
}

static const char *const kind_names[] = {
	[WEFT_INTERFACE_PHYSICAL] = "physical",
	[WEFT_INTERFACE_UPLINKED] = "bridge with an uplink",
	[WEFT_INTERFACE_VIRTUAL] = "virtual",
	[WEFT_INTERFACE_BRIDGE] = "bridge",
	[WEFT_INTERFACE_GUESTS] = "bridge for containers or virtual machines",
	[WEFT_INTERFACE_TUNNEL] = "tunnel",
	[WEFT_INTERFACE_LINK_LOCAL] = "link-local address",
	[WEFT_INTERFACE_LOOPBACK] = "loopback",
};

/* The first core's other interfaces, each at its best address. NULL if there is none. */
static const char *passed_over(const struct fi_info *offers,
			       const struct weft_interface *interfaces)
{
	const struct fi_info *offer = offers->next;
	const char *list = NULL;

	for (size_t i = 1; offer && !strcmp(offer_core(offer), offer_core(offers));
	     i++, offer = offer->next) {
		size_t first = 0;

		while (strcmp(interfaces[first].name, interfaces[i].name) != 0)
			first++;
		if (first == i)
			list = text_join(list, ", ",
					 text_format("%s (%s)", interfaces[i].name,
						     kind_names[interfaces[i].kind]));
	}
	return list;
}

static void explain_choice(const struct fi_info *offer, const struct weft_interface *interface)
{
	const char *variable = !strcmp(offer_core(offer), "verbs") ? "FI_VERBS_IFACE"
			       : !strcmp(offer_core(offer), "net") ? "FI_NET_IFACE"
								   : "FI_TCP_IFACE";

	if (!weft_interface_is_last_resort(interface) || interface->kind == WEFT_INTERFACE_LOOPBACK)
		return;
	/* A bridge or a tunnel may well be the job's network; the others hardly ever are. */
	findings_add(
		interface->kind == WEFT_INTERFACE_BRIDGE || interface->kind == WEFT_INTERFACE_TUNNEL
			? SEVERITY_NOTE
			: SEVERITY_WARNING,
		"interface-doubtful",
		text_format("programs will use %s on %s, a %s, which other hosts may not reach",
			    offer_address(offer), interface->name, kind_names[interface->kind]),
		text_format("for a job on several hosts, bring the interface that joins them "
			    "up, and name it in %s",
			    variable));
}

static void choice_report(const struct fi_info *offers)
{
	struct weft_interface *interfaces = offers ? weft_interfaces_of(offers) : NULL;

	if (!interfaces)
		return;
	report_section("choice", "Interface that programs will use", REPORT_RECORD);
	report_text("interface", offers->addr_format == FI_SOCKADDR_IB
					 ? offers->domain_attr->name
					 : text_format("%s", interfaces->name));
	report_text("address", offer_address(offers));
	report_text("kind", kind_names[interfaces->kind]);
	report_text("passed_over", passed_over(offers, interfaces));
	explain_choice(offers, interfaces);
	free(interfaces);
}

void offers_report(const struct fi_info *offers)
{
	report_section("offers", "Offered on", REPORT_TABLE);
	for (const struct fi_info *offer = offers; offer; offer = offer->next) {
		report_text("provider", offer->fabric_attr->prov_name);
		report_text("domain", offer->domain_attr->name);
		report_text("fabric", offer->fabric_attr->name);
		report_text("address", offer_address(offer));
	}
	choice_report(offers);
}
