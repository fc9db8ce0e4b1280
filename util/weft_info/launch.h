/* The command lines that start an MPI job over the provider. */
#ifndef INFO_LAUNCH_H
#define INFO_LAUNCH_H

/* provider is such as "tcp;ofi_weft". The lines pass on libfabric's variables as set here. */
void launch_report(const char *provider);

#endif
