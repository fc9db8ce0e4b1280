/*
 * Finds weft_top's documents in what a parallel shell has gathered. There each line may begin with
 * a label such as "node7: " or " 3: ", the lines of different labels are mixed, and messages of the
 * shell's own lie between them.
 */
#ifndef TOP_GATHERED_H
#define TOP_GATHERED_H

#include "job.h"

/*
 * Adds the documents of a file to the job. Writes a line to complaints for each that it cannot
 * read, and for the first few other lines. Returns whether there were documents, and all could be
 * read.
 */
bool gathered_read(FILE *file, const char *name, struct job *job, FILE *complaints);

#endif
