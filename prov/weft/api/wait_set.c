/* fi_trywait and fid_wait. A set's lock is taken before its members' locks. */
#include "api/fid_fabric.h"
#include "api/sets.h"
#include "api/waitable.h"

struct weft_fid_wait {
	struct fid_wait fid;
	struct weft_waitable waitable;
	struct weft_fid_fabric *fabric;
};

WEFT_WAITABLE_FOLLOWS(struct weft_fid_wait);

int weft_trywait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	if (count < 0 || (count && !fids))
		return -FI_EINVAL;
	for (int i = 0; i < count; i++) {
		struct weft_waitable *waitable = weft_waitable_of(fids[i]);

		if (!waitable || waitable->kind == FI_WAIT_NONE)
			return -FI_EINVAL;
		weft_wait_reset(waitable->wait);
	}
	for (int i = 0; i < count; i++) {
		struct weft_waitable *waitable = weft_waitable_of(fids[i]);

		if (waitable->ops->has_news(waitable))
			return -FI_EAGAIN;
	}
	for (int i = 0; i < count; i++) {
		if (!weft_waitable_prepare_sleep(weft_waitable_of(fids[i])))
			return -FI_EAGAIN;
	}
	return 0;
}

static bool weft_wait_set_has_news(struct weft_waitable *set)
{
	bool news = false;

	pthread_mutex_lock(&set->members_lock);
	weft_list_each (node, &set->members) {
		struct weft_waitable *member = weft_owner(node, struct weft_waitable, in_set);

		news |= member->ops->has_news(member);
	}
	pthread_mutex_unlock(&set->members_lock);
	return news;
}

static void weft_wait_set_hand_over(struct weft_waitable *set)
{
	pthread_mutex_lock(&set->members_lock);
	weft_list_each (node, &set->members) {
		struct weft_waitable *member = weft_owner(node, struct weft_waitable, in_set);

		if (member->ops->hand_over)
			member->ops->hand_over(member);
	}
	pthread_mutex_unlock(&set->members_lock);
}

static ssize_t weft_wait_set_attempt(void *set)
{
	return weft_wait_set_has_news(set) ? 0 : -FI_EAGAIN;
}

static int weft_wait_set_wait(struct fid_wait *fid, int timeout)
{
	struct weft_waitable *set = weft_waitable_of(&fid->fid);

	return (int)weft_waitable_block(set, timeout, weft_wait_set_attempt, set);
}

static int weft_wait_set_close(struct fid *fid)
{
	struct weft_fid_wait *set = weft_owner(fid, struct weft_fid_wait, fid.fid);
	int ret = weft_waitable_fini(&set->waitable);

	if (ret)
		return ret;
	pthread_mutex_destroy(&set->waitable.members_lock);
	set->fabric->users--;
	weft_os_free(set);
	return 0;
}

static struct fi_ops weft_wait_set_fid_ops =
	WEFT_FID_OPS(weft_wait_set_close, WEFT_REFUSED, weft_waitable_control, WEFT_REFUSED);
static struct fi_ops_wait weft_wait_set_ops = { sizeof(struct fi_ops_wait), weft_wait_set_wait };
static const struct weft_waitable_ops weft_wait_set_waitable = {
	.has_news = weft_wait_set_has_news,
	.hand_over = weft_wait_set_hand_over,
};

int weft_wait_set_open(struct fid_fabric *fabric, struct fi_wait_attr *attr,
		       struct fid_wait **result)
{
	struct weft_fid_wait *set;
	int ret;

	if (!attr || !result || attr->flags || attr->wait_obj == FI_WAIT_NONE ||
	    attr->wait_obj == FI_WAIT_SET)
		return -FI_EINVAL;
	set = weft_os_zalloc(sizeof(*set));
	if (!set)
		return -FI_ENOMEM;
	weft_fid_init(&set->fid.fid, FI_CLASS_WAIT, NULL, &weft_wait_set_fid_ops);
	set->fid.ops = &weft_wait_set_ops;
	set->waitable.ops = &weft_wait_set_waitable;
	ret = weft_waitable_init(&set->waitable, attr->wait_obj, NULL);
	if (ret) {
		weft_os_free(set);
		return ret;
	}
	pthread_mutex_init(&set->waitable.members_lock, NULL);
	weft_list_init(&set->waitable.members);
	set->fabric = weft_owner(fabric, struct weft_fid_fabric, fid);
	set->fabric->users++;
	*result = &set->fid;
	return 0;
}
