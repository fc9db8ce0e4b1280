/*
 * Why something failed, packed into one number: the prov_errno of fi_ext_weft.h. 0 is success.
 * Needs no lock.
 */
#ifndef WEFT_CAUSE_H
#define WEFT_CAUSE_H

#include <stdbool.h>

#include <rdma/fi_ext_weft.h>

static inline int weft_cause_make(enum fi_weft_cause reason, int verbs_status, int core_error)
{
	return (int)reason | (verbs_status & 0xff) << 8 | (core_error & 0xfff) << 16;
}

/* The same details under another reason. */
static inline int weft_cause_recast(int cause, enum fi_weft_cause reason)
{
	return (cause & ~0xff) | (int)reason;
}

/* The cause for a core's error number, of either sign: a limit if it means one, else otherwise. */
int weft_cause_of_error(int error, enum fi_weft_cause otherwise);

/* Whether this process has run out of something. */
bool weft_cause_is_limit(int cause);

/* Whether a failed dial shows that nobody listens at the address, or that another program does. */
bool weft_cause_is_refusal(int cause);

/* Whether a failed dial found no way from this host to the address. */
bool weft_cause_is_no_route(int cause);

/* The positive FI_E* number. */
int weft_cause_error(int cause);

/* The reason alone, in static storage. */
const char *weft_cause_words(int cause);

/* The reason with its details. Returns text. */
char *weft_cause_text(int cause, char *text, size_t size);

#endif
