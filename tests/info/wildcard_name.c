/* Prints the host in the name of an endpoint that listens on every IPv4 address. */
#include <arpa/inet.h>
#include <stdio.h>

#include "support/fixture.h"

int main(void)
{
	union address name = address_make(INADDR_ANY, 0);
	struct fixture fixture = { 0 };
	size_t size = sizeof(name);

	must(fixture_discover(&fixture, TEST_API, NULL, &name));
	must(fixture_open_domain(&fixture));
	must(fixture_open_endpoint(&fixture));
	must(fi_getname(&fixture.ep->fid, &name, &size));
	puts(inet_ntoa(name.v4.sin_addr));
	fixture_close(&fixture);
	return 0;
}
