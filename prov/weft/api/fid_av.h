/* fid_av. */
#ifndef WEFT_FID_AV_H
#define WEFT_FID_AV_H

#include "api/fid_domain.h"
#include "storage/av_table.h"

struct weft_fid_av {
	struct fid_av fid;
	struct weft_fid_domain *domain;
	struct weft_fid_eq *eq;
	uint64_t flags;
	sa_family_t family;
	atomic_size_t users;
	struct weft_av table;
};

int weft_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **av,
		 void *context);

/* NULL unless fid is an address vector of ours. */
struct weft_fid_av *weft_av_of(struct fid *fid);

/* The insertions, in av_insert.c. */
int weft_av_insert(struct fid_av *av, const void *addresses, size_t count, fi_addr_t *results,
		   uint64_t flags, void *context);
int weft_av_insert_service(struct fid_av *av, const char *node, const char *service,
			   fi_addr_t *result, uint64_t flags, void *context);
int weft_av_insert_symmetric(struct fid_av *av, const char *node, size_t nodes, const char *service,
			     size_t services, fi_addr_t *results, uint64_t flags, void *context);

#endif
