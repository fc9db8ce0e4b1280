/* The command lines that start programs over the provider. */
#ifndef INFO_LAUNCH_H
#define INFO_LAUNCH_H

/* core is such as "tcp". The lines pass on libfabric's variables as set here. */
void launch_report(const char *core);

#endif
