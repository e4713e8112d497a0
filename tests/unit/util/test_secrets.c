#include "tests/unit/served_profile.h"

#include "util/secrets.h"

#define ARGUMENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define BASE62 LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* Only the first `most` bytes are read, as by the kernel side. */
static char *cut_to(const char *const *arguments, size_t most)
{
	char text[4096], *end = text;

	for (; *arguments; arguments++)
		end = stpcpy(end, *arguments) + 1;
	return without_secrets(text, most < (size_t)(end - text) ? most : (size_t)(end - text),
			       most < (size_t)(end - text));
}

static void expect(const char *const *arguments, const char *expected)
{
	AUTO_FREE char *text = cut_to(arguments, SIZE_MAX);

	assert_string_equal(text, expected);
}

/* An argument for each word, with "~" for a space inside one, and the secret for "%". */
static char *with_secret(const char *form, const char *secret, size_t most)
{
	AUTO_STRINGS string_list arguments = { 0 };
	AUTO_FREE char *copy = xstrdup(form);

	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		char *mark = strchr(word, '%');

		for (char *c = word; (c = strchr(c, '~'));)
			*c = ' ';
		*vec_push(&arguments) =
			mark ? xasprintf("%.*s%s%s", (int)(mark - word), word, secret, mark + 1)
			     : xstrdup(word);
	}
	vec_push(&arguments);
	return cut_to((const char *const *)arguments.items, most);
}

static void draw(char *text, size_t length, const char *alphabet, unsigned int *seed)
{
	for (size_t i = 0; i < length; i++)
		text[i] = alphabet[(size_t)rand_r(seed) % strlen(alphabet)];
	text[length] = '\0';
}

static const char *const forms[] = {
	"app --password=% --verbose",
	"app --token % input",
	"app -db.password % input",
	"app --client-secret=%",
	"env AWS_SECRET_ACCESS_KEY=% aws s3 ls",
	"env KEY=% app",
	"env DB_PASS_PROD=% app",
	"env API_KEYS=% app",
	"env TOKEN2=% app",
	"docker run -e PGPASSWORD=% postgres",
	"docker build --build-arg=NPM_TOKEN=% .",
	"docker login -u me -p % registry",
	"java -Djavax.net.ssl.keyStorePassword=% Main",
	"git clone https://me:%@example.org/a.git",
	"app --dsn-of-shop me:%@tcp(db:3306)/shop",
	"curl https://example.org/?page=2&access_token=%",
	"curl -H Authorization:~Bearer~% https://example.org",
	"curl -H X-Api-Key:~% https://example.org",
	"curl -H Cookie:~id=% https://example.org",
	"curl -sSu me:% https://example.org",
	"curl --user=me:% https://example.org",
	"curl -d {\"user\":~\"me\",~\"password\":~\"%\"} https://example.org",
	"git -c http.extraHeader=Authorization:~Basic~% fetch",
	"mysql -uroot -p% shop",
	"sudo /usr/bin/mysqldump -p% shop",
	"psql host=db~password=%~dbname=shop",
	"redis-cli -a % ping",
	"redis-server --requirepass %",
	"sshpass -p % ssh host",
	"openssl enc -pass pass:%",
	"htpasswd -b users me %",
	"aws configure set aws_secret_access_key %",
};

/* These take a secret without quotes in it. */
static const char *const scripts[] = {
	"sh -c cd~src~&&~API_TOKEN='%'~make",
	"bash -ec mysql~-p'%'~shop~<~dump.sql",
	"sh -c curl~-H~\"Authorization:~Bearer~%\"~https://example.org",
	"sh -c app~--password~'%';~echo~done",
	"sh -c cd~src~&&~app~\\\n--password~'%'",
	"sh -c app~--password~\\\n~~'%'",
	"sh -c app~--password\\\n~'%'",
	"sh -c mysql~\\\n-p'%'",
	"sh -c cat~<<END\n{\"user\":~\"me\",\"password\":~\"%\"}\nEND",
	"sh -c cat~<<END\npassword~=~'%'\nEND",
	"ssh host sh~-c~\"app~--token~'%'\"",
	"sh -c run~--command=\"app~--token~'%'\"",
	"mysql -e CREATE~USER~me~IDENTIFIED~BY~'%'",
	"mysql -e ALTER~USER~me~IDENTIFIED~WITH~mysql_native_password~BY~'%'",
	"psql -c ALTER~ROLE~me~PASSWORD~'%'",
};

