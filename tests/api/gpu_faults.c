/* Trouble with a GPU, which must harm only the operations whose copies fail. */
#include "harness/gpu_buffers.h"

#define copy_fails(op) fails(op, FI_EFAULT, FI_WEFT_DEVICE_MEMORY)
#define LONG (20 * MIB)
#define WARNING "has failed: the stand-in's memory is broken"

static void check_aftermath(struct standin *standin, struct node *a, struct node *b)
{
	allow_warnings();
	check(backend_log(WARNING));
	all_pass(a, b);
	check_equal(totals(a).breaks + totals(b).breaks, 0);
	standin->broken = NULL;
}

API_TEST(gpu, failed_copy_of_a_message)
{
	struct standin *standin = needs_standin();
	struct node *a = GPU_NODE(), *b = GPU_NODE();
	uint8_t *good = buffer_new(LONG, true), *bad = buffer_new(LONG, true);
	const size_t places[] = { 0, LONG / 2, LONG - 1 };
	struct op *receive;

	standin->broken = bad + 1;
	SEND(a, b, .size = SMALL, .memory = bad, .refusal = FI_EFAULT);
	SEND(a, b, .size = SMALL, .memory = bad, .call = CALL_INJECT, .refusal = FI_EFAULT);
	receive = RECEIVE(b, .size = SMALL, .memory = bad);
	succeeds(SEND(a, b, .size = SMALL, .memory = good));
	copy_fails(receive);
	for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
		during("turn %zu", i);
		standin->broken = bad + places[i / 2];
		receive = RECEIVE(b, .size = LONG, .memory = i % 2 ? bad : good);
		copy_fails(SEND(a, b, .size = LONG, .memory = i % 2 ? good : bad));
		copy_fails(receive);
	}
	check_aftermath(standin, a, b);
	buffer_free(good, true);
	buffer_free(bad, true);
}

API_TEST(gpu, failed_copy_of_an_access)
{
	struct standin *standin = needs_standin();
	struct node *a = GPU_NODE(), *b = GPU_NODE();
	uint8_t *good = buffer_new(LARGE, true), *bad = buffer_new(LARGE, true);
	struct region sound = region_of(b, good, LARGE, FI_HMEM_CUDA);
	struct region broken = region_of(b, bad, LARGE, FI_HMEM_CUDA);
	uint64_t one = 1;

	standin->broken = bad;
	for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
		during("%zu bytes", size);
		copy_fails(WRITE(a, &broken, .size = size));
		/* Its target must not report this one. */
		copy_fails(WRITE(a, &broken, .size = size, .call = CALL_DATA));
		copy_fails(READ(a, &broken, .size = size, .memory = good));
		copy_fails(READ(a, &sound, .size = size, .memory = bad));
	}
	WRITE(a, &sound, .size = SMALL, .memory = bad, .refusal = FI_EFAULT);
	copy_fails(WRITE(a, &sound, .size = LARGE, .memory = bad));
	copy_fails(ATOMIC(a, &broken, ONE_WORD, .op = FI_SUM, .operand = &one));
	copy_fails(ATOMIC(a, &sound, ONE_WORD, .op = FI_SUM, .operand = &one, .result = bad));
	ATOMIC(a, &sound, ONE_WORD, .op = FI_SUM, .operand = bad, .transfer.refusal = FI_EFAULT);
	check_equal(totals(b).atomics_served, 1);
	check_aftermath(standin, a, b);
	buffer_free(good, true);
	buffer_free(bad, true);
}

static void pass_on_gpu(struct node *a, struct node *b, void *memory)
{
	for (size_t size = SMALL; size <= LARGE; size += LARGE - SMALL) {
		struct op *receive = RECEIVE(b, .size = size, .memory = (char *)memory + LARGE);

		delivers(SEND(a, b, .size = size, .memory = memory), receive);
	}
}

/* An application may go on communicating in an exit handler that runs after the driver's. */
API_TEST(gpu, driver_has_shut_down)
{
	struct standin *standin = needs_standin();
	struct node *a = GPU_NODE(), *b = GPU_NODE();
	uint8_t *memory = buffer_new(2 * LARGE, true);
	static uint8_t host[LARGE];

	pass_on_gpu(a, b, memory);
	standin->is_shut_down = true;
	SEND(a, b, .size = SMALL, .memory = memory, .refusal = FI_EFAULT);
	delivers(SEND(a, b, .size = LARGE, .memory = host),
		 RECEIVE(b, .size = LARGE, .memory = host));
	standin->is_shut_down = false;
	allow_warnings();
	buffer_free(memory, true);
}

/* Programs often call cudaDeviceReset before they close their endpoints. */
API_TEST(gpu, device_is_reset)
{
	needs_standin();
	struct node *a = GPU_NODE(), *b = GPU_NODE();

	for (int turn = 0; turn < 2; turn++) {
		uint8_t *memory = buffer_new(2 * LARGE, true);

		pass_on_gpu(a, b, memory);
		buffer_free(memory, true);
		gpu_reset();
	}
}

/* A kernel may run until data has come, and unlocking idle pages waits for the kernel. */
API_TEST(gpu, running_kernel_stops_no_transfer)
{
	struct standin *standin = needs_standin();
	struct node *a = GPU_NODE(), *b = GPU_NODE();
	uint8_t *memory = buffer_new(2 * LARGE, true);

	pass_on_gpu(a, b, memory);
	standin->kernel_runs = true;
	await(standin->unlocking == 2);
	pass_on_gpu(a, b, memory);
	standin->kernel_runs = false;
	buffer_free(memory, true);
}
