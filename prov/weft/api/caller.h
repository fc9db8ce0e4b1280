/*
 * Who is calling: some MPI libraries choose providers, or read error entries, in ways that need an
 * answer of their own. A program that merely links one is not taken for it. Call this without a
 * lock.
 */
#ifndef WEFT_CALLER_H
#define WEFT_CALLER_H

enum weft_caller {
	WEFT_CALLER_UNKNOWN,
	WEFT_CALLER_PROGRAM,
	WEFT_CALLER_MPI,          /* MPICH and its relatives, or Open MPI's ofi MTL */
	WEFT_CALLER_OPEN_MPI_BTL, /* Open MPI's ofi BTL */
};

/* Goes by the file name of the code that made the present libfabric call. Never UNKNOWN. */
enum weft_caller weft_caller_find(void);

#endif
