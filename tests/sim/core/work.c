/* Lists of posted work. */
#include <stdlib.h>

#include "core/objects.h"

void sim_works_init(struct sim_works *works, size_t limit)
{
	TAILQ_INIT(&works->list);
	works->limit = limit;
}

void sim_works_add(struct sim_works *works, struct sim_work *work)
{
	TAILQ_INSERT_TAIL(&works->list, work, entry);
	works->count++;
}

struct sim_work *sim_works_take(struct sim_works *works, struct sim_work *work)
{
	work = work ? work : TAILQ_FIRST(&works->list);
	if (work) {
		TAILQ_REMOVE(&works->list, work, entry);
		works->count--;
	}
	return work;
}

void sim_works_drop(struct sim_works *works)
{
	while (works->count)
		free(sim_works_take(works, NULL));
}
