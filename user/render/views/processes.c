#include "render/views/views.h"

void view_processes(const struct page *page)
{
	page_title(page);
	section_processes(page);
	fputs("\nU is of the cores that the row may use; X is requests a second, D the CPU time of "
	      "one,\nand R its mean response time.\n",
	      page->out);
	section_remarks(page);
}
