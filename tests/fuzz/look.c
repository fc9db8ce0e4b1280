/*
 * Both ends of a look. The live provider answers requests of any kind and order while its peers
 * and endpoints change, and each look that ends must be well formed. weft_top's code then reads
 * such a look, garbled, and merges it from a garbled file. All that it writes must be printable.
 */
#include <stdlib.h>
#include <string.h>

#include "api/fid_domain.h"
#include "gathered.h"
#include "input.h"
#include "items.h"
#include "look/look.h"
#include "oracle/script.h"
#include "progress/progress.h"
#include "prometheus.h"
#include "review.h"
#include "suspects.h"
#include "tables.h"
#include "world/node.h"

#define SITES 3
#define MOST_STEPS 40
#define LOOKERS (WEFT_LOOKS + 1)
#define LOOK_BYTES (1 << 20)

static struct input input;
static struct weft_looks looks;
static struct looker {
	uint32_t step;
	size_t size;
	uint8_t bytes[LOOK_BYTES];
} lookers[LOOKERS];

/* The first site's process has a second domain, with so many endpoints that a look takes steps. */
static struct fixture second;
static struct fid_ep *extras[32];

static struct weft_domain *domain_of(const struct fixture *node)
{
	return &weft_owner(node->domain, struct weft_fid_domain, fid)->shared;
}

/* Asks for the looker's next step. Returns whether that was the last. */
static bool ask(struct looker *looker, bool is_permitted)
{
	struct weft_look_header header = { WEFT_LOOK_VERSION, WEFT_LOOK_ASK, looker->step,
					   (uint64_t)(looker - lookers) };
	static uint8_t answer[WEFT_LOOK_ANSWER_MAX];
	uint8_t request[WEFT_LOOK_HEADER];
	size_t size;

	sim_current = oracle.sites[0].actor->process;
	weft_look_header_write(&header, request);
	size = weft_looks_answer(&looks, request, sizeof(request), is_permitted, answer);
	require(weft_look_header_read(&header, answer, size), "a request has no answer");
	size -= WEFT_LOOK_HEADER;
	require(is_permitted || (header.kind == WEFT_LOOK_REFUSED && !size),
		"a stranger is served");
	if (header.kind != WEFT_LOOK_MORE && header.kind != WEFT_LOOK_LAST) {
		looker->step = is_permitted ? 0 : looker->step;
		return false;
	}
	looker->size = looker->step ? looker->size : 0;
	require(looker->size + size <= LOOK_BYTES, "a look has no end");
	memcpy(looker->bytes + looker->size, answer + WEFT_LOOK_HEADER, size);
	looker->size += size;
	looker->step = header.kind == WEFT_LOOK_MORE ? looker->step + 1 : 0;
	if (!looker->step) {
		json_t *items = items_read(looker->bytes, looker->size);

		require(length_of(items, "endpoints"), "a look is malformed");
		json_decref(items);
	}
	return !looker->step;
}

/* The id is never a looker's, whose steps this would take. */
static void send_nonsense(uint8_t choice)
{
	static uint8_t answer[WEFT_LOOK_ANSWER_MAX];
	uint8_t request[WEFT_LOOK_HEADER] = { 'W', 'L', [WEFT_LOOK_HEADER - 1] = 1 };

	for (size_t i = choice & 1 ? 2 : 0; i < 6; i++)
		request[i] = input_byte(&input) % (choice & 2 ? 3 : 256);
	weft_looks_answer(&looks, request, choice & 4 ? sizeof(request) : choice % sizeof(request),
			  true, answer);
}

static void close_second(void)
{
	sim_current = oracle.sites[0].actor->process;
	for (size_t i = 0; i < weft_count(extras); i++)
		close_object(extras[i]);
	if (second.domain)
		weft_looks_remove(domain_of(&second));
	fixture_close(&second);
}

static void open_or_close_extras(uint8_t choice)
{
	if (!second.domain) {
		must(sim_node_open(&second, address_make(sim_current->host->rails->address, 0), 0,
				   0, FI_WAIT_NONE));
		weft_looks_add(&looks, domain_of(&second));
	}
	for (size_t i = choice % weft_count(extras); i < weft_count(extras); i++) {
		if (extras[i])
			close_object(extras[i]);
		else
			must(sim_node_endpoint(&second, &extras[i]) ?: fi_enable(extras[i]));
	}
}

static void take_step(void)
{
	uint8_t kind = input_byte(&input) % 13, choice = input_byte(&input);
	struct actor *actor = oracle.sites[choice % SITES].actor;
	struct site *other = &oracle.sites[choice / SITES % SITES];

	sim_current = oracle.sites[0].actor->process;
	if (kind < 4)
		ask(&lookers[choice % LOOKERS], kind);
	else if (kind == 4)
		send_nonsense(choice);
	else if (kind == 5)
		op_send(actor, other, choice & 0x80 ? VAST : SMALL, choice >> 4, FI_TAGGED);
	else if (kind == 6)
		op_receive(actor, choice & 0x80 ? NULL : other, VAST, choice >> 4, 0, FI_TAGGED);
	else if (kind == 7)
		script_reset_all();
	else if (kind == 8)
		open_or_close_extras(choice);
	else if (kind == 9)
		close_second();
	else
		oracle_run(choice < 240 ? choice * WEFT_US : 4 * WEFT_SECOND);
}

