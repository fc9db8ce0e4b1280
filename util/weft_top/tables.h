/* Lays a document out for people. A wider page gets more columns. */
#ifndef TOP_TABLES_H
#define TOP_TABLES_H

#include "page.h"

/* One row for each process. */
void tables_of_processes(struct page *page, const json_t *document);
/* Each endpoint of each process, with its peers. */
void tables_of_peers(struct page *page, const json_t *document);
/* What suspects_find has found. */
void tables_of_suspects(struct page *page, const json_t *verdict);

#endif
