// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Text that is safe and readable on a terminal. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#include "ibaddr.h"

#define COLUMNS 80
#define ERASE_LINE "\r\033[K"

static bool progress_shown;

static void erase_progress(void)
{
	if (progress_shown)
		fputs(ERASE_LINE, stderr);
	progress_shown = false;
}

/* On a terminal, keep one line up to date until @done reaches @total. */
void progress(const char *what, size_t done, size_t total)
{
	static size_t last_permille = SIZE_MAX;
	size_t permille = 1000 * done / total;

	if (permille == last_permille || total == 1)
		return;
	last_permille = permille;

	erase_progress();
	if (done < total && isatty(STDERR_FILENO)) {
		fprintf(stderr, "%s: %zu of %zu", what, done, total);
		progress_shown = true;
	}
}

/*
 * Any user chooses a process's name, and root reads it. So whatever is not a
 * printable character in UTF-8 becomes \xNN, as does the backslash itself.
 */
char *escape(const char *raw, char *text, size_t size)
{
	size_t used = 0;

	while (*raw && used + sizeof("\\xNN") <= size) {
		mbstate_t state = {};
		wchar_t c;
		size_t len = mbrtowc(&c, raw, strnlen(raw, 4), &state);

		if (len <= 4 && iswprint(c) && c != '\\') {
			memcpy(text + used, raw, len);
			used += len;
			raw += len;
		} else {
			used += sprintf(text + used, "\\x%02x", (unsigned char)*raw++);
		}
	}
	text[used] = '\0';
	return text;
}

_Noreturn void die(int status, const char *format, ...)
{
	char raw[8192], text[4 * sizeof(raw)];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);

	erase_progress();
	fprintf(stderr, "ibaddr: %s\n", escape(raw, text, sizeof(text)));
	exit(status);
}

void *must(void *allocated)
{
	if (!allocated)
		die(EXIT_FAILED, "out of memory");
	return allocated;
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
}

struct duration duration(uint64_t ns)
{
	struct duration out;

	if (ns < 999500)
		snprintf(out.text, sizeof(out.text), "%.0fus", ns / 1e3);
	else if (ns < 999500000)
		snprintf(out.text, sizeof(out.text), "%.3gms", ns / 1e6);
	else
		snprintf(out.text, sizeof(out.text), "%.2fs", ns / 1e9);
	return out;
}

/* @text starts in column @indent, after @label, and so does each further line. */
void print_wrapped(FILE *file, const char *label, int indent, const char *text)
{
	while (*text) {
		size_t len = strlen(text), room = COLUMNS - indent;

		if (len > room) {
			const char *space = memrchr(text, ' ', room + 1);

			len = space ? (size_t)(space - text) : strcspn(text, " ");
		}
		fprintf(file, "%-*s%.*s\n", indent, label, (int)len, text);
		text += len + strspn(text + len, " ");
		label = "";
	}
}
