/* The library functions whose calls the linker's --wrap diverts to the simulator. */
#ifndef SIM_WRAPPED_H
#define SIM_WRAPPED_H

#include <infiniband/verbs.h>
#include <rdma/fabric.h>
#include <rdma/providers/fi_log.h>

int __wrap_fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		      const struct fi_info *hints, struct fi_info **info);
int __wrap_fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context);

int __wrap_fi_log_enabled(const struct fi_provider *provider, enum fi_log_level level,
			  enum fi_log_subsys subsystem);
void __wrap_fi_log(const struct fi_provider *provider, enum fi_log_level level,
		   enum fi_log_subsys subsystem, const char *function, int number,
		   const char *format, ...) __attribute__((format(printf, 6, 7)));
int __wrap_fi_param_define(const struct fi_provider *provider, const char *name, int type,
			   const char *help, ...);

struct ibv_device **__wrap_ibv_get_device_list(int *count);
void __wrap_ibv_free_device_list(struct ibv_device **devices);
struct ibv_context *__wrap_ibv_open_device(struct ibv_device *device);
int __wrap_ibv_close_device(struct ibv_context *context);
int __wrap_ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr);
enum ibv_fork_status __wrap_ibv_is_fork_initialized(void);

#endif
