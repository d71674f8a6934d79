// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * /etc/hosts, read once. The C library reads all of it again for each name, and a
 * cluster's has a line for each rail of each node.
 */
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#define BLANKS " \t\r\n"

static struct entry {
	char *name;
	unsigned int line;
	struct address address;
} *entries;
static size_t nr_entries;

/* Return: the next line's first word or "", with the others but no comment in @rest; or NULL */
static char *next_line(FILE *file, char **rest)
{
	static size_t size;
	static char *line;

	if (!file || getline(&line, &size, file) < 0)
		return NULL;
	*strchrnul(line, '#') = '\0';
	return strtok_r(line, BLANKS, rest) ?: "";
}

/* Whether the name service would take what the file says, and ask nobody else */
static bool comes_first(void)
{
	FILE *file = fopen("/etc/nsswitch.conf", "re");
	bool first = false;
	char *word, *rest;

	while ((word = next_line(file, &rest))) {
		if (strcmp(word, "hosts:"))
			continue;
		word = strtok_r(NULL, BLANKS, &rest);
		first = word && !strcmp(word, "files") && rest[strspn(rest, BLANKS)] != '[';
	}
	if (file)
		fclose(file);
	return first;
}

static int compare_names(const void *a, const void *b)
{
	return strcasecmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static int compare_entries(const void *a, const void *b)
{
	return compare_names(a, b) ?:
	       (int)(((const struct entry *)a)->line - ((const struct entry *)b)->line);
}

void etchosts_read(int family)
{
	FILE *file = comes_first() ? fopen("/etc/hosts", "re") : NULL;
	struct entry entry = {};
	char *word, *rest;

	for (; (word = next_line(file, &rest)); entry.line++) {
		if (!address_parse(word, &entry.address) ||
		    (family != AF_UNSPEC && family != address_family(&entry.address)))
			continue;
		while ((word = strtok_r(NULL, BLANKS, &rest))) {
			entry.name = must(strdup(word));
			entries = grow(entries, nr_entries, sizeof(entry));
			entries[nr_entries++] = entry;
		}
	}
	if (file)
		fclose(file);
	if (entries)
		qsort(entries, nr_entries, sizeof(entry), compare_entries);
}

/* Add the addresses of @name to @found, in the order of the file. */
void etchosts_find(char *name, struct found *found)
{
	const struct entry key = { .name = name }, *entry;

	entry = entries ? bsearch(&key, entries, nr_entries, sizeof(key), compare_names) : NULL;
	if (!entry)
		return;

	while (entry > entries && !compare_names(entry - 1, &key))
		entry--;
	for (; entry < entries + nr_entries && !compare_names(entry, &key); entry++)
		found_add(found, &entry->address);
}

void etchosts_free(void)
{
	while (nr_entries)
		free(entries[--nr_entries].name);
	free(entries);
	entries = NULL;
}
