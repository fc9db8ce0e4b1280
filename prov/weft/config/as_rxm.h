/*
 * The two names under which the plug-in can register: its own, or with FI_OFI_WEFT_AS_RXM that of
 * ofi_rxm, for programs that accept only providers that they know. api/provider.c chooses when the
 * plug-in is loaded, and the choice holds for the whole process. See fi_weft_consumers(7).
 */
#ifndef WEFT_AS_RXM_H
#define WEFT_AS_RXM_H

#include <stdbool.h>

#include "diag/log.h"

#define WEFT_OWN_NAME "ofi_weft"
#define WEFT_RXM_NAME "ofi_rxm"

/*
 * Added to our major version under ofi_rxm's name. Of two providers with one name libfabric uses
 * the newer, and the ofi_rxm of libfabric 2.6 has the version 206.0.
 */
#define WEFT_RXM_MAJOR_OFFSET 1000

/* Whether a provider of this version that is called ofi_rxm is ofi_weft. */
static inline bool weft_version_is_as_rxm(uint32_t version)
{
	return FI_MAJOR(version) >= WEFT_RXM_MAJOR_OFFSET;
}

static inline bool weft_answers_as_rxm(void)
{
	return weft_version_is_as_rxm(weft_provider.version);
}

#endif
