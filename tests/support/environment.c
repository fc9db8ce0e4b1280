#include "environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "address.h"
#include "check.h"

static char provider[64], core[64];

static const char *variable_or(const char *variable, const char *fallback)
{
	const char *value = getenv(variable);

	return value && *value ? value : fallback;
}

const char *provider_name(void)
{
	if (!*provider) {
		snprintf(provider, sizeof(provider), "%s",
			 variable_or("FI_PROVIDER", "tcp;ofi_weft"));
		memcpy(core, provider, strcspn(provider, ";"));
	}
	return provider;
}

const char *core_name(void)
{
	provider_name();
	return core;
}

bool over_sockets(void)
{
	return strcmp(core_name(), "verbs") != 0;
}

bool shared_memory_is_on(void)
{
	return strcmp(variable_or("FI_OFI_WEFT_SHM", "1"), "0") != 0;
}

bool links_are_checked(void)
{
	return !strcmp(variable_or("FI_OFI_WEFT_CHECKSUM", "0"), "1") && !shared_memory_is_on();
}

const char *local_address(void)
{
	return variable_or("WEFT_TEST_ADDRESS", "127.0.0.1");
}

bool has_ipv6_loopback(void)
{
	union address address = address_parse("::1", 0);
	int fd = socket(AF_INET6, SOCK_STREAM, 0);
	bool bound = fd >= 0 && !bind(fd, &address.any, address_size(&address));

	if (fd >= 0)
		close(fd);
	return bound;
}

void set_parameter(const char *name, const char *value)
{
	char variable[96];

	snprintf(variable, sizeof(variable), "FI_OFI_WEFT_%s", name);
	must_system(value ? setenv(variable, value, 1) : unsetenv(variable));
}
