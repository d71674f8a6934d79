// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the doctor has found, and the text that it is made of. All of it lasts until the exit. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "doctor.h"

[[gnu::format(printf, 1, 0)]] static char *text_of_list(const char *format, va_list args)
{
	char *text;

	return must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_of_list(format, args);
	va_end(args);
	return text;
}

char *text_shown(const char *raw)
{
	size_t size = 4 * strlen(raw) + 1;

	return escape(raw, must(malloc(size)), size);
}

/* Return: @raw as one word of a POSIX shell, which a terminal can show */
char *text_quoted(const char *raw)
{
	const char *c = raw;
	size_t size;
	FILE *file;
	char *text;

	while (*c && (isalnum((unsigned char)*c) || strchr("+,-./=@_", *c)))
		c++;
	if (!*c)
		return text_of("%s", raw);

	file = must(open_memstream(&text, &size));
	fputc('\'', file);
	for (c = raw; *c; c += printable(c) ?: 1) {
		if (*c == '\'')
			fputs("'\\''", file);
		else if (printable(c))
			fwrite(c, 1, printable(c), file);
		else
			fprintf(file, "'\"$(printf '\\%03o')\"'", (unsigned char)*c);
	}
	fputc('\'', file);
	return must(fclose(file) ? NULL : text);
}

void finding_add(const struct fault *fault, const struct netdev *netdev, const char *format, ...)
{
	struct finding finding = { .fault = fault, .netdev = netdev };
	va_list args;

	va_start(args, format);
	finding.message = text_of_list(format, args);
	va_end(args);

	patient.findings = grow(patient.findings, patient.nr_findings, sizeof(finding));
	patient.findings[patient.nr_findings++] = finding;
}

/* Add a command to the latest finding. */
void finding_mend(const char *format, ...)
{
	struct finding *finding = &patient.findings[patient.nr_findings - 1];
	va_list args;

	finding->commands = grow(finding->commands, finding->nr_commands, sizeof(char *));
	va_start(args, format);
	finding->commands[finding->nr_commands++] = text_of_list(format, args);
	va_end(args);
}
