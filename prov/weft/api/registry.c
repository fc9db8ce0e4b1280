#include "api/registry.h"

#include <string.h>
#include <strings.h>

#include "api/attr.h"

static struct weft_lock weft_registry_lock;
static struct weft_list weft_open_fabrics = { &weft_open_fabrics, &weft_open_fabrics };
static struct weft_list weft_open_domains = { &weft_open_domains, &weft_open_domains };

static void weft_registry_add(struct weft_list *list, struct weft_list *registered)
{
	weft_lock(&weft_registry_lock);
	weft_list_append(list, registered);
	weft_unlock(&weft_registry_lock);
}

void weft_registry_add_fabric(struct weft_fid_fabric *fabric)
{
	weft_registry_add(&weft_open_fabrics, &fabric->registered);
}

void weft_registry_add_domain(struct weft_fid_domain *domain)
{
	weft_registry_add(&weft_open_domains, &domain->registered);
}

void weft_registry_remove(struct weft_list *registered)
{
	weft_lock(&weft_registry_lock);
	weft_list_remove(registered);
	weft_unlock(&weft_registry_lock);
}

static struct weft_list *weft_registry_find(struct weft_list *list,
					    bool (*fits)(struct weft_list *, const void *),
					    const void *key)
{
	struct weft_list *node;

	weft_lock(&weft_registry_lock);
	for (node = list->next; node != list && !fits(node, key);)
		node = node->next;
	weft_unlock(&weft_registry_lock);
	return node == list ? NULL : node;
}

static struct weft_fid_fabric *weft_fabric_at(struct weft_list *node)
{
	return node ? weft_owner(node, struct weft_fid_fabric, registered) : NULL;
}

static struct weft_fid_domain *weft_domain_at(struct weft_list *node)
{
	return node ? weft_owner(node, struct weft_fid_domain, registered) : NULL;
}

static bool weft_fabric_is(struct weft_list *node, const void *fid)
{
	return &weft_fabric_at(node)->fid == fid;
}

static bool weft_domain_is(struct weft_list *node, const void *fid)
{
	return &weft_domain_at(node)->fid == fid;
}

const struct weft_fid_fabric *weft_registry_fabric(const struct fid_fabric *fid)
{
	return weft_fabric_at(weft_registry_find(&weft_open_fabrics, weft_fabric_is, fid));
}

const struct weft_fid_domain *weft_registry_domain(const struct fid_domain *fid)
{
	return weft_domain_at(weft_registry_find(&weft_open_domains, weft_domain_is, fid));
}

/* The offer names only its core so far, as "tcp"; the fabric was opened as "tcp;ofi_weft". */
static bool weft_fabric_fits(struct weft_list *node, const void *offer)
{
	const struct fi_fabric_attr *opened = &weft_fabric_at(node)->attr;
	const struct fi_fabric_attr *attr = ((const struct fi_info *)offer)->fabric_attr;
	size_t core = strlen(attr->prov_name);

	if (attr->fabric)
		return weft_fabric_is(node, attr->fabric);
	return !strcmp(opened->name, attr->name) && strcspn(opened->prov_name, ";") == core &&
	       !strncasecmp(opened->prov_name, attr->prov_name, core);
}

static bool weft_domain_fits(struct weft_list *node, const void *offer)
{
	struct weft_fid_domain *domain = weft_domain_at(node);
	const struct fi_info *info = offer, *opened = domain->info;

	return weft_fabric_fits(&domain->fabric->registered, offer) &&
	       !strcmp(opened->domain_attr->name, info->domain_attr->name) &&
	       !((opened->domain_attr->mr_mode ^ info->domain_attr->mr_mode) & WEFT_MR_RULES) &&
	       opened->addr_format == info->addr_format;
}

void weft_registry_refer(struct fi_info *offer)
{
	struct weft_list *domain = weft_registry_find(&weft_open_domains, weft_domain_fits, offer);
	struct weft_list *fabric = weft_registry_find(&weft_open_fabrics, weft_fabric_fits, offer);

	if (domain && !offer->domain_attr->domain)
		offer->domain_attr->domain = &weft_domain_at(domain)->fid;
	if (fabric)
		offer->fabric_attr->fabric = &weft_fabric_at(fabric)->fid;
}
