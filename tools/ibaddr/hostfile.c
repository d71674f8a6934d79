// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which hosts a file names. ibaddr-hostfile.5 describes the forms. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "hostrange.h"
#include "ibaddr.h"
#include "words.h"

#define MAX_HOSTS	100000
/* Repeats count too, or a small file could keep the program busy for hours. */
#define MAX_EXPANDED	1000000
#define DIGITS		"0123456789"

enum section {
	SECTION_HOSTS,
	SECTION_CHILDREN,
	SECTION_VARS,
};

struct reader {
	struct words words;
	enum section section;
	struct host *hosts;
	size_t count;
	uint64_t expanded;

	/* Trees of names */
	void *seen;
	void *aliases;		/* those that stand for an ansible_host */
	size_t nr_aliases;
	void *targets;		/* those that a setting gave, and so are no aliases */
};

static bool consists_of(const char *text, const char *set)
{
	return !text[strspn(text, set)];
}

/* Case means nothing in a name or an address, but it does in a zone. */
static int compare_names(const void *a, const void *b)
{
	size_t len = strcspn(a, "%");

	if (len != strcspn(b, "%"))
		return len < strcspn(b, "%") ? -1 : 1;
	return strncasecmp(a, b, len) ?: strcmp((const char *)a + len, (const char *)b + len);
}

static void check_room(const struct reader *reader, size_t count)
{
	if (count == MAX_HOSTS)
		die(EXIT_INPUT, "%s:%lu: more than %d different hosts; check the file in parts",
		    reader->words.path, reader->words.line, MAX_HOSTS);
}

/* Node files repeat a host for each of its cores. Return: the name as it is kept. */
static const char *add_host(struct reader *reader, const char *name)
{
	char **known = tfind(name, &reader->seen, compare_names);
	struct host host = { .line = reader->words.line };
	const char *problem;

	if (known)
		return *known;

	problem = host_parse(name, &host);
	if (problem)
		words_reject(&reader->words, name, problem);
	check_room(reader, reader->count);

	host.name = must(strdup(name));
	must(tsearch(host.name, &reader->seen, compare_names));
	reader->hosts[reader->count++] = host;
	return host.name;
}

static void add_name(const char *name, void *reader)
{
	add_host(reader, name);
}

static void add_alias(struct reader *reader, const char *name)
{
	if (tfind(name, &reader->aliases, compare_names))
		return;
	check_room(reader, reader->nr_aliases++);
	must(tsearch(must(strdup(name)), &reader->aliases, compare_names));
}

/* An inventory gives a host's address once, and lists it by its alias in other groups. */
static void drop_aliases(struct reader *reader)
{
	size_t kept = 0;

	for (const struct host *host = reader->hosts; host < reader->hosts + reader->count; host++) {
		if (tfind(host->name, &reader->aliases, compare_names) &&
		    !tfind(host->name, &reader->targets, compare_names))
			free(host->name);
		else
			reader->hosts[kept++] = *host;
	}
	reader->count = kept;
}

/* MVAPICH puts an adapter and a port after the count. More fields are an IPv6 address. */
static bool is_count(const char *text)
{
	size_t digits = strspn(text + 1, DIGITS);
	int fields = 0;

	for (const char *c = text; *c; c++)
		fields += *c == ':';

	return *text == ':' && digits && (!text[1 + digits] || text[1 + digits] == ':') &&
	       fields <= 3 && !strstr(text, "::") && !strchr(text, ';');
}

/* Return: the closing bracket, if @word starts with a pair that holds no mere numbers. */
static char *enclosure(char *word)
{
	char *end = *word == '[' ? word + 1 + hostrange_span(word + 1, "]") : NULL;

	return end && *end && word + strspn(word, DIGITS "[],-") < end ? end : NULL;
}

/* Return: @word without its user, enclosing brackets and count. Anything else stays. */
static char *bare_host(char *word)
{
	char *end = word + strcspn(word, "@;");
	struct address address;

	if (*end == '@')
		word = end + 1;

	end = enclosure(word);
	if (end && (!end[1] || is_count(end + 1))) {
		*end = '\0';
		return word + 1;
	}

	/* Hex digits and several colons are an IPv6 address, even if a mistyped one. */
	end = strchr(word, '%') ?: word;
	end += hostrange_span(end, ":");
	if (!*end || address_parse(word, &address) ||
	    (strchr(end + 1, ':') && consists_of(word, DIGITS "abcdefABCDEF:[],-")))
		return word;
	if (is_count(end))
		*end = '\0';
	return word;
}

static void add_pattern(struct reader *reader, const char *pattern)
{
	uint64_t count;
	const char *problem = hostrange_count(pattern, &count);

	if (problem)
		words_reject(&reader->words, pattern, problem);
	if (count > MAX_HOSTS)
		words_reject(&reader->words, pattern, "stands for more than 100000 hosts");
	if (count > 1)
		reader->expanded += count;
	if (reader->expanded > MAX_EXPANDED)
		words_reject(&reader->words, pattern,
			     "takes the ranges of this file beyond 1000000 names, with repeats");
	hostrange_expand(pattern, add_name, reader);
}

