#include "protocols/names/segment.h"

#define LONGEST_SEGMENT 40
#define LONGEST_WORD 20
#define LONGEST_ACRONYM 4
#define MOST_WORDS 4 /* between punctuation; more make a slug */
#define SHORTEST_HEX 8

static const char extensions[] =
	"HTML JS CSS PNG JPG JSON PHP SVG ICO GIF JPEG WEBP AVIF HTM MJS MAP WASM WOFF WOFF2 TTF "
	"OTF "
	"EOT XML TXT CSV PDF MD RSS ATOM YAML YML ZIP GZ TGZ TAR XZ ZST BZ2 JAR WHL DEB RPM APK "
	"BIN "
	"MP3 MP4 M4S M3U8 MPD TS WEBM OGG WAV DOC DOCX XLS XLSX ASP ASPX JSP CGI DO GIT PBF";

/* Terms that the rules below would take for ids. */
static const char terms[] = "2FA K8S I18N L10N A11Y B2B B2C P2P E2E 3D BASE64 SHA256 X509 "
			    "GRAPHQL GRAPHIQL XMLRPC JSONRPC PPROF HTTPS POSTGRESQL";

/* For each letter, those that follow it in 99% of the pairs in the words of technical English. */
static const char *const followers[26] = { "bcdfgiklmnprstuvwxy",
					   "abceiloprstuy",
					   "acehiklorstuy",
					   "adegilorsuvy",
					   "abcdefghiklmnopqrstuvwxy",
					   "aefilorstuy",
					   "aeghilmnorsu",
					   "aeinortuy",
					   "abcdefgklmnoprstvxz",
					   "eu",
					   "aeilns",
					   "acdefiklnopstuvy",
					   "abeilmopsu",
					   "acdefghiklmnoprstuvy",
					   "abcdefgiklmnoprstuvw",
					   "aehiloprstuy",
					   "u",
					   "abcdefgiklmnoprstuvwy",
					   "acefhiklmopstuwy",
					   "acdefhilmoprstuwy",
					   "abcdefgilmnoprst",
					   "aeio",
					   "aehilnors",
					   "aceipt",
					   "eimnopstw",
					   "aei" };

static bool is_alphanumeric(int c)
{
	return is_letter(c) || is_digit(c);
}

/* Words that are run together have a rare pair where they meet. Random letters have every other. */
static bool is_pronounceable(struct piece letters)
{
	size_t rare = 0;

	for (size_t i = 1; i < letters.length; i++)
		rare += !strchr(followers[(letters.bytes[i - 1] | ' ') - 'a'],
				letters.bytes[i] | ' ');
	return letters.length <= LONGEST_WORD &&
	       (rare < 2 || letters.length < 5 ||
		(rare == 2 && (letters.length == 5 || letters.length >= 12)));
}

/* "users", "getUserById" or "exportCSV", but not "xKqTzb" or "SUMMER". */
static bool is_word(struct piece letters)
{
	size_t humps = 0, short_humps = 0;

	if (letters.length >= SHORTEST_HEX && piece_all(letters, is_hex))
		return false;
	for (; letters.length; humps++) {
		struct piece hump = letters;
		size_t capitals = take_while(&letters, is_upper).length;
		size_t small = take_while(&letters, is_lower).length;

		if (capitals > (small ? 1 : LONGEST_ACRONYM)) {
			/* An acronym before a word, as in "getAPIKeys". */
			if (capitals > LONGEST_ACRONYM + 1 || small < 3)
				return false;
			take(&hump, capitals - 1);
			short_humps++;
		}
		hump.length -= letters.length;
		if (!small || hump.length < 3)
			short_humps += !piece_among(hump, "BY ID TO OF IN ON UP IS AS AT MY ME");
		else if (!is_pronounceable(hump))
			return false;
	}
	return humps == 1 || (short_humps <= 1 && 2 * short_humps <= humps);
}

static bool take_short_number(struct piece *from)
{
	size_t digits = take_while(from, is_digit).length;

	return digits == 1 || digits == 2;
}

bool segment_is_version(struct piece segment)
{
	if (!take_prefix(&segment, "v") || !take_short_number(&segment))
		return false;
	if (take_prefix(&segment, ".") || take_prefix(&segment, "alpha") ||
	    take_prefix(&segment, "beta"))
		take_short_number(&segment);
	return !segment.length;
}

static bool is_term(struct piece term)
{
	struct piece rest = term;
	struct piece letters = take_while(&rest, is_letter);
	bool is_numbered = letters.length && letters.length <= 5 && rest.length == 1;

	if ((!rest.length || is_numbered) && is_word(letters))
		return true;
	return segment_is_version(term) || piece_among(term, terms);
}

/* With its dot. Empty if it has none that is well known. */
static struct piece extension_of(struct piece segment)
{
	const uint8_t *dot = memrchr(segment.bytes, '.', segment.length);
	struct piece after;

	take(&segment, dot ? (size_t)(dot - segment.bytes) : segment.length);
	after = segment;
	take(&after, 1);
	if (!after.length || !piece_among(after, extensions))
		segment.length = 0;
	return segment;
}

bool segment_is_plain(struct piece segment)
{
	bool has_dots = false, has_dashes = false, has_capitals = false, ends_with_type = false;

	if (segment.length > LONGEST_SEGMENT)
		return false;
	if (segment_is_version(segment))
		return true;
	segment.length -= extension_of(segment).length;
	if (peek(segment, 0) == '.' || peek(segment, 0) == '_')
		take(&segment, 1);

	bool starts_small = is_lower(peek(segment, 0));

	for (int words = 1; segment.length; words++) {
		struct piece term = take_while(&segment, is_alphanumeric);
		int divider = peek(take(&segment, 1), 0);

		if (words > MOST_WORDS || (term.length && !is_term(term)) ||
		    (divider != -1 && divider != '-' && divider != '_' && divider != '.'))
			return false;
		has_dots |= divider == '.';
		has_dashes |= divider == '-' || divider == '_';
		ends_with_type = is_upper(peek(term, 0));
		while (term.length)
			has_capitals |= is_upper(take_byte(&term));
	}
	/* A route divides its words in one way. Base64 and people's names use both. */
	if (has_dashes && has_capitals)
		return false;
	/* "shop.Cart" is a service, but "example.com" and "ann.lee" are addresses. */
	return !has_dots || (starts_small && ends_with_type);
}

void name_add_id(struct name *name, struct piece segment)
{
	name_add(name, ID_SEGMENT);
	name_add_piece(name, extension_of(segment));
}
