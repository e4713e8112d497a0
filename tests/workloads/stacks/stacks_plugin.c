/* A library for stacks.c to load while it is profiled. */
void plugin_call(void (*function)(void))
{
	function(); /* line: plugin_call */
}
