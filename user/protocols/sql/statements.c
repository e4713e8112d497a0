#include "protocols/sql/statements.h"

static struct statement *find(struct statements *statements, uint64_t key)
{
	return vec_find(statement, &statements->all, statement->key == key);
}

static struct statement *make_room(struct statements *statements)
{
	struct statement *oldest = statements->all.items;

	if (statements->all.len < MOST_STATEMENTS)
		return vec_push(&statements->all);
	for (size_t i = 1; i < MOST_STATEMENTS; i++)
		if (statements->all.items[i].last_use < oldest->last_use)
			oldest = &statements->all.items[i];
	return oldest;
}

void statements_put(struct statements *statements, uint64_t key, struct decoded_request request)
{
	if (request.unnamed == UNNAMED_OLD_STATEMENT) {
		statements_remove(statements, key);
		return;
	}

	/* The name may be that of the statement that is replaced. */
	char *name = request.name ? xstrdup(request.name) : NULL;
	struct statement *statement = find(statements, key);

	if (!statement)
		statement = make_room(statements);
	free(statement->name);
	*statement = (struct statement){ key, ++statements->uses, name };
}

struct decoded_request statements_get(struct statements *statements, uint64_t key)
{
	struct statement *statement = find(statements, key);

	if (!statement)
		return (struct decoded_request){ .unnamed = UNNAMED_OLD_STATEMENT };
	statement->last_use = ++statements->uses;
	return (struct decoded_request){ .name = statement->name,
					 .unnamed = statement->name ? NAMED : UNNAMED_CUT };
}

void statements_remove(struct statements *statements, uint64_t key)
{
	struct statement *statement = find(statements, key);

	if (!statement)
		return;
	free(statement->name);
	*statement = statements->all.items[--statements->all.len];
}

void statements_free(struct statements *statements)
{
	vec_for_each(statement, &statements->all)
		free(statement->name);
	vec_free(&statements->all);
}
