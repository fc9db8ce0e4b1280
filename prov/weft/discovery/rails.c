#include "discovery/rails.h"

int weft_rails_choose(struct weft_rail_list *list, const struct fi_info *home)
{
	list->count = 0;
	return 0;
}

void weft_rails_free(struct weft_rail_list *list)
{
	while (list->count)
		fi_freeinfo(list->rails[--list->count].info);
}
