/*
 * A document as Prometheus's text format. Series are for processes and their rails, and never for
 * peers or endpoints, so their number does not grow with the job.
 */
#ifndef TOP_PROMETHEUS_H
#define TOP_PROMETHEUS_H

#include "document.h"

void prometheus_print(const json_t *document, FILE *file);

#endif
