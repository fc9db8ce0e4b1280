#include "peer/pairing.h"

#include <stdlib.h>

#include "util/macros.h"

/*
 * Addresses are compared up to the usual length of a network's prefix, in bytes. Beyond that, a
 * likeness of two hosts' numbers is chance.
 */
#define WEFT_PREFIX_V4 (12 + 3)
#define WEFT_PREFIX_V6 8

bool weft_pairing_fits(const struct weft_rail_addr *a, const struct weft_rail_addr *b)
{
	return !((a->flags ^ b->flags) & (WEFT_RAIL_DEVICE | WEFT_RAIL_GID)) &&
	       weft_addr_is_v4(&a->addr) == weft_addr_is_v4(&b->addr);
}

/* How many bytes the addresses lack of a common prefix of the usual length. */
static int weft_pairing_distance(const struct weft_addr *a, const struct weft_addr *b)
{
	int most = weft_addr_is_v4(a) ? WEFT_PREFIX_V4 : WEFT_PREFIX_V6, common = 0;

	while (common < most && a->ip[common] == b->ip[common])
		common++;
	return most - common;
}

bool weft_pairing_is_one_network(const struct weft_rail_addr *a, const struct weft_rail_addr *b)
{
	return weft_pairing_fits(a, b) && !weft_pairing_distance(&a->addr, &b->addr);
}

/* The longer common prefix is better; then the same position in both lists, and an early one. */
static int weft_pairing_merit(const struct weft_addr *a, const struct weft_addr *b, int i, int j,
			      bool meet)
{
	int distance = weft_pairing_distance(a, b);

	if (meet)
		distance = weft_min(distance, 1);
	return (-distance * WEFT_RAILS_MAX - abs(i - j)) * 2 * WEFT_RAILS_MAX - i - j;
}

void weft_pairing_match(const struct weft_rail_addr *ours, size_t our_count,
			const struct weft_rail_addr *theirs, size_t their_count, bool names_meet,
			uint8_t partners[WEFT_RAILS_MAX])
{
	memset(partners, WEFT_NO_RAIL, WEFT_RAILS_MAX);
	for (unsigned taken = 0;;) {
		struct weft_pair best = { WEFT_NO_RAIL, WEFT_NO_RAIL };
		int best_merit = 0;

		for (size_t k = 0; k < our_count * their_count; k++) {
			int i = (int)(k / their_count), j = (int)(k % their_count), merit;

			if (partners[i] != WEFT_NO_RAIL || taken >> j & 1 ||
			    !weft_pairing_fits(&ours[i], &theirs[j]))
				continue;
			merit = weft_pairing_merit(&ours[i].addr, &theirs[j].addr, i, j,
						   names_meet && !k);
			if (best.local == WEFT_NO_RAIL || merit > best_merit) {
				best = (struct weft_pair){ (uint8_t)i, (uint8_t)j };
				best_merit = merit;
			}
		}
		if (best.local == WEFT_NO_RAIL)
			return;
		partners[best.local] = best.remote;
		taken |= 1U << best.remote;
	}
}
