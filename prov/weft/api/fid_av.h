/* fid_av: address vectors. The table is storage/av_table.h, and insertion is in av_insert.c. */
#ifndef WEFT_FID_AV_H
#define WEFT_FID_AV_H

#include "api/fid_domain.h"
#include "storage/av_table.h"

struct weft_fid_av {
	struct fid_av fid;
	struct weft_fid_domain *domain;
	struct weft_fid_eq *eq; /* gets the results of insertions under FI_EVENT; or NULL */
	uint64_t flags;         /* fi_av_attr.flags */
	sa_family_t family;     /* the domain's; other addresses are refused */
	atomic_size_t users;    /* bound endpoints, which block fi_close */
	struct weft_av table;   /* the addresses */
};

int weft_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **av,
		 void *context);

/* NULL unless fid is an address vector of ours. */
struct weft_fid_av *weft_av_of(struct fid *fid);

/* fi_av_insert, fi_av_insertsvc and fi_av_insertsym, in av_insert.c. */
int weft_av_insert(struct fid_av *av, const void *addresses, size_t count, fi_addr_t *results,
		   uint64_t flags, void *context);
int weft_av_insert_service(struct fid_av *av, const char *node, const char *service,
			   fi_addr_t *result, uint64_t flags, void *context);
int weft_av_insert_symmetric(struct fid_av *av, const char *node, size_t nodes, const char *service,
			     size_t services, fi_addr_t *results, uint64_t flags, void *context);

#endif
