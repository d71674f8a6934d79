// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Text that is safe and readable on a terminal. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#include "ibaddr.h"

#define COLUMNS 80
#define PROGRESS_MS 100
#define ERASE_LINE "\r\033[K"

int error_status = EXIT_FAILED;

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
	static uint64_t next_ms;

	if (done == total) {
		erase_progress();
		next_ms = 0;
	} else if (total > 1 && now_ms() >= next_ms) {
		next_ms = now_ms() + PROGRESS_MS;
		erase_progress();
		progress_shown = isatty(STDERR_FILENO);
		if (progress_shown)
			fprintf(stderr, "%s: %zu of %zu", what, done, total);
	}
}

/*
 * Unicode's format characters and line separators. They count as printable, but
 * hide or reorder the text around them.
 */
static bool is_format(wchar_t c)
{
	static const wchar_t ranges[][2] = {
		{ 0x00ad, 0x00ad }, { 0x0600, 0x0605 }, { 0x061c, 0x061c }, { 0x06dd, 0x06dd },
		{ 0x070f, 0x070f }, { 0x0890, 0x0891 }, { 0x08e2, 0x08e2 }, { 0x180e, 0x180e },
		{ 0x200b, 0x200f }, { 0x2028, 0x202e }, { 0x2060, 0x206f }, { 0xfeff, 0xfeff },
		{ 0xfff9, 0xfffb }, { 0x110bd, 0x110bd }, { 0x110cd, 0x110cd },
		{ 0x13430, 0x1343f }, { 0x1bca0, 0x1bca3 }, { 0x1d173, 0x1d17a },
		{ 0xe0000, 0xe007f },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges) && c >= ranges[i][0]; i++)
		if (c <= ranges[i][1])
			return true;
	return false;
}

/* Return: the length of the first character in UTF-8, or 0 if it must not reach a terminal */
size_t printable(const char *raw)
{
	mbstate_t state = {};
	size_t len;
	wchar_t c;

	if (*raw >= ' ' && *raw <= '~')
		return 1;
	len = mbrtowc(&c, raw, strnlen(raw, 4), &state);
	return len <= 4 && iswprint(c) && !is_format(c) ? len : 0;
}

/*
 * Any user chooses a process's name, and root reads it. So whatever is not a
 * printable character in UTF-8 becomes \xNN, as does the backslash itself.
 */
char *escape(const char *raw, char *text, size_t size)
{
	size_t used = 0;

	while (*raw && used + sizeof("\\xNN") <= size) {
		size_t len = printable(raw);

		if (len && *raw != '\\') {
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

[[noreturn]] void die(int status, const char *format, ...)
{
	char raw[8192], text[4 * sizeof(raw)];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);

	erase_progress();
	fprintf(stderr, "ibaddr: %s\n", escape(raw, text, sizeof(text)));
	exit(status == EXIT_FAILED ? error_status : status);
}

void *must(void *allocated)
{
	if (!allocated)
		die(EXIT_FAILED, "out of memory");
	return allocated;
}

/* Return: @array, which has @count elements and only ever grew here, with room for one more */
void *grow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : must(reallocarray(array, 2 * count ?: 1, size));
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

uint64_t now_ms(void)
{
	return now_ns() / 1000000;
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
