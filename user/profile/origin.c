#include "profile/origin.h"

#include <string.h>

#include "util/prefix.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct marks {
	const char *const *functions;	/* how a name begins */
	const char *const *file_starts; /* how a path begins */
	const char *const *file_parts;	/* anywhere in a path */
};

/* Packages are tested first: they are installed inside the standard library's folder. */
/* clang-format off */
static const struct { struct marks package, standard; } languages[LANGUAGES] = {
	[LANGUAGE_PYTHON] = {
		{ .file_parts = LIST("/site-packages/", "/dist-packages/", ".egg/", "/bin/gunicorn",
				     "/bin/uvicorn", "/bin/celery", "/bin/flask") },
		{ .file_starts = LIST("<"), .file_parts = LIST("/lib/python3", "/lib64/python3") },
	},
	/* A class does not say which jar it came from, so these are the common publishers. */
	[LANGUAGE_JAVA] = {
		{ .functions = LIST("org.apache.", "org.eclipse.", "org.springframework.", "org.hibernate.",
				    "org.jboss.", "org.glassfish.", "org.postgresql.", "org.mariadb.",
				    "org.h2.", "org.sqlite.", "org.slf4j.", "org.jooq.", "org.xnio.",
				    "org.bouncycastle.", "org.json.", "org.yaml.", "org.redisson.",
				    "org.aspectj.", "org.bson.", "org.mybatis.", "org.thymeleaf.",
				    "com.fasterxml.", "com.google.", "com.mysql.", "com.mongodb.",
				    "com.zaxxer.", "com.squareup.", "com.amazonaws.", "com.rabbitmq.",
				    "com.microsoft.sqlserver.", "com.datastax.", "com.github.benmanes.",
				    "io.netty.", "io.grpc.", "io.vertx.", "io.undertow.", "io.quarkus.",
				    "io.micronaut.", "io.micrometer.", "io.lettuce.", "io.reactivex.",
				    "io.opentelemetry.", "io.ktor.", "io.dropwizard.", "io.javalin.",
				    "ch.qos.logback.", "net.bytebuddy.", "software.amazon.", "redis.clients.",
				    "oracle.", "okhttp3.", "okio.", "reactor.", "akka.", "feign.",
				    "jakarta.") },
		{ .functions = LIST("java.", "javax.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.",
				    "scala.", "groovy.", "clojure.") },
	},
	[LANGUAGE_GO] = {
		{ .file_starts = LIST("/usr/share/gocode/"), .file_parts = LIST("@v", "/vendor/") },
		{ .functions = LIST("archive/", "bufio.", "bytes.", "cmp.", "compress/", "container/",
				    "context.", "crypto.", "crypto/", "database/sql", "embed.", "encoding.",
				    "encoding/", "errors.", "expvar.", "fmt.", "hash.", "hash/", "html.",
				    "html/template", "image.", "image/", "io.", "io/", "iter.", "log.",
				    "log/s", "maps.", "math.", "math/", "mime.", "mime/", "net.", "net/", "os.",
				    "os/", "path.", "path/filepath", "reflect.", "regexp.", "regexp/",
				    "runtime.", "runtime/", "slices.", "sort.", "strconv.", "strings.",
				    "sync.", "sync/", "syscall.", "text/", "time.", "unicode.", "unicode/",
				    "unique.", "weak.", "internal/", "vendor/golang.org/") },
	},
	[LANGUAGE_JAVASCRIPT] = {
		{ .file_starts = LIST("/usr/share/nodejs/"), .file_parts = LIST("/node_modules/") },
		{ .file_starts = LIST("node:", "internal/") },
	},
	[LANGUAGE_PHP] = {
		.package = { .file_starts = LIST("/usr/share/php/"), .file_parts = LIST("/vendor/") },
	},
	[LANGUAGE_RUBY] = {
		{ .file_parts = LIST("/gems/", "/vendor_ruby/", "/site_ruby/", "/bin/puma", "/bin/bundle") },
		{ .file_starts = LIST("<internal:"), .file_parts = LIST("/lib/ruby/", "-linux-gnu/ruby/") },
	},
};
/* clang-format on */

static bool has_mark(const struct frame *frame, const struct marks *marks)
{
	for (const char *const *part = marks->file_parts; frame->file && part && *part; part++)
		if (strstr(frame->file, *part))
			return true;
	return starts_with_any(frame->function, marks->functions) ||
	       starts_with_any(frame->file, marks->file_starts);
}

enum code_origin frame_origin(const struct frame *frame)
{
	if (frame->language < LANGUAGE_GO || frame->language >= LANGUAGES)
		return ORIGIN_OWN;
	if (has_mark(frame, &languages[frame->language].package))
		return ORIGIN_PACKAGE;
	/* What is built in, or generated, has no file. */
	return !frame->file || !*frame->file ||
			       has_mark(frame, &languages[frame->language].standard)
		       ? ORIGIN_STANDARD
		       : ORIGIN_OWN;
}
