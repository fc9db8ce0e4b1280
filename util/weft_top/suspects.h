/* Works out from the complaints of a job's processes what is holding the job up. */
#ifndef TOP_SUSPECTS_H
#define TOP_SUSPECTS_H

#include "job.h"

/* A new object, whose "suspects" come likeliest first. Its cost is linear in the job's size. */
json_t *suspects_find(struct job *job);

#endif
