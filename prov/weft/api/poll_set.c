/* fid_poll: poll sets. A set's lock is taken before the locks of its members. */
#include "api/fid_domain.h"
#include "api/sets.h"
#include "api/waitable.h"
#include "util/array.h"

struct weft_fid_poll {
	struct fid_poll fid;
	struct weft_fid_domain *domain;
	pthread_mutex_t lock; /* covers members, count and capacity */
	struct fid **members; /* the queues and counters that have been added */
	size_t count, capacity;
};

static int weft_poll_set_poll(struct fid_poll *fid, void **contexts, int room)
{
	struct weft_fid_poll *set = weft_owner(fid, struct weft_fid_poll, fid);
	int found = 0;

	if (room < 0 || (room && !contexts))
		return -FI_EINVAL;
	pthread_testcancel();
	pthread_mutex_lock(&set->lock);
	for (size_t i = 0; i < set->count && found < room; i++) {
		struct weft_waitable *member = weft_waitable_of(set->members[i]);

		if (member->ops->poll(member))
			contexts[found++] = set->members[i]->context;
	}
	pthread_mutex_unlock(&set->lock);
	return found;
}

static size_t weft_poll_set_find(const struct weft_fid_poll *set, const struct fid *member)
{
	size_t i = 0;

	while (i < set->count && set->members[i] != member)
		i++;
	return i;
}

static int weft_poll_set_insert(struct weft_fid_poll *set, struct fid *member)
{
	if (weft_poll_set_find(set, member) < set->count)
		return 0;
	if (set->count == set->capacity) {
		struct fid **members =
			weft_array_grow(set->members, &set->capacity, 0, sizeof(void *));

		if (!members)
			return -FI_ENOMEM;
		set->members = members;
	}
	set->members[set->count++] = member;
	weft_waitable_of(member)->users++;
	return 0;
}

static int weft_poll_set_add(struct fid_poll *fid, struct fid *member, uint64_t flags)
{
	struct weft_fid_poll *set = weft_owner(fid, struct weft_fid_poll, fid);
	int ret;

	if (!weft_waitable_of(member) || !weft_waitable_of(member)->ops->poll)
		return -FI_EINVAL;
	pthread_mutex_lock(&set->lock);
	ret = weft_poll_set_insert(set, member);
	pthread_mutex_unlock(&set->lock);
	return ret;
}

static int weft_poll_set_remove(struct fid_poll *fid, struct fid *member, uint64_t flags)
{
	struct weft_fid_poll *set = weft_owner(fid, struct weft_fid_poll, fid);
	int ret = -FI_EINVAL;
	size_t i;

	pthread_mutex_lock(&set->lock);
	i = weft_poll_set_find(set, member);
	if (i < set->count) {
		set->members[i] = set->members[--set->count];
		weft_waitable_of(member)->users--;
		ret = 0;
	}
	pthread_mutex_unlock(&set->lock);
	return ret;
}

static int weft_poll_set_close(struct fid *fid)
{
	struct weft_fid_poll *set = weft_owner(fid, struct weft_fid_poll, fid.fid);

	if (set->count)
		return -FI_EBUSY;
	pthread_mutex_destroy(&set->lock);
	set->domain->users--;
	weft_os_free(set->members);
	weft_os_free(set);
	return 0;
}

static struct fi_ops weft_poll_set_fid_ops =
	WEFT_FID_OPS(weft_poll_set_close, WEFT_REFUSED, WEFT_REFUSED, WEFT_REFUSED);

static struct fi_ops_poll weft_poll_set_ops = {
	.size = sizeof(struct fi_ops_poll),
	.poll = weft_poll_set_poll,
	.poll_add = weft_poll_set_add,
	.poll_del = weft_poll_set_remove,
};

int weft_poll_set_open(struct fid_domain *domain, struct fi_poll_attr *attr,
		       struct fid_poll **result)
{
	struct weft_fid_poll *set;

	if (!result || (attr && attr->flags))
		return -FI_EINVAL;
	set = weft_os_zalloc(sizeof(*set));
	if (!set)
		return -FI_ENOMEM;
	weft_fid_init(&set->fid.fid, FI_CLASS_POLL, NULL, &weft_poll_set_fid_ops);
	set->fid.ops = &weft_poll_set_ops;
	pthread_mutex_init(&set->lock, NULL);
	set->domain = weft_fid_domain(domain);
	set->domain->users++;
	*result = &set->fid;
	return 0;
}
