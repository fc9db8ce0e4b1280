#include "api/object.h"

#include "util/iov.h"

ssize_t weft_refuse(void)
{
	return -FI_ENOSYS;
}

int weft_copy_out(void *to, size_t *room, const void *from, size_t size)
{
	size_t given = to ? weft_min(*room, size) : 0;

	weft_copy(to, from, given);
	*room = size;
	return given < size ? -FI_ETOOSMALL : 0;
}