static void garble(void *bytes, size_t size)
{
	for (int count = input_byte(&input) % 4; size && count; count--) {
		size_t place = input_byte(&input);

		place = (place << 8 | input_byte(&input)) % size;
		((uint8_t *)bytes)[place] = input_byte(&input);
	}
}

/* Replaces some of the tree's members by values of other types, or by names of troubles. */
// NOLINTNEXTLINE(misc-no-recursion)
static void swap_members(json_t *tree, size_t *countdown)
{
	static const char *const values[] = { "null",   "-1", "1e308",
					      "[1,[]]", "{}", "\"\\u001b\\u00ff\"" };
	const char *key;
	json_t *value;
	size_t index;

	json_array_foreach (tree, index, value)
		swap_members(value, countdown);
	json_object_foreach (tree, key, value) {
		if (!--*countdown) {
			json_object_set_new(
				tree, key,
				json_loads(INPUT_PICK(&input, values), JSON_DECODE_ANY, NULL));
			*countdown = input.left ? 1 + input_byte(&input) : SIZE_MAX;
		} else {
			swap_members(value, countdown);
		}
	}
}

static void show(void (*lay_out)(struct page *page, const json_t *tree), const json_t *tree,
		 FILE *output)
{
	struct page page = page_open(input_byte(&input));

	lay_out(&page, tree);
	page_print(&page, output);
	page_free(&page);
}

/* Makes each endpoint a process, and gives its peers troubles, so that there is a job to merge. */
static json_t *spread_out(const json_t *process)
{
	json_t *document = json_pack("{si s[]}", "weft_top", DOCUMENT_FORMAT, "processes");

	each_element (endpoint, process, "endpoints") {
		json_t *one = json_pack("{sI ss s[O]}", "pid", (json_int_t)endpoint_index, "host",
					endpoint_index % 3 ? "a" : "b", "endpoints", endpoint);

		set_text(one, "trouble", "%s", trouble_name(input_byte(&input) % TROUBLE_NONE));
		each_element (peer, endpoint, "peers")
			set_text(peer, "trouble", "%s",
				 trouble_name(TROUBLE_AWAITED -
					      input_byte(&input) % TROUBLE_AWAITED));
		json_array_append_new(list_at(document, "processes"), one);
	}
	return document;
}

static void merge(const json_t *process, FILE *output)
{
	json_t *document = spread_out(process), *verdict;
	size_t countdown = input.left ? 1 + input_byte(&input) : SIZE_MAX;
	char *text;
	struct job job;
	FILE *file;

	swap_members(document, &countdown);
	text = json_dumps(document, JSON_INDENT(1));
	file = fmemopen(text, strlen(text), "r");
	garble(text, strlen(text));
	job_init(&job);
	gathered_read(file, "garbled", &job, output);
	fclose(file);
	if (input.left && (file = fmemopen((void *)input.bytes, input.left, "r"))) {
		gathered_read(file, "raw", &job, output);
		fclose(file);
	}
	verdict = suspects_find(&job);
	show(tables_of_suspects, verdict, output);
	json_decref(verdict);
	job_free(&job);
	free(text);
	json_decref(document);
}

static void read_as_weft_top(struct looker *looker, FILE *output)
{
	json_t *process = items_read(looker->bytes, looker->size), *document, *garbled;
	struct baseline baseline = { 0 };

	review(process, &baseline, 1, SIZE_MAX);
	garble(looker->bytes, looker->size);
	garbled = items_read(looker->bytes, looker->size) ?: items_read(input.bytes, input.left);
	if (garbled) {
		set_text(garbled, "state", "running");
		review(garbled, &baseline, 2, input_byte(&input));
		document = json_pack("{s[o]}", "processes", garbled);
		show(tables_of_processes, document, output);
		show(tables_of_peers, document, output);
		prometheus_print(document, output);
		json_decref(document);
	}
	merge(process, output);
	baseline_free(&baseline);
	json_decref(process);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *written;
	size_t length;
	FILE *output = open_memstream(&written, &length);

	input = (struct input){ bytes, size / 2 };
	sim_world_open(0, "the fuzzer with the input that it has saved");
	oracle_open(0, SITES);
	for (size_t i = 0; i < SITES; i++)
		script_start(i);
	weft_looks_init(&looks, weft_worker_leave_slowly);
	weft_looks_add(&looks, domain_of(&oracle.sites[0].actor->node));
	for (size_t i = 0; i < SITES; i++)
		script_deliver(oracle.sites[i].actor, oracle.sites[(i + 1) % SITES].actor, SMALL,
			       MOMENT);
	for (size_t i = 0; i < LOOKERS; i++)
		lookers[i].step = 0;
	for (int steps = 0; steps < MOST_STEPS && input.left; steps++)
		take_step();
	close_second();
	while (!ask(lookers, true))
		oracle_run(WEFT_SECOND);
	oracle_settle();
	oracle_close();
	sim_world_close();

	input = (struct input){ bytes + size / 2, size - size / 2 };
	read_as_weft_top(lookers, output);
	fclose(output);
	for (size_t i = 0; i < length; i++)
		require(written[i] == '\n' || (written[i] >= ' ' && written[i] <= '~'),
			"weft_top writes the byte %#x", written[i] & 0xff);
	free(written);
	return 0;
}
