// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a text file of one entry a line to a sorted table. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddrd.h"

#define MAX_LINE	1024
#define MAX_LINES	10000000
#define MAX_ERRORS	20
#define UTF8_BOM	"\xef\xbb\xbf"

static size_t row_size(const struct table *table)
{
	return table->format->entry_size + sizeof(uint32_t);
}

static char *row_at(const struct table *table, size_t index)
{
	return table->rows + index * row_size(table);
}

static uint32_t *line_of(const struct table *table, const void *row)
{
	return (uint32_t *)((char *)row + table->format->entry_size);
}

bool parse_gid(struct place *place, const char *word, struct in6_addr *gid)
{
	if (inet_pton(AF_INET6, word, gid) != 1)
		bad_line(place, "\"%s\" is not a GID; write it like fe80::2:c903:0:1", word);
	else if (IN6_IS_ADDR_UNSPECIFIED(gid) || IN6_IS_ADDR_MULTICAST(gid))
		bad_line(place, "\"%s\" is not the GID of a port: it is zero or multicast", word);
	else
		return true;
	return false;
}

/* Return: false at the end of the file, or of what can be read as lines of text. */
static bool read_line(FILE *stream, struct place *place, char *line)
{
	int c = getc_unlocked(stream);
	size_t len = 0;

	if (c == EOF)
		return false;
	if (++place->line > MAX_LINES) {
		bad_line(place, "the file has more than %d lines", MAX_LINES);
		return false;
	}

	for (; c != EOF && c != '\n' && c != '\r'; c = getc_unlocked(stream)) {
		if (!c) {
			bad_line(place, "a NUL byte; the file must be ASCII or UTF-8 text");
			return false;
		}
		if (len == MAX_LINE) {
			bad_line(place, "the line is longer than %d bytes", MAX_LINE);
			return false;
		}
		line[len++] = c;
	}
	line[len] = '\0';

	if (c == '\r') {
		c = getc_unlocked(stream);
		if (c != '\n')
			ungetc(c, stream);
	}
	return true;
}

static int split(char *line, char **words)
{
	char *word, *rest;
	int count = 0;

	if (!strncmp(line, UTF8_BOM, strlen(UTF8_BOM)))
		line += strlen(UTF8_BOM);
	*strchrnul(line, '#') = '\0';

	for (word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
		words[count++] = word;
	return count;
}

static bool make_room(struct table *table, size_t *capacity)
{
	char *rows;

	if (table->count < *capacity)
		return true;

	*capacity = 2 * *capacity + 64;
	rows = reallocarray(table->rows, *capacity, row_size(table));
	if (rows)
		table->rows = rows;
	return rows;
}

static void read_rows(struct table *table, FILE *stream, struct place *place)
{
	char line[MAX_LINE + 1], *words[MAX_LINE / 2], *row;
	enum verdict verdict;
	size_t capacity = 0;
	int nr_words;

	while (place->errors < MAX_ERRORS && read_line(stream, place, line) && !ferror(stream)) {
		nr_words = split(line, words);
		if (!nr_words)
			continue;
		if (!make_room(table, &capacity)) {
			bad_line(place, "out of memory");
			return;
		}

		row = row_at(table, table->count);
		*line_of(table, row) = place->line;
		verdict = table->format->parse(place, words, nr_words, row);
		table->count += verdict == LINE_ENTRY;
		table->ignored += verdict == LINE_IGNORED;
	}
}

static int compare_rows(const void *a, const void *b, void *data)
{
	const struct table *table = data;

	return memcmp(a, b, table->format->key_size) ?:
	       (int)*line_of(table, a) - (int)*line_of(table, b);
}

/* Of the rows with one key, keep the first. The others have to agree with it. */
static void sort_rows(struct table *table, struct place *place)
{
	const struct format *format = table->format;
	size_t i, kept = 1;

	if (!table->count)
		return;

	qsort_r(table->rows, table->count, row_size(table), compare_rows, table);
	for (i = 1; i < table->count && place->errors < MAX_ERRORS; i++) {
		const char *first = row_at(table, kept - 1), *row = row_at(table, i);

		if (memcmp(first, row, format->key_size)) {
			memmove(row_at(table, kept++), row, row_size(table));
		} else if (memcmp(first, row, format->entry_size)) {
			place->line = *line_of(table, row);
			bad_line(place, "disagrees with line %u, which has the same %s",
				 *line_of(table, first), format->key_name);
		}
	}
	table->count = kept;
}

/* No @file gives an empty table. So does any fault, and it has been reported. */
bool table_load(struct table *table, const struct format *format, const char *file)
{
	struct place place = { .file = file };
	FILE *stream;

	*table = (struct table){ .format = format };
	if (!file)
		return true;

	stream = fopen(file, "re");
	if (stream)
		read_rows(table, stream, &place);
	if (!stream || ferror(stream)) {
		say("%s: %s", file, strerror(errno));
		place.errors++;
	}
	if (stream)
		fclose(stream);

	sort_rows(table, &place);
	if (place.errors >= MAX_ERRORS)
		say("%s: giving up after %d errors", file, MAX_ERRORS);
	if (place.errors)
		table_free(table);
	return !place.errors;
}

void table_free(struct table *table)
{
	free(table->rows);
	*table = (struct table){ .format = table->format };
}

struct wanted {
	const void *key;
	size_t size;
};

static int compare_key(const void *data, const void *row)
{
	const struct wanted *wanted = data;

	return memcmp(wanted->key, row, wanted->size);
}

const void *table_find(const struct table *table, const void *key)
{
	struct wanted wanted = { key, table->format->key_size };

	if (!table->count)
		return NULL;
	return bsearch(&wanted, table->rows, table->count, row_size(table), compare_key);
}

void table_print(const struct table *table)
{
	size_t i;

	for (i = 0; i < table->count; i++)
		table->format->print(row_at(table, i));
}
