/* The host's interfaces are its rails. The machine that runs the test has no say in them. */
#include "discovery/interface.h"

#include <string.h>

#include "core/infiniband.h"
#include "discovery/inventory.h"
#include "world/process.h"

__typeof__(weft_interfaces_of) __wrap_weft_interfaces_of;
__typeof__(weft_interfaces_sort) __wrap_weft_interfaces_sort;
__typeof__(weft_inventory_take) __wrap_weft_inventory_take;

/* All are physical, and of unknown speed. */
struct weft_interface *__wrap_weft_interfaces_of(const struct fi_info *offers)
{
	return allocate(WEFT_RAILS_MAX * sizeof(struct weft_interface));
}

/* The core lists the first rail first. */
int __wrap_weft_interfaces_sort(struct fi_info **offers)
{
	return 0;
}

int __wrap_weft_inventory_take(struct weft_inventory *inventory, bool with_gids)
{
	*inventory = (struct weft_inventory){
		.nics = allocate(sim_current->host->rail_count * sizeof(struct weft_nic)),
	};
	SIM_EACH_RAIL (rail, sim_current->host) {
		struct weft_nic *nic = &inventory->nics[inventory->count];
		union address address = address_make(rail->address, 0);

		if (sim_rail_has(rail, SIM_RAIL_REMOVED))
			continue;
		memcpy(nic->interface, rail->name, sizeof(rail->name));
		if (rail->transport == SIM_VERBS) {
			memcpy(nic->device, rail->name, sizeof(rail->name));
			nic->port = 1;
		}
		if (with_gids && sim_rail_is_infiniband(rail))
			address = sim_gid_make(&address, 0);
		else if (!sim_rail_has_ip(rail))
			address.any.sa_family = AF_UNSPEC;
		memcpy(&nic->address, &address, sizeof(nic->address));
		nic->has_carrier = !sim_rail_has(rail, SIM_RAIL_DOWN);
		nic->can_bind = nic->offered = address.any.sa_family;
		inventory->count++;
	}
	return 0;
}
