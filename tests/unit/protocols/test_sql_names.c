#include "tests/unit/protocols/conversation.h"

#include "protocols/sql/normalize.h"

static const char *name_of(struct piece text, enum dialect dialect)
{
	static struct name name;
	const char *result = sql_request(&name, text, dialect).name ?: "<cut>";

	require_fit_name(result);
	return result;
}

#define assert_postgresql(text, name)                                                              \
	assert_string_equal(name_of(piece_of(text), DIALECT_POSTGRESQL), name)
#define assert_mysql(text, name) assert_string_equal(name_of(piece_of(text), DIALECT_MYSQL), name)

TEST(test_literals_become_question_marks)
{
	assert_postgresql(" SELECT *\n\tFROM users WHERE id = 7 ; ",
			  "SELECT * FROM users WHERE id = ?");
	assert_postgresql("SELECT -1.5e-3, a-1, (+.5), 0xFF, 1_000, $12",
			  "SELECT ?, a-?, (?), ?, ?, ?");
	assert_postgresql("SELECT a = true, b IS NOT NULL, 'x'::date",
			  "SELECT a = ?, b IS NOT NULL, ?::date");
	assert_postgresql("SELECT \"t1\".\"a\" # b, \"a@b.c\", caf\xc3\xa9",
			  "SELECT \"t1\".\"a\" # b, \"?\", ?");
	assert_postgresql("ALTER ROLE a PASSWORD \"secret\"", "ALTER ROLE a PASSWORD \"?\"");
	assert_mysql("SELECT 1 AS $a$, '$a$ secret'", "SELECT ? AS $a$, ?");
	assert_mysql("SET names = secret, b = 1", "SET names = ?, b = ?");
	assert_mysql("SELECT `a`, 5--3, _utf8'x', @b /* /* */ FROM t",
		     "SELECT `a`, ?-?, ?, @b FROM t");
}

TEST(test_lists_are_folded)
{
	assert_postgresql("SELECT ARRAY[[1],[2]] WHERE (a, b) IN ((1, 2), (3, 4))",
			  "SELECT ARRAY[?] WHERE (a, b) IN (?)");
	assert_postgresql("DELETE t WHERE a IN (SELECT b IN (1,2))",
			  "DELETE t WHERE a IN (SELECT b IN (?))");
	assert_mysql(
		"INSERT t VALUES (1, now()), (2, 3) ON DUPLICATE KEY UPDATE a = VALUES(a), b = 1",
		"INSERT t VALUES (?, now()) ON DUPLICATE KEY UPDATE a = VALUES(a), b = ?");
}

TEST(test_generated_identifiers_lose_their_numbers)
{
	assert_postgresql("SAVEPOINT \"s140_x7\"", "SAVEPOINT \"s?_x?\"");
	assert_postgresql("BEGIN; RELEASE sp_3fa9c0", "BEGIN; RELEASE sp_?");
	assert_postgresql("DECLARE c1 CURSOR FOR TABLE t1", "DECLARE c? CURSOR FOR TABLE t1");
	assert_postgresql("SELECT sha256(a) FROM log_2024_01", "SELECT sha256(a) FROM log_?_?");
}

TEST(test_only_a_known_verb_starts_a_name)
{
	assert_postgresql("secret SELECT", "(unknown statement)");
	assert_postgresql("/* a */ (select 1)", "(select ?)");
}

TEST(test_a_backslash_that_could_mean_either_hides_the_rest)
{
	assert_mysql("SELECT 'O\\'Brien' FROM t", "SELECT ? FROM t");
	assert_postgresql("SELECT 'C:\\' FROM t", "SELECT ? FROM t");
	assert_postgresql("SELECT 'a\\', ' secret -- ' FROM t", "SELECT ? ...");
}

TEST(test_a_long_statement_keeps_its_table_and_its_condition)
{
	struct piece columns = repeat(BYTES("orders.total AS total, f(a, 1), "), 200);

	assert_string_equal(
		name_of(JOIN(BYTES("SELECT "), columns, BYTES("id FROM orders WHERE id = 1")),
			DIALECT_MYSQL),
		"SELECT ... FROM orders WHERE id = ?");
	assert_string_equal(
		name_of(JOIN(BYTES("UPDATE t SET "), columns, BYTES("a WHERE b")), DIALECT_MYSQL),
		"UPDATE t SET ... WHERE b");
	assert_string_equal(
		name_of(JOIN(BYTES("CALL "), columns), DIALECT_MYSQL) + LONGEST_NAME - 3, "...");
}

static void assert_hides(enum dialect dialect, const char *const *hiding, size_t count)
{
	static const char *const glue[] = { " ",    ", ",  " IN (", ") ",     " VALUES (",
					    "), (", " = ", "; ",    " ARRAY[" };

	for (int run = 0; run < 3000; run++) {
		struct piece text = BYTES("SELECT");

		for (size_t parts = 1 + roll(5); parts--;)
			text = JOIN(text, piece_of(glue[roll(ARRAY_LEN(glue))]),
				    piece_of(hiding[roll(count)]));
		for (; text.length; text.length--, text.cut = true)
			if (strpbrk(name_of(text, dialect), "z7"))
				fail_msg("%.*s", (int)text.length, text.bytes);
	}
}

/* The secrets are made of z and 7. */
TEST(test_no_literal_or_comment_shows_wherever_the_text_is_cut)
{
	static const char *const postgresql[] = {
		"'z'",		"'z''z'", "'z\\'",    "'z\\\\'", "E'z\\'z'", "e'z'\n'z\\'z'",
		"U&'z'",	"B'7'",	  "x'7'",     "N'z'",	 "$$z'z$$",  "$a$z$$z$a$",
		"/*z/*'z*/z*/", "--z'\n", "'z--z/*'", "-7.7e+7", ".7",	     "0x7"
	};
	static const char *const mysql[] = { "'z'",	  "'z''z'",   "'z\\'z'",    "\"z\\\"z\"",
					     "\"z'z\"",	  "'z\\\\'",  "#z'\rz\n",   "-- z\"\n",
					     "/*z/*'z*/", "/*!7 z*/", "_binary'z'", "0b7",
					     "'z#z'" };
	static const char *const no_escapes[] = { "'z\\'", "\"z\\\"", "'z''z'", "'z#z'", "#z'\n" };

	assert_hides(DIALECT_POSTGRESQL, postgresql, ARRAY_LEN(postgresql));
	assert_hides(DIALECT_MYSQL, mysql, ARRAY_LEN(mysql));
	assert_hides(DIALECT_MYSQL, no_escapes, ARRAY_LEN(no_escapes));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_literals_become_question_marks),
		cmocka_unit_test(test_lists_are_folded),
		cmocka_unit_test(test_generated_identifiers_lose_their_numbers),
		cmocka_unit_test(test_only_a_known_verb_starts_a_name),
		cmocka_unit_test(test_a_backslash_that_could_mean_either_hides_the_rest),
		cmocka_unit_test(test_a_long_statement_keeps_its_table_and_its_condition),
		cmocka_unit_test(test_no_literal_or_comment_shows_wherever_the_text_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
