#include "binary/disasm/call_sites.h"

#include "binary/disasm/bodies.h"

struct walk {
	struct bodies bodies; /* the function itself is first */
	call_site_vec *sites;
};

static const char *add_site(struct walk *walk, const struct instruction *instruction,
			    enum call_site_kind kind)
{
	struct call_site site = { .kind = kind };

	if (!instruction->can_probe ||
	    !elf_file_offset(walk->bodies.file, instruction->address, 1, PF_X, &site.offset))
		return "it begins or ends with an instruction that the kernel cannot probe";
	*vec_push(walk->sites) = site;
	return NULL;
}

static const char *visit_jump(struct walk *walk, const struct instruction *jump)
{
	AUTO_VEC instruction_vec landing = { 0 };
	const struct body *body;

	if (jump->target == walk->bodies.items[0].address)
		return add_site(walk, jump, CALL_RESTART);
	body = bodies_follow(&walk->bodies, jump->target);
	if (body)
		return body_starts_instruction(body, jump->target)
			       ? NULL
			       : "it jumps into the middle of an instruction";
	if (jump->flow == FLOW_JUMP)
		return add_site(walk, jump, CALL_ESCAPE);
	/* Only its target tells that a branch was taken. */
	instructions_decode(walk->bodies.file, jump->target, LONGEST_INSTRUCTION_BYTES, &landing);
	if (!landing.len)
		return "it jumps to code that cannot be disassembled";
	return add_site(walk, landing.items, CALL_ESCAPE);
}

static const char *visit(struct walk *walk, const struct instruction *instruction)
{
	switch (instruction->flow) {
	case FLOW_RETURN:
		return add_site(walk, instruction, CALL_RETURN);
	case FLOW_INDIRECT:
		return add_site(walk, instruction, CALL_ESCAPE);
	case FLOW_JUMP:
	case FLOW_BRANCH:
		return visit_jump(walk, instruction);
	default:
		return NULL;
	}
}

static const char *visit_all(struct walk *walk)
{
	const char *doubt =
		add_site(walk, &walk->bodies.items[0].instructions.items[0], CALL_ENTRY);

	for (size_t i = 0; i < walk->bodies.count; i++)
		vec_for_each(instruction, &walk->bodies.items[i].instructions)
			if (doubt || (doubt = visit(walk, instruction)))
				return doubt;
	return doubt;
}

const char *call_sites_find(const struct elf_file *file, const function_vec *functions,
			    const struct function *function, call_site_vec *sites)
{
	struct walk walk = { .bodies = { .file = file, .functions = functions }, .sites = sites };
	size_t first = sites->len;
	const char *doubt;

	if (!instruction_set_of(file))
		return "only x86-64 and arm64 code can be searched for its returns";
	if (function->is_resolver)
		return "it is an IFUNC, which only picks an implementation";
	doubt = bodies_add(&walk.bodies, function->address, function->size) ?: visit_all(&walk);
	if (!doubt && !find_among(site, sites->items + first, sites->len - first,
				  site->kind == CALL_RETURN || site->kind == CALL_ESCAPE))
		doubt = "it never returns";
	bodies_free(&walk.bodies);
	return doubt;
}
