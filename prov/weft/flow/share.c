#include "flow/share.h"

#include "util/macros.h"
#include "util/os.h"

/* A rate is an average over about this much busy time. */
#define WEFT_RATE_WINDOW (200 * WEFT_MS)
#define WEFT_RATE_SETTLED (60 * WEFT_MS)
/* A rate is forgotten after this time, and this many times what one smallest share would take. */
#define WEFT_RATE_LIFE (2 * WEFT_SECOND)
#define WEFT_RATE_LIFE_SHARES 200
/* A far slower link gets this much less than its share, so that an error does not make it late. */
#define WEFT_SHARE_MARGIN 0.2

double weft_rate_get(const struct weft_rate *rate, uint64_t now)
{
	double age = (double)(now - rate->noted_at), speed;

	/* The time of a very short read is all latency. */
	if (rate->bytes < WEFT_SHARE_MIN / 2.0)
		return 0;
	speed = rate->bytes / rate->time;
	return age > WEFT_RATE_LIFE && age * speed > WEFT_RATE_LIFE_SHARES * WEFT_SHARE_MIN ? 0
											    : speed;
}

double weft_rate_settled(const struct weft_rate *rate)
{
	return rate->time >= WEFT_RATE_SETTLED && rate->bytes > 3 * WEFT_SHARE_MIN
		       ? rate->bytes / rate->time
		       : 0;
}

void weft_rate_note(struct weft_rate *rate, size_t size, uint64_t posted_at, uint64_t now)
{
	double kept = rate->time > WEFT_RATE_WINDOW ? WEFT_RATE_WINDOW / rate->time : 1;

	if (posted_at > rate->noted_at + WEFT_RATE_LIFE && weft_rate_get(rate, posted_at) == 0)
		kept = 0;
	rate->bytes = rate->bytes * kept + (double)size;
	rate->time = rate->time * kept + (double)(now - weft_max(posted_at, rate->noted_at) + 1);
	rate->noted_at = now;
}

/* The links whose rates are known, together. */
struct weft_share_total {
	double rate, best, in_flight;
};

static struct weft_share_total weft_share_add(const struct weft_share_link *links, size_t count)
{
	struct weft_share_total total = { 0 };

	for (size_t i = 0; i < count; i++) {
		total.rate += links[i].rate;
		total.best = weft_max(total.best, links[i].rate);
		total.in_flight += links[i].rate > 0 ? (double)links[i].in_flight : 0;
	}
	return total;
}

/* The rate that a link is counted on for. */
static double weft_share_trust(const struct weft_share_link *link,
			       const struct weft_share_total *total)
{
	return link->rate * (1 - WEFT_SHARE_MARGIN * (1 - link->rate / total->best));
}

/* The bytes that a link should still take, if all are to finish together. */
static double weft_share_due(const struct weft_share_link *link,
			     const struct weft_share_total *total, size_t rest)
{
	return (total->in_flight + (double)rest) * weft_share_trust(link, total) / total->rate -
	       (double)link->in_flight;
}

/* When a link of known rate would have carried size more bytes. */
static double weft_share_finish(const struct weft_share_link *link,
				const struct weft_share_total *total, size_t size)
{
	return (double)(link->in_flight + size) / weft_share_trust(link, total);
}

struct weft_share weft_share_next(const struct weft_share_link *links, size_t count, size_t rest)
{
	const struct weft_share_total total = weft_share_add(links, count);
	const struct weft_share_link *soonest = NULL, *neediest = NULL;
	bool any_due = false;

	for (const struct weft_share_link *link = links; link < links + count; link++) {
		if (link->rate == 0) {
			if (link->chunk && !link->in_flight &&
			    (link == links || rest >= 8 * WEFT_SHARE_MIN))
				return (struct weft_share){ (size_t)(link - links),
							    weft_min(rest, WEFT_SHARE_MIN) };
			continue;
		}
		if (!soonest || weft_share_finish(link, &total, rest) <
					weft_share_finish(soonest, &total, rest))
			soonest = link;
		if (weft_share_due(link, &total, rest) < WEFT_SHARE_MIN)
			continue;
		any_due = true;
		if (link->chunk && (!neediest || weft_share_finish(link, &total, 0) <
							 weft_share_finish(neediest, &total, 0)))
			neediest = link;
	}
	if (neediest) {
		size_t due = (size_t)weft_share_due(neediest, &total, rest);

		return (struct weft_share){ (size_t)(neediest - links),
					    weft_min(weft_min(due, rest), neediest->chunk) };
	}
	if (any_due || !soonest)
		return (struct weft_share){ 0 };
	/* The rest is too short to share. */
	return (struct weft_share){ (size_t)(soonest - links), weft_min(rest, soonest->chunk) };
}

bool weft_share_pays(const struct weft_share_link *links, size_t count, size_t size, uint64_t cost)
{
	const struct weft_share_total total = weft_share_add(links, count);
	double useful = 0;

	for (size_t i = 0; i < count; i++) {
		if (links[i].rate == 0)
			return true;
		if (!i || (double)size * links[i].rate / total.rate >= WEFT_SHARE_MIN)
			useful += links[i].rate;
	}
	return (double)size / links[0].rate - (double)size / useful > (double)cost;
}
