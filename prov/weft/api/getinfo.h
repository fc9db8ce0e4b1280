/* fi_getinfo: one RDM offer for each interface of a core that fits the hints. Needs no lock. */
#ifndef WEFT_GETINFO_H
#define WEFT_GETINFO_H

#include <rdma/fabric.h>

int weft_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *hints, struct fi_info **info);

#endif
