/*
 * Runs the API tests on the simulated core, in the variant that SIM_VARIANT names. SIM_SHM switches
 * shared memory on: "copy" with single copies, and "ring" without. With SIM_PEER_TO_PEER
 * the verbs device registers the memory that WEFT_TEST_GPU moves to the GPU.
 */
#include "backend.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "world/log.h"
#include "world/node.h"

#define HOST 0x7f000001

/* Each test has a new world, whose clock starts over. */
static uint64_t earlier_worlds;

void backend_start(void)
{
	const char *name = getenv("SIM_VARIANT"), *shm = getenv("SIM_SHM");
	unsigned variant = name ? sim_variant_find(name) : 0;

	earlier_worlds += sim_now;
	sim_world_open(variant, "SIM_VARIANT=%s SIM_SHM=%s and this test",
		       sim_variant_name(variant), shm ? shm : "");
	sim_variant_open(variant);
	sim_core.quirks = 50;
	sim_core.takes_gpus = getenv("SIM_PEER_TO_PEER");
	sim_current = sim_process_open(sim_host_open(HOST), "test");
	if (!shm || !*shm)
		return;
	require(!strcmp(shm, "copy") || !strcmp(shm, "ring"), "SIM_SHM must be copy or ring");
	sim_set("SHM", "1");
	sim_local.lag_rate = 200;
	sim_current->forbidden = strcmp(shm, "ring") ? 0 : SIM_CALL_COPY;
}

void backend_finish(void)
{
	sim_process_check_empty(sim_current);
	sim_variant_close();
	sim_world_close();
}

bool backend_has(enum backend_feature feature)
{
	return feature != BACKEND_BLOCKING && feature != BACKEND_SPEED;
}

const char *backend_address(void)
{
	return "127.0.0.1";
}

uint64_t backend_now(void)
{
	return earlier_worlds + sim_now;
}

void backend_idle(unsigned rounds)
{
	sim_run(MIN(5 * WEFT_US * (rounds + 1), 10 * WEFT_MS));
}

void backend_pause(uint64_t nanoseconds)
{
	sim_run(nanoseconds);
}

unsigned backend_log(const char *text)
{
	return sim_log_count(NULL, text);
}
