/* What a launched command ran: its phases, its chain and its programs. */
#include "render/sections/sections.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "profile/job.h"
#include "profile/stacks.h"
#include "render/text/bars.h"
#include "util/escape.h"

#define SUMMARY_STEPS 4
#define LEAST_SUMMARY_SHARE 0.02
#define LISTED_STEPS 12
#define LEAST_LISTED_SHARE 0.01
#define LISTED_PROGRAMS 8
#define LISTED_PROCESSES 5
#define PROGRAM_COLUMNS 24
#define SHARE_AT 14 /* after the label, in a line of the summary */
#define STEP_TEXT_AT 26
#define PHASE_TEXT_AT 32
#define COSTLY_TEXT_AT 29
#define MOSTLY 0.5

/* Computing goes without saying, and so does waiting for a CPU where all do. */
static const char *doing(const struct batch_job *job, int phase)
{
	bool all_queue = job->chain_split_s[PHASE_RUNNABLE] > job->seconds / 3;

	if (phase < 0 || phase >= PHASES || phase == PHASE_RUNNING ||
	    (phase == PHASE_RUNNABLE && all_queue))
		return "";
	return label_of_phase(phase);
}

static struct figure describe(const struct batch_job *job, const struct job_process *process,
			      size_t columns)
{
	const char *state = doing(job, process->chain_phase);
	size_t taken = *state ? strlen(state) + strlen(" ()") : 0;

	if (2 * taken > columns && process->chain_phase != WAIT_SLEEP) {
		state = "waiting";
		taken = strlen(" (waiting)");
	}

	AUTO_FREE char *label = job_process_label(process, columns - taken);

	return figure_clip(figure_format(*state ? "%s (%s)" : "%s%s", label, state).text, columns);
}

static struct figure share_of_job(const struct batch_job *job, double seconds)
{
	return figure_if(true, seconds / job->seconds, figure_share);
}

/* In a large build none has a large share, and its longest are still the ones to look at. */
static bool stands_out(const struct batch_job *job, const struct job_process *process,
		       const struct job_process *longest)
{
	return process->chain_s >= fmin(LEAST_SUMMARY_SHARE * job->seconds, longest->chain_s / 10);
}

void section_longest_steps(const struct page *page)
{
	const struct batch_job *job = &page->profile->job;
	const struct job_process *top[SUMMARY_STEPS];
	size_t count = job_has_steps(job) ? job_longest_steps(job, top, SUMMARY_STEPS) : 0;
	size_t columns = page_columns(page) - LABEL_COLUMNS - SHARE_AT, shown = 0;
	double others = vec_sum(process, &job->processes, process->chain_s > 0);
	double others_s = job->seconds;

	for (; shown < count && stands_out(job, top[shown], top[0]); shown++) {
		page_label(page, shown ? "" : "Chain", STYLE_BOLD);
		page_cell(page, figure_s(top[shown]->chain_s).text, 7);
		page_cells(page, (const int[]){ 4 },
			   CELLS(share_of_job(job, top[shown]->chain_s).text));
		fprintf(page->out, "  %s\n", describe(job, top[shown], columns).text);
		others--;
		others_s -= top[shown]->chain_s;
	}
	if (!shown || !(others > 0) || !(others_s >= LEAST_SUMMARY_SHARE * job->seconds))
		return;
	page_label(page, "", STYLE_BOLD);
	page_cell(page, figure_s(others_s).text, 7);
	page_cells(page, (const int[]){ 4 }, CELLS(share_of_job(job, others_s).text));
	fprintf(page->out, "  %s shorter %s\n", figure_count((int64_t)others).text,
		others == 1 ? "process" : "processes");
}

void section_programs(const struct page *page)
{
	const struct batch_job *job = &page->profile->job;
	double cpu_s = vec_sum(program, &job->programs, program->cpu_s);
	struct list list = { 0 };

	if (!job_has_steps(job) || !(cpu_s > 0))
		return;
	vec_for_each(program, &job->programs)
		list_add(&list, "%s %s (%s run%s)", figure_name(program->name).text,
			 figure_share(program->cpu_s / cpu_s).text,
			 figure_count(program->count).text, program->count == 1 ? "" : "s");
	page_list(page, "CPU time", &list);
}

static struct figure at_s(double seconds)
{
	return figure_format(seconds < 1000 ? "%.2f s" : "%.0f s", seconds);
}

