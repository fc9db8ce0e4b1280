/* Cases in which a verified job between two guests loses a rail. They need "lab --wires 2". */
#ifndef LAB_RAIL_LOSS_H
#define LAB_RAIL_LOSS_H

void a_second_device_takes_over_from_a_dark_wire(void);
/* Needs --short-retry. */
void a_second_device_takes_over_after_retries_are_exhausted(void);
void standby_tcp_takes_over_from_verbs(void);
void the_device_is_removed(void);
void the_card_is_removed(void);

#endif
