#include "worker/budget.h"

#include "config/limits.h"
#include "util/macros.h"
#include "util/os.h"

#define WEFT_RESERVE_MAX 64
/* A dialer that was turned away tries again within this time. */
#define WEFT_REFUSAL_LIFE (300 * WEFT_MS)
/* A link that closed this recently shows that the system allows at least one. */
#define WEFT_LINKED_LATELY (2 * WEFT_SECOND)

/* The time since then, which another thread may have read later than we read now. */
static uint64_t weft_budget_age(uint64_t then, uint64_t now)
{
	return then ? now - weft_min(then, now) : UINT64_MAX;
}

static size_t weft_budget_most(const struct weft_budget *budget)
{
	size_t most = budget->most, overhead = budget->overhead;

	if (budget->by_descriptors)
		most = WEFT_SOCKET_BUDGET(most - weft_min(most, overhead));
	return weft_max(most, 2);
}

/* After a shortage the limit grows back: by 1 in the first second, by 2 in the next, and so on. */
static size_t weft_budget_limit(const struct weft_budget *budget, uint64_t now)
{
	uint64_t seconds = weft_budget_age(budget->shrunk_at, now) / WEFT_SECOND;
	size_t most = weft_budget_most(budget);

	if (seconds >= 32)
		return most;
	return weft_min(most, budget->shrunk_to + ((size_t)1 << seconds) - 1);
}

static size_t weft_budget_reserve(size_t limit)
{
	return limit < 2 ? 0 : weft_min(weft_max(limit / 8, 1), WEFT_RESERVE_MAX);
}

static bool weft_budget_was_refused(const struct weft_budget *budget, uint64_t now)
{
	return weft_budget_age(budget->refused_at, now) < WEFT_REFUSAL_LIFE;
}

bool weft_budget_is_wanted(const struct weft_budget *budget, uint64_t now)
{
	return budget->waiting || weft_budget_was_refused(budget, now);
}

/* A slot of this kind may be taken while fewer than so many are held. */
static size_t weft_budget_bound(const struct weft_budget *budget, enum weft_slot slot, uint64_t now)
{
	size_t limit = weft_budget_limit(budget, now);

	if (slot == WEFT_SLOT_SIDE && weft_budget_is_wanted(budget, now))
		return 0;
	if (slot == WEFT_SLOT_SIDE || (slot == WEFT_SLOT_DIAL && budget->dialed >= limit / 2))
		return limit - weft_budget_reserve(limit);
	return limit;
}

bool weft_budget_take(struct weft_budget *budget, enum weft_slot slot, uint64_t now)
{
	size_t used = budget->used;

	do {
		if (used >= weft_budget_bound(budget, slot, now)) {
			if (slot == WEFT_SLOT_ACCEPT || slot == WEFT_SLOT_PROBE)
				budget->refused_at = now;
			return false;
		}
	} while (!atomic_compare_exchange_weak(&budget->used, &used, used + 1));
	budget->dialed += slot == WEFT_SLOT_DIAL;
	return true;
}

void weft_budget_put(struct weft_budget *budget, enum weft_slot slot)
{
	budget->dialed -= slot == WEFT_SLOT_DIAL;
	budget->used -= slot != WEFT_SLOT_NONE;
}

bool weft_budget_is_exceeded(const struct weft_budget *budget, uint64_t now)
{
	size_t limit = weft_budget_limit(budget, now), reserve = weft_budget_reserve(limit);

	if (!reserve)
		reserve = weft_budget_was_refused(budget, now);
	return budget->used + budget->waiting + reserve > limit + budget->closing;
}

bool weft_budget_shrink(struct weft_budget *budget, size_t held, uint64_t now)
{
	if (!budget->established && weft_budget_age(budget->unlinked_at, now) >= WEFT_LINKED_LATELY)
		return false;
	budget->shrunk_to = weft_max(held, 1);
	budget->shrunk_at = now;
	budget->refused_at = now;
	return true;
}

bool weft_budget_give_way(struct weft_budget *budget, struct weft_budget *needy, uint64_t now)
{
	size_t held = budget->used;

	if (budget->established <= needy->established)
		return false;
	needy->unlinked_at = now;
	if (weft_budget_age(budget->shrunk_at, now) < WEFT_REFUSAL_LIFE)
		return false;
	return weft_budget_shrink(budget, held * 3 / 4, now);
}
