#include "discovery/ib_port.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

bool weft_sysfs_word(const char *path, char word[WEFT_RAIL_NAME])
{
	FILE *file = fopen(path, "re");
	bool found = file && fscanf(file, "%63s", word) == 1;

	if (file)
		fclose(file);
	return found;
}

static bool read_attribute(const char *device, unsigned number, const char *name,
			   char word[WEFT_RAIL_NAME])
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), WEFT_RDMA_DEVICES "%s/ports/%u/%s", device, number, name);
	return weft_sysfs_word(path, word);
}

bool weft_ib_port_read(const char *device, unsigned number, struct weft_ib_port *port)
{
	char word[WEFT_RAIL_NAME];

	if (!read_attribute(device, number, "link_layer", word) || strcmp(word, "InfiniBand") != 0)
		return false;
	/* The file holds the state's number and then its name, as in "4: ACTIVE". */
	port->is_active = read_attribute(device, number, "state", word) &&
			  strtoul(word, NULL, 10) == IBV_PORT_ACTIVE;
	return read_attribute(device, number, "gids/0", word) &&
	       inet_pton(AF_INET6, word, &port->gid) == 1;
}
