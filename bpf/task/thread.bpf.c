#include "bpf/task/thread.h"

const volatile struct task_settings task_settings = {};
struct task_control task_control SEC(".bss");
bool saw_upstream SEC(".bss");
DEFINE_TABLE(threads);
