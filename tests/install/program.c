/* A program as a user builds it, with pkg-config: it finds the provider by the header's number. */
#include <stdio.h>

#include <rdma/fi_ext_weft.h>

int main(void)
{
	struct fi_info *offers = NULL, *offer;
	int missing;

	fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, NULL, &offers);
	for (offer = offers; offer && offer->ep_attr->protocol != FI_PROTO_WEFT;)
		offer = offer->next;
	missing = !offer;
	puts(missing ? "no offer has FI_PROTO_WEFT" : offer->fabric_attr->prov_name);
	fi_freeinfo(offers);
	return missing;
}
