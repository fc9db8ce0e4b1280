/* The kinds of world that a test runs in: which core, and which settings of the provider. */
#ifndef SIM_VARIANT_H
#define SIM_VARIANT_H

#define SIM_VARIANTS 8

/* Such as "tcp-2.6-link": the core, its release, and FI_OFI_WEFT_RECEIVE_MODE. */
const char *sim_variant_name(unsigned variant);
/* By its name. Fails the test if there is none. */
unsigned sim_variant_find(const char *name);

/* These follow sim_world_open and precede sim_world_close. Shared memory starts switched off. */
void sim_variant_open(unsigned variant);
void sim_variant_close(void);

/* Sets FI_OFI_WEFT_name for the domains that open from now on. "" unsets it. */
void sim_set(const char *name, const char *value);

#endif
