#include "prometheus.h"

#include "trouble.h"
#include "words.h"

#define LABEL_MAX 64

/* The text is printable already, so only these two need a backslash. */
static struct words say_label(const char *name, const char *text)
{
	char escaped[2 * LABEL_MAX + 1], *end = escaped;

	for (size_t i = 0; text[i] && i < LABEL_MAX; i++) {
		if (text[i] == '"' || text[i] == '\\')
			*end++ = '\\';
		*end++ = text[i];
	}
	*end = '\0';
	return say(",%s=\"%s\"", name, escaped);
}

/* The format wants a metric's samples together, so they are gathered by name, and then by labels.
 */
static json_t *samples_of(json_t *metrics, const char *name, const char *type, const char *help)
{
	json_t *metric = object_at(metrics, name);

	set_text(metric, "type", "%s", type);
	set_text(metric, "help", "%s", help);
	return object_at(metric, "samples");
}

static void add(json_t *samples, const char *labels, double value)
{
	json_object_set_new(samples, labels, json_real(number_of(samples, labels) + value));
}

static void add_counters(json_t *metrics, const char *prefix, const json_t *owner,
			 const char *labels)
{
	for (int is_gauge = 0; is_gauge <= 1; is_gauge++) {
		json_t *group = json_object_get(owner, is_gauge ? "gauges" : "counters"), *value;
		const char *name;

		json_object_foreach (group, name, value)
			add(samples_of(metrics,
				       say("%s_%s%s", prefix, name, is_gauge ? "" : "_total").text,
				       is_gauge ? "gauge" : "counter",
				       say("The counter %s of fi_weft(7).", name).text),
			    labels, number_of(group, name));
	}
}

static void add_endpoint(json_t *metrics, const json_t *endpoint, const char *labels)
{
	json_t *troubled = samples_of(metrics, "weft_peers_in_trouble", "gauge",
				      "Peers with each kind of trouble; see weft_top(1).");

	for (enum trouble trouble = TROUBLE_UNREACHABLE; trouble <= TROUBLE_AWAITED; trouble++)
		add(troubled,
		    say("%s%s", labels, say_label("trouble", trouble_name(trouble)).text).text,
		    number_of(json_object_get(endpoint, "troubles"), trouble_name(trouble)));
	add_counters(metrics, "weft", endpoint, labels);
	each_element (rail, endpoint, "rails")
		add_counters(
			metrics, "weft_rail", rail,
			say("%s%s", labels, say_label("rail", text_of(rail, "rail")).text).text);
}

/* Prometheus keeps the label "job" for itself. */
static void add_process(json_t *metrics, const json_t *process)
{
	struct words labels = say("pid=\"%.0f\"", number_of(process, "pid"));

	add(samples_of(metrics, "weft_process_info", "gauge", "Who the process is."),
	    say("%s%s%s%s", labels.text, say_label("command", text_of(process, "command")).text,
		has(process, "rank") ? say(",rank=\"%.0f\"", number_of(process, "rank")).text : "",
		has(process, "job") ? say_label("job_id", text_of(process, "job")).text : "")
		    .text,
	    1);
	add(samples_of(metrics, "weft_process_up", "gauge",
		       "1 if the process has answered in full, and 0 if it is stopped or stuck."),
	    labels.text, is(process, "state", "running") && !has(process, "lock_stuck"));
	each_element (endpoint, process, "endpoints")
		add_endpoint(metrics, endpoint, labels.text);
}

void prometheus_print(const json_t *document, FILE *file)
{
	json_t *metrics = json_object(), *metric, *value;
	const char *name, *labels;

	fprintf(file,
		"# HELP weft_processes Processes that use ofi_weft.\n"
		"# TYPE weft_processes gauge\nweft_processes %zu\n",
		length_of(document, "processes"));
	each_element (process, document, "processes")
		add_process(metrics, process);
	json_object_foreach (metrics, name, metric) {
		fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, text_of(metric, "help"), name,
			text_of(metric, "type"));
		json_object_foreach (json_object_get(metric, "samples"), labels, value)
			fprintf(file, "%s{%s} %.0f\n", name, labels, json_real_value(value));
	}
	json_decref(metrics);
}
