/* Prints the host in the name of an endpoint that listens on every IPv4 address. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

int main(void)
{
	struct sockaddr_in name;
	size_t size = sizeof(name);
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fi_info *info;
	struct fid_ep *ep;

	if (fi_getinfo(FI_VERSION(1, 17), "0.0.0.0", "0", FI_SOURCE, NULL, &info) ||
	    fi_fabric(info->fabric_attr, &fabric, NULL) || fi_domain(fabric, info, &domain, NULL) ||
	    fi_endpoint(domain, info, &ep, NULL) || fi_getname(&ep->fid, &name, &size))
		errx(1, "cannot open an endpoint");
	puts(inet_ntoa(name.sin_addr));
	fi_freeinfo(info);
	return fi_close(&ep->fid) || fi_close(&domain->fid) || fi_close(&fabric->fid);
}
