/*
 * Finds out whether an MPI library made the present libfabric call. Some choose providers, or read
 * error entries, in ways that need special treatment. A program that links an MPI library but calls
 * libfabric itself counts as a program. Call this without a lock.
 */
#ifndef WEFT_CALLER_H
#define WEFT_CALLER_H

enum weft_caller {
	WEFT_CALLER_UNKNOWN,      /* not yet looked up */
	WEFT_CALLER_PROGRAM,      /* anything but a known MPI library */
	WEFT_CALLER_MPI,          /* MPICH and its relatives, or Open MPI's ofi MTL */
	WEFT_CALLER_OPEN_MPI_BTL, /* Open MPI's ofi BTL */
};

/* Decides by the file name of the calling code. Never returns WEFT_CALLER_UNKNOWN. */
enum weft_caller weft_caller_find(void);

#endif
