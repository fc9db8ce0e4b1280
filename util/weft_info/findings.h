/* What is wrong, and what to do about it. The causes are listed in weft_info(1). */
#ifndef INFO_FINDINGS_H
#define INFO_FINDINGS_H

#include <stdbool.h>

enum severity {
	SEVERITY_ERROR, /* the provider cannot be used as things are */
	SEVERITY_WARNING,
	SEVERITY_NOTE,
};

void findings_add(enum severity severity, const char *cause, const char *problem,
		  const char *remedy);
bool findings_have_error(void);

/* The gravest come first. */
void findings_report(void);

#endif
