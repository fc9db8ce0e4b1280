/*
 * Binds a binary to the symbol versions of libfabric 1.17, whichever release it is built against.
 *
 * libfabric gives these three functions a new symbol version whenever struct fi_info grows, and the
 * linker picks the newest, which an older library lacks. The definitions here are hidden, so they
 * serve only the calls of the binary that holds them. Version FABRIC_1.3 allocates structures of
 * the running library's size. It copies no member that is newer than 1.17, so such a member cannot
 * be passed in hints, and is zero in a duplicate. Needs no lock.
 */
#include <rdma/fabric.h>

#define HIDDEN __attribute__((visibility("hidden")))

__typeof__(fi_getinfo) weft_getinfo_1_3;
__typeof__(fi_dupinfo) weft_dupinfo_1_3;
__typeof__(fi_freeinfo) weft_freeinfo_1_3;

__asm__(".symver weft_getinfo_1_3, fi_getinfo@FABRIC_1.3");
__asm__(".symver weft_dupinfo_1_3, fi_dupinfo@FABRIC_1.3");
__asm__(".symver weft_freeinfo_1_3, fi_freeinfo@FABRIC_1.3");

HIDDEN int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		      const struct fi_info *hints, struct fi_info **info)
{
	return weft_getinfo_1_3(version, node, service, flags, hints, info);
}

HIDDEN struct fi_info *fi_dupinfo(const struct fi_info *info)
{
	return weft_dupinfo_1_3(info);
}

HIDDEN void fi_freeinfo(struct fi_info *info)
{
	weft_freeinfo_1_3(info);
}
