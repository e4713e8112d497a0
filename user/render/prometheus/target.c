#include "render/prometheus/target.h"

void render_target_up(FILE *out, bool up)
{
	fprintf(out,
		"# HELP perfbpf_target_up 1 while the target is measured, and 0 while it is "
		"awaited.\n"
		"# TYPE perfbpf_target_up gauge\n"
		"perfbpf_target_up %d\n",
		up);
}
