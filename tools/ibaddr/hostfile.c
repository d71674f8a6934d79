// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Host files, one host a line:
 *
 *	HOST			plain, or a batch system's node file
 *	HOST slots=4		Open MPI, also with USER@ in front
 *	HOST:4			MPICH; an IPv6 address then needs brackets
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddr.h"

#define MAX_HOSTS	100000
#define MAX_LINE_LEN	4096
#define BLANKS		" \t\f\v"
#define DIGITS		"0123456789"
#define LIST_MARKS	",;"
#define UTF8_BOM	"\xef\xbb\xbf"

struct reader {
	FILE *file;
	const char *path;
	unsigned long line;
	struct host *hosts;
	size_t count;
	void *seen;
};

static _Noreturn void reject(const struct reader *reader, const char *word, const char *problem)
{
	die(EXIT_INPUT, "%s:%lu: \"%s\" %s", reader->path, reader->line, word, problem);
}

/* Not getline(), which would take all memory for a file without line ends. */
static bool read_line(struct reader *reader, char line[MAX_LINE_LEN + 1])
{
	size_t len = 0;
	int c;

	reader->line++;
	while ((c = getc(reader->file)) != EOF && c != '\n' && c != '\r') {
		if (!c)
			die(EXIT_INPUT, "%s:%lu: this is not text in ASCII or UTF-8", reader->path,
			    reader->line);
		if (len == MAX_LINE_LEN)
			die(EXIT_INPUT, "%s:%lu: the line is longer than %d bytes", reader->path,
			    reader->line, MAX_LINE_LEN);
		line[len++] = c;
	}
	line[len] = '\0';

	if (c == '\r') {
		int next = getc(reader->file);

		if (next != '\n')
			ungetc(next, reader->file);
	}
	if (ferror(reader->file))
		die(EXIT_INPUT, "cannot read %s: %s", reader->path, strerror(errno));
	return len || c != EOF;
}

/* Settings and counts mean nothing here, but a second host must not go unchecked. */
static void check_settings(const struct reader *reader, char *rest)
{
	while (*(rest += strspn(rest, BLANKS))) {
		char *word = rest;

		rest += strcspn(rest, BLANKS "=");
		if (rest[strspn(rest, BLANKS)] == '=') {
			rest += strspn(rest, BLANKS "=");
			rest += strcspn(rest, BLANKS);
		} else if (word + strspn(word, DIGITS) != rest) {
			*rest = '\0';
			reject(reader, word, "is not a setting such as slots=4; put one host on a line");
		}
	}
}

/* MVAPICH puts an adapter and a port after the count. More fields are an IPv6 address. */
static bool is_count(const char *text)
{
	size_t digits = strspn(text + 1, DIGITS);
	int fields = 0;

	for (const char *c = text; *c; c++)
		fields += *c == ':';

	return *text == ':' && digits && (!text[1 + digits] || text[1 + digits] == ':') &&
	       fields <= 3 && !strstr(text, "::") && !strpbrk(text, LIST_MARKS);
}

/* Return: @word without its user, brackets and count. Anything else stays, to be refused. */
static char *bare_host(char *word)
{
	char *end = word + strcspn(word, "@" LIST_MARKS);
	struct address address;

	if (*end == '@')
		word = end + 1;

	end = strchr(word, ']');
	if (*word == '[' && end && (!end[1] || is_count(end + 1))) {
		*end = '\0';
		return word + 1;
	}

	/* Hex digits and several colons are an IPv6 address, even if a mistyped one. */
	end = strchr(strchr(word, '%') ?: word, ':');
	if (!end || address_parse(word, &address) ||
	    (end != strrchr(word, ':') && !word[strspn(word, DIGITS "abcdefABCDEF:")]))
		return word;
	if (is_count(end))
		*end = '\0';
	return word;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Node files repeat a host for each of its cores. */
static void add_host(struct reader *reader, const char *name)
{
	struct host host = { .line = reader->line };
	const char *problem;

	if (tfind(name, &reader->seen, compare_names))
		return;

	problem = host_parse(name, &host);
	if (problem)
		reject(reader, name, problem);
	if (reader->count == MAX_HOSTS)
		die(EXIT_INPUT, "%s:%lu: more than %d different hosts; check the file in parts",
		    reader->path, reader->line, MAX_HOSTS);

	host.name = must(strdup(name));
	must(tsearch(host.name, &reader->seen, compare_names));
	reader->hosts[reader->count++] = host;
}

static void parse_line(struct reader *reader, char *line)
{
	char *word;

	if (!strncmp(line, UTF8_BOM, strlen(UTF8_BOM)))
		line += strlen(UTF8_BOM);
	*strchrnul(line, '#') = '\0';

	word = strtok_r(line, BLANKS, &line);
	if (word) {
		add_host(reader, bare_host(word));
		check_settings(reader, line);
	}
}

/* Return: the different hosts, in order. A file with any fault ends the program. */
struct host *hostfile_read(const char *path, size_t *count)
{
	bool piped = !strcmp(path, "-");
	struct reader reader = {
		.hosts = must(calloc(MAX_HOSTS, sizeof(struct host))),
		.path = piped ? "standard input" : path,
	};
	char line[MAX_LINE_LEN + 1];

	reader.file = piped ? stdin : fopen(path, "r");
	if (!reader.file)
		die(EXIT_INPUT, "cannot open %s: %s", path, strerror(errno));

	while (read_line(&reader, line))
		parse_line(&reader, line);
	if (!reader.count)
		die(EXIT_INPUT, "%s names no host", reader.path);

	fclose(reader.file);
	*count = reader.count;
	return reader.hosts;
}
