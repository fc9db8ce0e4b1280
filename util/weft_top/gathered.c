#include "gathered.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/macros.h"
#include "words.h"

#define COMPLAINTS_MAX 10
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The document that the lines of one label are in the middle of. */
struct stream {
	char *text;
	size_t size, capacity;
	size_t first_line;
	size_t depth; /* of braces; 0 between documents */
	bool in_string, is_escaped;
};

struct reader {
	const char *name;
	struct job *job;
	FILE *complaints;
	json_t *labels; /* the index of each label's stream */
	struct stream *streams;
	size_t line, documents;
	size_t errors, skipped; /* documents that cannot be read, and lines that are in none */
};

static void complain(const struct reader *reader, size_t line, struct words words)
{
	fprintf(reader->complaints, "weft_top: %s:%zu: %s\n", say_printable(reader->name).text,
		line, say_printable(words.text).text);
}

static void reject(struct reader *reader, struct stream *stream, const char *why)
{
	if (reader->errors++ < COMPLAINTS_MAX)
		complain(reader, stream->first_line, say("the document that begins here %s", why));
}

static void forget(struct stream *stream)
{
	free(stream->text);
	*stream = (struct stream){ 0 };
}

static void reject_unfinished(struct reader *reader, struct stream *stream)
{
	if (stream->depth)
		reject(reader, stream,
		       "is cut short, or mixed with another; give srun the option --label");
	forget(stream);
}

static void take_document(struct reader *reader, struct stream *stream)
{
	json_error_t error;
	json_t *document = json_loadb(stream->text, stream->size, JSON_REJECT_DUPLICATES, &error);

	if (!document) {
		reject(reader, stream,
		       say("is not JSON: %s, in its line %d", error.text, error.line).text);
	} else if (!has(document, "weft_top") ||
		   !json_is_array(json_object_get(document, "processes"))) {
		reject(reader, stream, "is not from weft_top --json");
	} else if (number_of(document, "weft_top") != DOCUMENT_FORMAT) {
		reject(reader, stream, "is from another version of weft_top");
	} else {
		make_printable(document);
		job_add(reader->job, document);
		reader->documents++;
	}
	json_decref(document);
	forget(stream);
}

/* Follows the braces, to find where the document ends. Returns how much of text belongs to it. */
static size_t scan(struct stream *stream, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (stream->is_escaped)
			stream->is_escaped = false;
		else if (stream->in_string && text[i] == '\\')
			stream->is_escaped = true;
		else if (text[i] == '"')
			stream->in_string = !stream->in_string;
		else if (!stream->in_string && text[i] == '{')
			stream->depth++;
		else if (!stream->in_string && text[i] == '}' && !--stream->depth)
			return i + 1;
	}
	stream->in_string = stream->is_escaped = false;
	return size;
}

static void append(struct stream *stream, const char *text, size_t size)
{
	while (stream->size + size > stream->capacity) {
		stream->text = make_room(stream->text, stream->capacity, 1);
		stream->capacity = stream->capacity ? 2 * stream->capacity : 1;
	}
	memcpy(stream->text + stream->size, text, size);
	stream->size += size;
}

/* Takes the label off the line. No line of JSON has a colon before its first quote or brace. */
static struct stream *stream_of(struct reader *reader, const char **line)
{
	const char *label = *line + strspn(*line, " \t");
	size_t length = strcspn(label, "\"{} \t\r\n"), count = json_object_size(reader->labels);
	const char *colon = memrchr(label, ':', length);
	struct words key = say("%.*s", colon ? (int)weft_min(colon - label, 255) : 0, label);
	const json_t *index = json_object_get(reader->labels, key.text);

	if (colon)
		*line = colon + 1 + (colon[1] == ' ');
	if (index)
		return &reader->streams[json_integer_value(index)];
	json_object_set_new_nocheck(reader->labels, key.text, json_integer((json_int_t)count));
	reader->streams = make_room(reader->streams, count, sizeof(*reader->streams));
	reader->streams[count] = (struct stream){ 0 };
	return &reader->streams[count];
}

/* Documents may be elements of a list. No line within one begins with a letter, as messages do. */
static bool belongs_to_document(const struct stream *stream, const char *text)
{
	if (stream->depth)
		return *text && strchr(" \t\"}]", *text);
	return text[strspn(text, " \t[,")] == '{';
}

static void take_line(struct reader *reader, const char *line, const char *end)
{
	const char *text = line;
	struct stream *stream = stream_of(reader, &text);

	/* Within a document, only its first brace is not indented. */
	if (*text == '{')
		reject_unfinished(reader, stream);
	while (belongs_to_document(stream, text)) {
		size_t size;

		if (!stream->depth) {
			text = strchr(text, '{');
			stream->first_line = reader->line;
		}
		size = scan(stream, text, (size_t)(end - text));
		append(stream, text, size);
		if (stream->depth)
			return;
		take_document(reader, stream);
		text += size;
	}
	if (text + strspn(text, " \t\r\n[],") < end && reader->skipped++ < COMPLAINTS_MAX)
		complain(reader, reader->line,
			 say("skipped: %.*s", (int)strcspn(line, "\r\n"), line));
}

bool gathered_read(FILE *file, const char *name, struct job *job, FILE *complaints)
{
	struct reader reader = { name, job, complaints, .labels = json_object() };
	char *line = NULL;
	size_t capacity;
	ssize_t length;

	while ((length = getline(&line, &capacity, file)) > 0) {
		bool is_marked = !strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK));

		reader.line++;
		take_line(&reader, line + (is_marked ? strlen(BYTE_ORDER_MARK) : 0), line + length);
	}
	if (!feof(file)) {
		complain(&reader, reader.line + 1, say("%s", strerror(errno)));
		reader.errors++;
	}
	for (size_t i = 0; reader.streams && i < json_object_size(reader.labels); i++)
		reject_unfinished(&reader, &reader.streams[i]);
	if (reader.errors > COMPLAINTS_MAX || reader.skipped > COMPLAINTS_MAX)
		complain(&reader, reader.line,
			 say("in all, %zu documents could not be read and %zu lines were skipped",
			     reader.errors, reader.skipped));
	if (!reader.documents && !reader.errors)
		complain(&reader, reader.line, say("the file has no document of weft_top --json"));
	free(line);
	free(reader.streams);
	json_decref(reader.labels);
	return reader.documents && !reader.errors;
}
