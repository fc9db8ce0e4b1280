/* The cores and interfaces that ofi_weft is offered on. */
#ifndef INFO_OFFERS_H
#define INFO_OFFERS_H

#include <stdbool.h>

#include <rdma/fabric.h>

/* For messages and more_caps, best first; NULL if there is none. The caller frees them. */
struct fi_info *offers_find(uint64_t more_caps);

/* "tcp" for an offer of "tcp;ofi_weft". */
const char *offer_core(const struct fi_info *offer);

/* Its source address as text, without the port. */
const char *offer_address(const struct fi_info *offer);

/* domain may be NULL for any. */
bool offers_include(const struct fi_info *offers, const char *core, const char *domain);

/* Adds a finding for a choice of interface that is likely a mistake. */
void offers_explain(const struct fi_info *offers);

/* Lists the offers, and tells which interface the first is on and why. */
void offers_report(const struct fi_info *offers);

#endif
