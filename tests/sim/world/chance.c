#include "world/chance.h"

static uint64_t random_state;

void sim_seed(uint64_t seed)
{
	random_state = seed;
}

/* SplitMix64, whose streams for neighbouring seeds look unrelated. */
uint64_t sim_random(void)
{
	uint64_t value = random_state += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

uint64_t sim_below(uint64_t bound)
{
	return bound ? (uint64_t)((unsigned __int128)sim_random() * bound >> 64) : 0;
}

bool sim_chance(unsigned permille)
{
	return permille && sim_below(1000) < permille;
}

uint64_t sim_spread(uint64_t bound)
{
	uint64_t bits = bound ? 64 - (uint64_t)__builtin_clzll(bound) : 0;

	return sim_below((bound >> sim_below(bits)) + 1);
}
