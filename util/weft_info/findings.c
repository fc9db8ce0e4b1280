#include "findings.h"

#include "report.h"
#include "text.h"

struct finding {
	struct finding *next;
	enum severity severity;
	const char *cause, *problem, *remedy;
};

static struct finding *findings;

void findings_add(enum severity severity, const char *cause, const char *problem,
		  const char *remedy)
{
	struct finding *finding = lasting_memory(sizeof(*finding)), **place = &findings;

	while (*place && (*place)->severity <= severity)
		place = &(*place)->next;
	*finding = (struct finding){ *place, severity, cause, problem, remedy };
	*place = finding;
}

bool findings_have_error(void)
{
	return findings && findings->severity == SEVERITY_ERROR;
}

void findings_report(void)
{
	static const char *const severities[] = { "error", "warning", "note" };

	report_section("findings", "Findings", REPORT_PARAGRAPHS);
	for (const struct finding *finding = findings; finding; finding = finding->next) {
		report_text("severity", severities[finding->severity]);
		report_text("cause", finding->cause);
		report_text("problem", finding->problem);
		report_text("remedy", finding->remedy);
	}
}
