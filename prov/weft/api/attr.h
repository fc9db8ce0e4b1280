/* What the provider offers, and how it answers what an application asks for. Needs no lock. */
#ifndef WEFT_ATTR_H
#define WEFT_ATTR_H

#include <rdma/fabric.h>

#include "util/fi_compat.h"

#define WEFT_LEVEL_FLAGS \
	(FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)
/* What an endpoint's default flags may hold. A completed receive meets every level. */
#define WEFT_TX_DEFAULTS (FI_COMPLETION | FI_INJECT | WEFT_LEVEL_FLAGS)
#define WEFT_RX_DEFAULTS (FI_COMPLETION | FI_MULTI_RECV | WEFT_LEVEL_FLAGS)
/*
 * The mr_mode bits that bind every user of a domain: who chooses a region's key, whether peers
 * address it by offset or by virtual address, and whether a GPU's memory needs a descriptor.
 */
#define WEFT_MR_RULES (WEFT_MR_BASIC | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_HMEM)

/*
 * Returns 0 if we can do all that info asks for, or logs the reason and returns -FI_ENODATA.
 * Names and addresses are not looked at. Any of info's attributes may be NULL.
 */
int weft_attr_check(uint32_t version, const struct fi_info *info);

/*
 * Adds what caps imply: a capability without modifiers has them all, and 0 means all but
 * FI_SOURCE_ERR, FI_AV_USER_ID and FI_HMEM.
 */
uint64_t weft_attr_caps(uint64_t caps);

/*
 * What peers may do to an endpoint opened with info: FI_RMA, FI_ATOMIC, FI_REMOTE_READ and
 * FI_REMOTE_WRITE, as far as its caps have them.
 */
uint64_t weft_attr_served(const struct fi_info *info);

/*
 * Fills in a new info, but for its names and addresses, as the answer to hints that have passed
 * weft_attr_check. hints may be NULL.
 */
void weft_attr_answer(uint32_t version, const struct fi_info *hints, struct fi_info *info);

#endif
