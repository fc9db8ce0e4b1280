/* SplitMix64, whose sequences for neighbouring seeds look unrelated. */
#include "random.h"

static uint64_t state;

void random_seed(uint64_t seed)
{
	state = seed;
}

uint64_t random_hash(uint64_t value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

uint64_t random_next(void)
{
	return random_hash(state += 0x9e3779b97f4a7c15ULL);
}

uint64_t random_below(uint64_t bound)
{
	return bound ? (uint64_t)((unsigned __int128)random_next() * bound >> 64) : 0;
}

double random_fraction(void)
{
	return (double)(random_next() >> 11) * 0x1p-53;
}

bool random_permille(unsigned permille)
{
	return permille && random_below(1000) < permille;
}

uint64_t random_spread(uint64_t bound)
{
	uint64_t bits = bound ? 64 - (uint64_t)__builtin_clzll(bound) : 0;

	return random_below((bound >> random_below(bits)) + 1);
}