static void add_list(struct reader *reader, char *list)
{
	while (*(list += strspn(list, ","))) {
		char *pattern = list;

		list += hostrange_span(list, ",");
		if (*list)
			*list++ = '\0';
		add_pattern(reader, bare_host(pattern));
	}
}

static bool is_ansible_host(const struct word *word)
{
	return word->value && (!strcasecmp(word->text, "ansible_host") ||
			       !strcasecmp(word->text, "ansible_ssh_host"));
}

static bool gives_address(const struct word *word)
{
	return is_ansible_host(word) || (word->value && !strcasecmp(word->text, "ifhn"));
}

/*
 * Counts and most settings mean nothing here, but a second host must not go unchecked.
 *
 * Return: the setting that gives the host's address, or one without a value.
 */
static struct word read_settings(struct reader *reader)
{
	struct word word, address = {};

	while (words_next(&reader->words, &word)) {
		if (!word.value && !consists_of(word.text, DIGITS))
			words_reject(&reader->words, word.text,
				     "is not a setting such as slots=4; put a comma between hosts");
		if (!gives_address(&word))
			continue;
		if (address.value && compare_names(address.value, word.value))
			words_reject(&reader->words, word.value, "is a second address for one host");
		address = word;
	}
	return address;
}

static void add_by_setting(struct reader *reader, char *word, const struct word *address,
			   bool in_list)
{
	const char *host = in_list || strchr(word, ',') ? NULL : bare_host(word);

	if (!host || strchr(host, '['))
		words_reject(&reader->words, address->value, "is one address for a list or a range");

	must(tsearch(add_host(reader, address->value), &reader->targets, compare_names));
	if (is_ansible_host(address))
		add_alias(reader, host);
}

/* Ansible's [GROUP], [GROUP:children] and [GROUP:vars]. An address in brackets is none. */
static bool enter_section(struct reader *reader, char *word)
{
	const char *end = enclosure(word), *kind = word + strcspn(word, ":]");
	struct word extra;

	if (!end || end[1] || consists_of(word, DIGITS "[.]") || strpbrk(word + 1, "[,%"))
		return false;

	if (kind == end || !strcasecmp(kind, ":hosts]"))
		reader->section = SECTION_HOSTS;
	else if (!strcasecmp(kind, ":children]"))
		reader->section = SECTION_CHILDREN;
	else if (!strcasecmp(kind, ":vars]"))
		reader->section = SECTION_VARS;
	else
		return false;

	if (words_next(&reader->words, &extra))
		words_reject(&reader->words, word, "is a group's heading, and needs a line to itself");
	return true;
}

/* Open MPI's "rank N=HOST". Return: the host, or NULL with nothing read. */
static char *rank_host(struct reader *reader, const char *first)
{
	struct words before = reader->words;
	struct word word;

	if (strcasecmp(first, "rank") || !words_next(&reader->words, &word) || !word.value ||
	    !consists_of(word.text, DIGITS)) {
		reader->words = before;
		return NULL;
	}
	if (*word.value == '+')
		words_reject(&reader->words, word.value,
			     "is a place in the job's allocation; check that list of hosts instead");
	if (!*word.value)
		words_reject(&reader->words, word.text, "is a rank without a host");
	return word.value;
}

static void read_hosts(struct reader *reader, struct word word)
{
	struct word address;
	bool in_list = false;

	while (!word.value && word.text[strlen(word.text) - 1] == ',') {
		add_list(reader, word.text);
		if (!words_next(&reader->words, &word))
			return;
		in_list = true;
	}
	if (word.value)
		words_reject(&reader->words, word.text, "is a setting, where a host should be");

	address = read_settings(reader);
	if (address.value)
		add_by_setting(reader, word.text, &address, in_list);
	else
		add_list(reader, word.text);
}

static void read_line(struct reader *reader)
{
	struct word word;

	if (!words_next(&reader->words, &word) || (!word.value && enter_section(reader, word.text)))
		return;

	if (reader->section == SECTION_HOSTS) {
		if (!word.value)
			word.text = rank_host(reader, word.text) ?: word.text;
		read_hosts(reader, word);
	} else if (is_ansible_host(&word)) {
		words_reject(&reader->words, word.text,
			     "is set for a whole group; give it on each host's line");
	}
}

static void keep_name(void *)
{
}

/* Return: the different hosts, in order. A file with any fault ends the program. */
struct host *hostfile_read(const char *path, size_t *count)
{
	struct reader reader = { .hosts = must(calloc(MAX_HOSTS, sizeof(struct host))) };

	words_open(&reader.words, path);
	while (words_next_line(&reader.words))
		read_line(&reader);
	words_close(&reader.words);

	drop_aliases(&reader);
	if (!reader.count)
		die(EXIT_INPUT, "%s names no host", reader.words.path);

	tdestroy(reader.seen, keep_name);
	tdestroy(reader.targets, keep_name);
	tdestroy(reader.aliases, free);
	*count = reader.count;
	return reader.hosts;
}
