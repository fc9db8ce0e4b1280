/* The display on a terminal, which refreshes until the user quits. */
#ifndef TOP_SCREEN_H
#define TOP_SCREEN_H

#include "rounds.h"

/* delay is in seconds. Returns false at once if the terminal cannot be used. */
bool screen_run(struct rounds *rounds, double delay);

#endif
