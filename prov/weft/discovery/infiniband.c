#include "discovery/infiniband.h"

#include <string.h>

#include "discovery/ib_port.h"

/* The first half of a GID. */
#define SUBNET_PREFIX_SIZE 8

static unsigned partition(const struct weft_sockaddr_ib *address)
{
	return ntohs(address->pkey) & ~WEFT_PKEY_FULL_MEMBER;
}

static bool is_full_member(const struct weft_sockaddr_ib *address)
{
	return ntohs(address->pkey) & WEFT_PKEY_FULL_MEMBER;
}

/* The core puts the port's number, in host byte order, into the scope of its offers. */
static unsigned port_number(const struct weft_sockaddr_ib *own)
{
	return (unsigned)own->scope;
}

static bool partition_fits(const struct weft_sockaddr_ib *own, const union weft_sockaddr *wanted)
{
	return !wanted->any.sa_family || !partition(&wanted->ib) ||
	       partition(&wanted->ib) == partition(own);
}

/* As in the kernel, a destination without a source is dialed from a port in its subnet. */
static bool gid_fits(const struct weft_sockaddr_ib *own, const union weft_sockaddr *source,
		     const union weft_sockaddr *destination)
{
	if (weft_sockaddr_is_concrete(source))
		return IN6_ARE_ADDR_EQUAL(&own->gid, &source->ib.gid);
	return !weft_sockaddr_is_concrete(destination) ||
	       !memcmp(&own->gid, &destination->ib.gid, SUBNET_PREFIX_SIZE);
}

/*
 * A port that is named by its address may be down, as an interface may be: a rail's cable can come
 * back. On a RoCE port, the kernel refuses to bind an InfiniBand address.
 */
bool weft_ib_offer_fits(const struct fi_info *offer, const struct weft_sockaddr_ib *own,
			const union weft_sockaddr *source, const union weft_sockaddr *destination)
{
	struct weft_ib_port port;

	return partition(own) && partition_fits(own, source) && partition_fits(own, destination) &&
	       gid_fits(own, source, destination) &&
	       weft_ib_port_read(offer->domain_attr->name, port_number(own), &port) &&
	       (port.is_active || weft_sockaddr_is_concrete(source));
}

static bool is_ib(const struct fi_info *offer)
{
	return ((const struct sockaddr *)offer->src_addr)->sa_family == AF_IB;
}

/* The place in the list of the offer for the same port, or else the list's end. */
static struct fi_info **find_port(struct fi_info **list, const struct fi_info *offer)
{
	while (*list && (strcmp((*list)->domain_attr->name, offer->domain_attr->name) != 0 ||
			 port_number((*list)->src_addr) != port_number(offer->src_addr)))
		list = &(*list)->next;
	return list;
}

/* A port's first offer wins, but for a full member's: two limited members cannot talk. */
static void keep_best(struct fi_info **list, struct fi_info *offer)
{
	struct fi_info **place = find_port(list, offer), *loser = offer;

	if (!*place || (is_full_member(offer->src_addr) && !is_full_member((*place)->src_addr))) {
		loser = *place;
		offer->next = loser ? loser->next : NULL;
		*place = offer;
	}
	if (loser)
		loser->next = NULL;
	fi_freeinfo(loser);
}

void weft_ib_offers_arrange(struct fi_info **offers)
{
	struct fi_info *kept = NULL;
	bool verbs_has_ip = false;

	while (*offers) {
		struct fi_info *offer = *offers;

		if (is_ib(offer)) {
			*offers = offer->next;
			keep_best(&kept, offer);
		} else {
			verbs_has_ip |= !strcmp(offer->fabric_attr->prov_name, "verbs");
			offers = &offer->next;
		}
	}
	if (verbs_has_ip)
		fi_freeinfo(kept);
	else
		*offers = kept;
}

union weft_sockaddr weft_ib_complete(const union weft_sockaddr *wanted,
				     const struct weft_sockaddr_ib *own)
{
	bool is_given = wanted->any.sa_family;
	union weft_sockaddr whole = weft_sockaddr_ib_make(
		weft_sockaddr_is_concrete(wanted) ? &wanted->ib.gid : &own->gid,
		is_given && partition(&wanted->ib) ? wanted->ib.pkey : own->pkey,
		is_given ? weft_sockaddr_port(wanted) : 0);

	/* The kernel takes a dial's traffic class from here. */
	whole.ib.flow = is_given ? wanted->ib.flow : 0;
	return whole;
}
