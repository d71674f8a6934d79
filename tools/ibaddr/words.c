// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The lines of a host file, as words without the comments. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddr.h"
#include "words.h"

/* Slurm hands a job its nodes in one environment variable, which can be this long. */
#define MAX_LINE_LEN	131072
#define MAX_QUOTED_LEN	300
#define BLANKS		" \t\f\v"
#define UTF8_BOM	"\xef\xbb\xbf"

/* A @path of "-" is standard input. */
void words_open(struct words *words, const char *path)
{
	bool piped = !strcmp(path, "-");

	*words = (struct words){
		.path = piped ? "standard input" : path,
		.text = must(malloc(MAX_LINE_LEN + 1)),
		/* At worst each byte makes a word, with a value. */
		.store = must(malloc(3 * MAX_LINE_LEN)),
	};
	words->file = piped ? stdin : fopen(path, "r");
	if (!words->file)
		die(EXIT_INPUT, "cannot open %s: %s", path, strerror(errno));
}

void words_close(struct words *words)
{
	if (words->comment_line)
		die(EXIT_INPUT, "%s:%lu: this comment is not closed", words->path,
		    words->comment_line);
	fclose(words->file);
	free(words->text);
	free(words->store);
}

[[noreturn]] void words_reject(const struct words *words, const char *word, const char *problem)
{
	die(EXIT_INPUT, "%s:%lu: \"%.*s%s\" %s", words->path, words->line, MAX_QUOTED_LEN, word,
	    strlen(word) > MAX_QUOTED_LEN ? "..." : "", problem);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Not getline(), which would take all memory for a file without line ends. */
bool words_next_line(struct words *words)
{
	size_t len = 0;
	int c;

	words->line++;
	while ((c = getc(words->file)) != EOF && c != '\n' && c != '\r') {
		if (!c)
			die(EXIT_INPUT, "%s:%lu: this is not text in ASCII or UTF-8", words->path,
			    words->line);
		if (len == MAX_LINE_LEN)
			die(EXIT_INPUT, "%s:%lu: the line is longer than %d bytes", words->path,
			    words->line, MAX_LINE_LEN);
		words->text[len++] = c;
	}
	words->text[len] = '\0';

	if (c == '\r') {
		int next = getc(words->file);

		if (next != '\n')
			ungetc(next, words->file);
	}
	if (ferror(words->file))
		die(EXIT_INPUT, "cannot read %s: %s", words->path, strerror(errno));

	words->next = words->text + (starts_with(words->text, UTF8_BOM) ? strlen(UTF8_BOM) : 0);
	words->spare = words->store;
	return len || c != EOF;
}

/* MPICH puts a colon before a setting. */
static bool is_setting_mark(const char *c)
{
	if (*c++ != ':' || !isalpha((unsigned char)*c))
		return false;
	while (isalnum((unsigned char)*c) || *c == '_')
		c++;
	return *c == '=';
}

static void skip_gap(struct words *words)
{
	bool first = words->spare == words->store;
	const char *c = words->next;

	while (*c) {
		if (words->comment_line) {
			const char *end = strstr(c, "*/");

			c = end ? end + 2 : c + strlen(c);
			if (end)
				words->comment_line = 0;
		} else if (starts_with(c, "/*")) {
			words->comment_line = words->line;
			c += 2;
		} else if (*c == '#' || starts_with(c, "//") || (*c == ';' && first)) {
			c += strlen(c);
		} else if (strchr(BLANKS, *c) || is_setting_mark(c)) {
			c++;
		} else {
			break;
		}
	}
	words->next = c;
}

static char *keep(struct words *words, size_t len)
{
	char *kept = words->spare;

	words->spare = mempcpy(kept, words->next, len);
	*words->spare++ = '\0';
	words->next += len;
	return kept;
}

static size_t span(const char *text, const char *stops, bool slash_comments)
{
	const char *c = text;

	while (*c && !strchr(stops, *c) && !is_setting_mark(c) &&
	       !(slash_comments && (starts_with(c, "//") || starts_with(c, "/*"))))
		c++;
	return c - text;
}

static char *read_value(struct words *words)
{
	const char *start = words->next + strspn(words->next, BLANKS), *end;
	char *value;

	/* In "a= b=c", a is empty. */
	if (start != words->next && start[span(start, BLANKS "#=", false)] == '=')
		return keep(words, 0);
	words->next = start;

	/* The slashes of a path or a URL start no comment, but those after a number do. */
	if (*start != '"' && *start != '\'')
		return keep(words, span(start, BLANKS "#", isdigit((unsigned char)*start)));

	for (end = start + 1; *end != *start; end += *start == '"' && *end == '\\' && end[1] ? 2 : 1)
		if (!*end)
			words_reject(words, start, "has a quote that is not closed");

	words->next++;
	value = keep(words, end - words->next);
	words->next++;
	return value;
}

/* Return: false at the end of the line. */
bool words_next(struct words *words, struct word *word)
{
	skip_gap(words);
	if (!*words->next)
		return false;

	word->text = keep(words, span(words->next, BLANKS "#=", true));
	word->value = NULL;
	words->next += strspn(words->next, BLANKS);
	if (*words->next == '=') {
		words->next++;
		word->value = read_value(words);
	}
	return true;
}