/* No form has these letters, so any that is left has leaked. */
static void expect_no_leak(const char *form, const char *others, unsigned int *seed)
{
	AUTO_FREE char *alphabet = xasprintf("JQZJQZJQZ%s", others);
	char secret[20];

	draw(secret, 1 + (size_t)rand_r(seed) % (sizeof(secret) - 1), alphabet, seed);

	size_t most = rand_r(seed) % 2 ? SIZE_MAX : (size_t)rand_r(seed) % (strlen(form) + 20);
	AUTO_FREE char *text = with_secret(form, secret, most);

	if (strpbrk(text, "JQZ"))
		print_error("\"%s\" leaks from \"%s\": %s\n", secret, form, text);
	assert_null(strpbrk(text, "JQZ"));
}

static void
test_no_part_of_a_secret_stays_whatever_it_holds_and_wherever_the_line_is_cut(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < 300; round++) {
		for (size_t i = 0; i < ARRAY_LEN(forms); i++)
			expect_no_leak(forms[i], "@:/=-_.&;'\"\\$(#?\xc3", &seed);
		for (size_t i = 0; i < ARRAY_LEN(scripts); i++)
			expect_no_leak(scripts[i], "@:/=-_.&;$(#? ", &seed);
	}
}

static void test_a_secret_can_have_spaces(void **state)
{
	(void)state;
	expect(ARGUMENTS("app", "--password=open sesame", "in"), "app --password=*** in");
	expect(ARGUMENTS("app", "--password", "open sesame", "in"), "app --password *** in");
}

static void test_what_surrounds_a_secret_stays(void **state)
{
	(void)state;
	expect(ARGUMENTS("git", "clone", "https://me:pw@example.org/a.git"),
	       "git clone https://***@example.org/a.git");
	expect(ARGUMENTS("git", "clone", "https://tok@example.org/a.git"),
	       "git clone https://***@example.org/a.git");
	expect(ARGUMENTS("sh", "-c", "API_KEY=abc make all; echo done"),
	       "sh -c 'API_KEY=*** make all; echo done'");
	expect(ARGUMENTS("mysql", "-uroot", "-phunter2", "shop"), "mysql -uroot -p*** shop");
	expect(ARGUMENTS("app", "-----BEGIN RSA\nabc\n", "in"), "app *** in");
}

static void test_random_tokens_go_without_a_name(void **state)
{
	static const char *const alphabets[] = { "0123456789abcdef", BASE62, BASE62 "+/",
						 BASE62 "-_" };
	static const char *const places[] = { "app %", "app --id=%",
					      "curl https://example.org/a/%" };
	unsigned int seed = 2;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(alphabets); i++) {
		int kept = 0;

		for (int round = 0; round < 1000; round++) {
			char token[65];

			draw(token, 32 + (size_t)rand_r(&seed) % 33, alphabets[i], &seed);

			AUTO_FREE char *text = with_secret(places[round % 3], token, SIZE_MAX);

			kept += strstr(text, token) != NULL;
		}
		assert_in_range(kept, 0, 5);
	}
	expect(ARGUMENTS("app", "AKIAIOSFODNNEXAMPLEE", "eyJhbGciOiJIUzI1NiJ9.e30.ab"),
	       "app *** ***");
}

static void test_ordinary_commands_stay_whole(void **state)
{
	static const char *const commands[] = {
		"/usr/lib/gcc/x86_64-linux-gnu/12/cc1 src/token.c -o /tmp/ccA8xK2p.s",
		"cc -fstack-protector-strong -D_GNU_SOURCE -c user/util/key_table.c auth.c x.c",
		"make -j2 CFLAGS=-O2 BUILD=build/sanitize",
		"mkdir -p build/user/util",
		"mysql -p shop",
		"ssh -p 22 me@host",
		"java -cp build org.example.Http2ConnectionHandlerIntegrationTest",
		"npm install https://registry.example.org/@scope/name",
		"app --password-file /run/pw --no-auth input --max-tokens=5",
		"tar -xf linux-6.12.48-2024-11-17.tar.xz",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		AUTO_FREE char *text = with_secret(commands[i], "", SIZE_MAX);

		assert_string_equal(text, commands[i]);
	}
}

static void test_a_cut_line_says_so_and_drops_its_unfinished_word(void **state)
{
	AUTO_FREE char *text = cut_to(ARGUMENTS("cc", "first.c", "second.c"), 14);

	(void)state;
	assert_string_equal(text, "cc first.c ...");
	expect(ARGUMENTS("echo", "", "a\nb"), "echo '' 'a b'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_no_part_of_a_secret_stays_whatever_it_holds_and_wherever_the_line_is_cut),
		cmocka_unit_test(test_a_secret_can_have_spaces),
		cmocka_unit_test(test_what_surrounds_a_secret_stays),
		cmocka_unit_test(test_random_tokens_go_without_a_name),
		cmocka_unit_test(test_ordinary_commands_stay_whole),
		cmocka_unit_test(test_a_cut_line_says_so_and_drops_its_unfinished_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