static struct figure tenths(double value)
{
	return figure_format("%.1f", value);
}

/* One process if the phase is all about that, and else the program that computed most. */
static struct figure describe_phase(const struct batch_job *job, const struct job_phase *phase,
				    size_t columns)
{
	const struct job_process *process = job_process_at(job, phase->process);

	if (process && phase->process_share > MOSTLY &&
	    (phase->kind <= JOB_SERIAL || text_is(process->program, phase->program)))
		return describe(job, process, columns);
	if (phase->kind == JOB_WAITING)
		return (struct figure){ "waiting" };
	return figure_clip(figure_format("runs of %s", figure_name(phase->program).text).text,
			   columns);
}

void section_phases(const struct page *page)
{
	static const int widths[] = { 8, 8, 5, 5 };
	const struct batch_job *job = &page->profile->job;

	page_line(page, "Phases", "`cores` threads ran; `ready` ran or wanted to.");
	page_cells(page, widths, CELLS("from", "for", "cores", "ready"));
	fputs("  mostly\n", page->out);
	vec_for_each(phase, &job->phases) {
		page_cells(page, widths,
			   CELLS(figure_if(true, phase->start_s, at_s).text,
				 figure_if(true, phase->seconds, figure_s).text,
				 figure_if(true, phase->cores, tenths).text,
				 figure_if(true, phase->ready_cores, tenths).text));
		fprintf(page->out, "  %s\n",
			describe_phase(job, phase, page_columns(page) - PHASE_TEXT_AT).text);
	}
	if (*text_or_empty(job->cores_text)) {
		fputc('\n', page->out);
		page_text(page, "%s", job->cores_text);
	}
}

static const int step_widths[] = { 8, 8, 5 };

static void print_step(const struct page *page, double start_s, double seconds, const char *text)
{
	page_cells(page, step_widths,
		   CELLS(figure_if(true, start_s, at_s).text,
			 figure_if(true, seconds, figure_s).text,
			 share_of_job(&page->profile->job, seconds).text));
	fprintf(page->out, "  %s\n", figure_clip(text, page_columns(page) - STEP_TEXT_AT).text);
}

/* The steps from `first` up to `end` as one row, unless they are only the gap between two. */
static void print_short_steps(const struct page *page, const struct job_step *first,
			      const struct job_step *end)
{
	const struct batch_job *job = &page->profile->job;
	const char *top = "";
	double seconds = 0, lead_s = 0, top_s = 0;

	/* A majority vote, and then a count of the winner's. */
	for (const struct job_step *step = first; step < end; step++) {
		const struct job_process *process = job_process_at(job, step->process);
		const char *program = process ? process->program : "";

		seconds += step->seconds;
		lead_s += text_is(program, top) ? step->seconds : -step->seconds;
		top = lead_s < 0 ? program : top;
		lead_s = fabs(lead_s);
	}
	for (const struct job_step *step = first; step < end; step++) {
		const struct job_process *process = job_process_at(job, step->process);

		top_s += process && text_is(process->program, top) ? step->seconds : 0;
	}
	if (first == end || seconds < LEAST_LISTED_SHARE * job->seconds)
		return;

	bool has_top = top_s > MOSTLY * seconds;

	print_step(page, first->start_s, seconds,
		   figure_format("%s shorter step%s%s%s", figure_count(end - first).text,
				 end - first == 1 ? "" : "s", has_top ? ", mostly " : "",
				 has_top ? figure_name(top).text : "")
			   .text);
}

COMPARISON(longest_first, double, DESCENDING(*a, *b))

/* A step must be longer than this for a row of its own. */
static double short_step_s(const struct batch_job *job)
{
	AUTO_VEC VEC(double) lengths = { 0 };

	vec_for_each(step, &job->chain)
		*vec_push(&lengths) = fmax(step->seconds, 0);
	vec_sort(&lengths, longest_first);
	return fmax(lengths.len > LISTED_STEPS ? lengths.items[LISTED_STEPS] : 0,
		    LEAST_LISTED_SHARE * job->seconds);
}

