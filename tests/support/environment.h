/* What the environment variables and the host say about where a test runs. */
#ifndef SUPPORT_ENVIRONMENT_H
#define SUPPORT_ENVIRONMENT_H

#include <stdbool.h>

/* FI_PROVIDER as it was at the first call of any of these three, or "tcp;ofi_weft". */
const char *provider_name(void);
/* Its first part, such as "tcp". */
const char *core_name(void);
/* Whether that core is any but verbs. */
bool over_sockets(void);

/* Whether the domains that open from now on use shared memory: FI_OFI_WEFT_SHM is not 0. */
bool shared_memory_is_on(void);

/* Whether their links to one another have checksums: FI_OFI_WEFT_CHECKSUM is 1, and SHM is 0. */
bool links_are_checked(void);

/* The IPv4 address that endpoints bind: WEFT_TEST_ADDRESS, or 127.0.0.1. */
const char *local_address(void);
bool has_ipv6_loopback(void);

/* Sets FI_OFI_WEFT_name for the domains that open from now on. NULL unsets it. */
void set_parameter(const char *name, const char *value);

#endif
