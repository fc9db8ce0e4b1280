#include "api/fid_av.h"

#include "api/fid_eq.h"

/* struct fi_ops_av as it is from libfabric 1.20 on. */
struct weft_av_ops {
	size_t size;
	__typeof__(weft_av_insert) *insert;
	__typeof__(weft_av_insert_service) *insertsvc;
	__typeof__(weft_av_insert_symmetric) *insertsym;
	int (*remove)(struct fid_av *, fi_addr_t *, size_t, uint64_t);
	int (*lookup)(struct fid_av *, fi_addr_t, void *, size_t *);
	const char *(*straddr)(struct fid_av *, const void *, char *, size_t *);
	void *av_set, *insert_auth_key, *lookup_auth_key;
	int (*set_user_id)(struct fid_av *, fi_addr_t, fi_addr_t, uint64_t);
};

_Static_assert(offsetof(struct weft_av_ops, av_set) == offsetof(struct fi_ops_av, av_set),
	       "our table starts as libfabric's does");

static struct weft_fid_av *weft_av(struct fid_av *fid)
{
	return weft_owner(fid, struct weft_fid_av, fid);
}

static int weft_av_remove(struct fid_av *fid, fi_addr_t *addrs, size_t count, uint64_t flags)
{
	struct weft_fid_av *av = weft_av(fid);
	int ret = 0;

	if (flags)
		return -FI_EBADFLAGS;
	if (count && !addrs)
		return -FI_EINVAL;
	weft_domain_enter(&av->domain->shared);
	for (size_t i = 0; i < count && !ret; i++)
		ret = weft_av_at(&av->table, addrs[i]) ? 0 : -FI_EINVAL;
	for (size_t i = 0; i < count && !ret; i++) {
		struct weft_av_entry *entry = weft_av_at(&av->table, addrs[i]);

		if (entry)
			weft_av_drop(&av->table, entry);
	}
	weft_domain_leave(&av->domain->shared);
	return ret;
}

static int weft_av_lookup(struct fid_av *fid, fi_addr_t addr, void *sockaddr, size_t *size)
{
	struct weft_fid_av *av = weft_av(fid);
	const struct weft_av_entry *entry;

	if (!size)
		return -FI_EINVAL;
	weft_domain_lock(&av->domain->shared);
	entry = weft_av_at(&av->table, addr);
	if (entry) {
		const union weft_sockaddr inserted = weft_av_sockaddr(entry);

		/* A short buffer is no error here. */
		weft_copy_out(sockaddr, size, &inserted, weft_sockaddr_size(&inserted));
	}
	weft_domain_unlock(&av->domain->shared);
	return entry ? 0 : -FI_EINVAL;
}

static const char *weft_av_text(struct fid_av *fid, const void *address, char *text, size_t *room)
{
	union weft_sockaddr sockaddr;

	if (!room || !weft_sockaddr_read(&sockaddr, address, sizeof(sockaddr)))
		return NULL;
	*room = 1 + (size_t)weft_sockaddr_print(&sockaddr, text, text ? *room : 0);
	return text;
}

static int weft_av_set_user_id(struct fid_av *fid, fi_addr_t addr, fi_addr_t id, uint64_t flags)
{
	struct weft_fid_av *av = weft_av(fid);
	struct weft_av_entry *entry;

	if (flags)
		return -FI_EBADFLAGS;
	if (!(av->flags & FI_AV_USER_ID))
		return -FI_EINVAL;
	weft_domain_enter(&av->domain->shared);
	entry = weft_av_at(&av->table, addr);
	if (entry)
		weft_av_rename(&av->table, entry, id);
	weft_domain_leave(&av->domain->shared);
	return entry ? 0 : -FI_EINVAL;
}

static int weft_av_bind(struct fid *fid, struct fid *eq, uint64_t flags)
{
	return flags ? -FI_EBADFLAGS : weft_eq_bind(&weft_av_of(fid)->eq, eq);
}

static int weft_av_close(struct fid *fid)
{
	struct weft_fid_av *av = weft_owner(fid, struct weft_fid_av, fid.fid);

	if (av->users)
		return -FI_EBUSY;
	weft_av_fini(&av->table);
	weft_eq_release(av->eq);
	av->domain->users--;
	weft_os_free(av);
	return 0;
}

static struct fi_ops weft_av_fid_ops =
	WEFT_FID_OPS(weft_av_close, weft_av_bind, WEFT_REFUSED, WEFT_REFUSED);

static struct weft_av_ops weft_av_ops = {
	.size = sizeof(struct weft_av_ops),
	.insert = weft_av_insert,
	.insertsvc = weft_av_insert_service,
	.insertsym = weft_av_insert_symmetric,
	.remove = weft_av_remove,
	.lookup = weft_av_lookup,
	.straddr = weft_av_text,
	.av_set = WEFT_REFUSED,
	.insert_auth_key = WEFT_REFUSED,
	.lookup_auth_key = WEFT_REFUSED,
	.set_user_id = weft_av_set_user_id,
};

struct weft_fid_av *weft_av_of(struct fid *fid)
{
	return fid->ops == &weft_av_fid_ops ? weft_owner(fid, struct weft_fid_av, fid.fid) : NULL;
}

int weft_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
		 void *context)
{
	struct weft_fid_av *av;

	if (!attr || !result || (unsigned)attr->type > FI_AV_TABLE || attr->rx_ctx_bits)
		return -FI_EINVAL;
	if (attr->name || attr->flags & FI_READ)
		return -FI_ENOSYS;
	if (attr->flags & ~(FI_EVENT | FI_SYMMETRIC | FI_AV_USER_ID))
		return -FI_EBADFLAGS;
	av = weft_os_zalloc(sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	weft_fid_init(&av->fid.fid, FI_CLASS_AV, context, &weft_av_fid_ops);
	av->fid.ops = (struct fi_ops_av *)&weft_av_ops;
	av->flags = attr->flags;
	av->domain = weft_fid_domain(domain);
	av->family = weft_domain_family(av->domain);
	weft_av_init(&av->table);
	if (attr->type == FI_AV_UNSPEC)
		attr->type = FI_AV_TABLE;
	av->domain->users++;
	*result = &av->fid;
	return 0;
}