static void print_split(const struct page *page)
{
	static const int order[] = { PHASE_RUNNING,   PHASE_RUNNABLE, WAIT_SLEEP, WAIT_DISK,
				     WAIT_NETWORK,    WAIT_LOCK,      WAIT_PIPE,  WAIT_CHILD,
				     WAIT_PAGE_FAULT, WAIT_OTHER };
	const struct batch_job *job = &page->profile->job;
	struct figure text = { "" };

	for (size_t i = 0; i < ARRAY_LEN(order); i++)
		if (job->chain_split_s[order[i]] >= LEAST_SUMMARY_SHARE * job->seconds)
			text = figure_format("%s%s%s %s", text.text, *text.text ? ", " : "",
					     share_of_job(job, job->chain_split_s[order[i]]).text,
					     label_of_phase(order[i]));
	if (*text.text)
		page_paragraph(page, "In all", 3, "%s", text.text);
}

void section_chain(const struct page *page)
{
	const struct batch_job *job = &page->profile->job;
	const struct job_step *unlisted = job->chain.items;
	double least_s = short_step_s(job);

	if (!job->chain.len)
		return;
	page_paragraph(
		page, "Chain", 2,
		"The processes that set the length. Each began when the one before ended: it "
		"needed that one's result, or its place.");
	page_cells(page, step_widths, CELLS("from", "for", "share"));
	fputs("  command\n", page->out);
	vec_for_each(step, &job->chain) {
		const struct job_process *process = job_process_at(job, step->process);

		if (!process || !(step->seconds > least_s))
			continue;
		print_short_steps(page, unlisted, step);
		print_step(page, step->start_s, step->seconds,
			   describe(job, process, page_columns(page) - STEP_TEXT_AT).text);
		unlisted = step + 1;
	}
	print_short_steps(page, unlisted, job->chain.items + job->chain.len);
	print_split(page);
}

COMPARISON(most_cpu_first, struct job_process,
	   DESCENDING(a->cpu_s, b->cpu_s) ?: ASCENDING(a->pid, b->pid))

void section_costliest(const struct page *page)
{
	static const int widths[] = { 8, 8, 8 };
	const struct batch_job *job = &page->profile->job;
	AUTO_VEC VEC(struct job_process) all = { 0 };

	vec_for_each(process, &job->processes)
		if (process->cpu_s > 0)
			*vec_push(&all) = *process;
	vec_sort(&all, most_cpu_first);
	page_line(page, "Costliest", "By CPU time, on the chain or beside it.");
	page_cells(page, widths, CELLS("from", "for", "CPU time"));
	fputs("  command\n", page->out);
	for (size_t i = 0; i < MIN(all.len, LISTED_PROCESSES); i++) {
		const struct job_process *process = &all.items[i];
		double seconds = job_process_end_s(page->profile, process) - process->start_s;
		AUTO_FREE char *label =
			job_process_label(process, page_columns(page) - COSTLY_TEXT_AT);

		page_cells(page, widths,
			   CELLS(figure_if(true, process->start_s, at_s).text,
				 figure_if(true, seconds, figure_s).text,
				 figure_s(process->cpu_s).text));
		fprintf(page->out, "  %s\n",
			figure_clip(label, page_columns(page) - COSTLY_TEXT_AT).text);
	}
}

void section_program_table(const struct page *page)
{
	static const int widths[] = { 9, 9, 13 };
	const struct batch_job *job = &page->profile->job;
	double brief =
		vec_sum(process, &job->processes, fmax(count_value(process->brief_count), 0));
	size_t shown = 0;

	page_row(page, "program", PROGRAM_COLUMNS, widths,
		 CELLS("runs", "CPU time", "on the chain"));
	fputc('\n', page->out);
	vec_for_each(program, &job->programs) {
		if (shown >= LISTED_PROGRAMS &&
		    !(program->chain_s >= LEAST_SUMMARY_SHARE * job->seconds))
			continue;
		page_row(page, text_or_empty(program->name), PROGRAM_COLUMNS, widths,
			 CELLS(figure_count(program->count).text,
			       figure_if(true, program->cpu_s, figure_s).text,
			       figure_if(program->chain_s > 0, program->chain_s, figure_s).text));
		fputc('\n', page->out);
		shown++;
	}
	page_left_out(page, job->programs.len, shown, "");
	if (brief > 0)
		page_paragraph(
			page, "Note", 3,
			"The %s briefest of its %s processes have no row of their own. On the "
			"chain, their time goes to their parents.",
			figure_number(brief).text, figure_count(job->count).text);
}
