#include "progress/shortage.h"

#include "progress/exit.h"
#include "worker/worker.h"

static void weft_shortage_visit(struct weft_domain *other, void *argument)
{
	struct weft_domain *domain = argument;

	if (other != domain && weft_budget_give_way(&other->budget, &domain->budget, weft_os_now()))
		weft_workers_wake(other, NULL);
}

void weft_shortage_spread(struct weft_domain *domain)
{
	domain->budget.is_short = false;
	weft_exit_visit_domains(weft_shortage_visit, domain);
}
