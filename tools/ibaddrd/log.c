// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Messages, one line each on standard error. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "ibaddrd.h"

#define MESSAGE_MAX (PATH_MAX + 2048)

/* Messages quote files, whose bytes must neither drive a terminal nor hide in the text. */
void say(const char *format, ...)
{
	char text[MESSAGE_MAX], shown[4 * MESSAGE_MAX], *out = shown;
	const char *in;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	for (in = text; *in; in++)
		out += sprintf(out, *in >= ' ' && *in <= '~' ? "%c" : "\\x%02x", (uint8_t)*in);
	*out = '\0';
	fprintf(stderr, "ibaddrd: %s\n", shown);
}

enum verdict bad_line(struct place *place, const char *format, ...)
{
	char cause[MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);

	say("%s:%u: %s", place->file, place->line, cause);
	place->errors++;
	return LINE_BAD;
}
