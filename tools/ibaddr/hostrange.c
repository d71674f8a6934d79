// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 *	pattern	= { text | group }
 *	group	= "[" item { "," item } "]"
 *	item	= N "-" N | N ":" N [ ":" N ] | { digit | group }
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "hostrange.h"
#include "ibaddr.h"

#define DIGITS		"0123456789"
#define MAX_DIGITS	18
#define MAX_GROUPS	64

struct range {
	uint64_t first, last, step;
	int width;
};

/* A stretch of a pattern, and what is to follow it */
struct part {
	const char *text, *end;
	const struct part *next;
};

struct expansion {
	char *name;
	void (*take)(const char *name, void *data);
	void *data;
};

/* Like strcspn(), but blind to what is in brackets. */
size_t hostrange_span(const char *text, const char *stops)
{
	const char *c = text;

	for (size_t depth = 0; *c && (depth || !strchr(stops, *c)); c++)
		depth += (*c == '[') - (*c == ']' && depth);
	return c - text;
}

static const char *item_end(const char *item)
{
	return item + hostrange_span(item, ",]");
}

static bool is_range(const char *item)
{
	char mark = item[strspn(item, DIGITS)];

	return mark == '-' || mark == ':';
}

/* Return: how many digits the number has, or 0 if there is none that fits. */
static int read_number(const char **text, uint64_t *number)
{
	size_t digits = strspn(*text, DIGITS);

	*number = strtoull(*text, NULL, 10);
	*text += digits;
	return digits <= MAX_DIGITS ? digits : 0;
}

static const char *read_range(const char *text, struct range *range)
{
	const char *malformed = "has a range that is not like [1-4] or [01:16], with up to 18 digits";
	const char *end = item_end(text);
	bool padded;
	int width;
	char mark;

	range->step = 1;
	range->width = read_number(&text, &range->first);
	mark = *text++;
	padded = *text == '0';
	width = read_number(&text, &range->last);
	if (mark == ':' && *text == ':') {
		text++;
		if (!read_number(&text, &range->step))
			return malformed;
	}

	if (!range->width || !width || !range->step || text != end)
		return malformed;
	if (range->last < range->first)
		return "has a range that runs backwards";
	if (padded && width != range->width)
		return "has a range whose ends are padded to different widths";
	return NULL;
}

static const char *count_part(const char *text, const char *end, bool in_group, uint64_t *count);

/* @text points to the opening bracket, and is left at the closing one. */
static const char *count_group(const char **text, uint64_t *count)
{
	*count = 0;
	do {
		const char *item = *text + 1, *problem;
		struct range range;
		uint64_t names = 0;

		*text = item_end(item);
		if (!**text)
			return "has a bracket that is not closed";
		if (*text == item)
			return "has an empty place in its brackets";

		problem = is_range(item) ? read_range(item, &range) :
					   count_part(item, *text, true, &names);
		if (problem)
			return problem;
		if (is_range(item))
			names = (range.last - range.first) / range.step + 1;
		*count = MIN(*count + names, HOSTRANGE_MANY);
	} while (**text == ',');
	return NULL;
}

static const char *count_part(const char *text, const char *end, bool in_group, uint64_t *count)
{
	for (*count = 1; text < end; text++) {
		if (*text == '[') {
			uint64_t names;
			const char *problem = count_group(&text, &names);

			if (problem)
				return problem;
			*count = MIN(*count * names, HOSTRANGE_MANY);
		} else if (*text == ']') {
			return "has a bracket that was not opened";
		} else if (in_group && !strchr(DIGITS, *text)) {
			return "has something other than numbers and ranges in its brackets";
		}
	}
	return NULL;
}

/*
 * Count the names of @pattern without making them.
 *
 * Return: NULL, or what is wrong, as the rest of a sentence that starts with @pattern.
 */
const char *hostrange_count(const char *pattern, uint64_t *count)
{
	size_t groups = 0;
	const char *c;

	/* Each takes a level of recursion. */
	for (c = pattern; *c; c++)
		groups += *c == '[';
	if (groups > MAX_GROUPS)
		return "has more than 64 pairs of brackets";
	return count_part(pattern, c, false, count);
}

static void expand(const struct expansion *expansion, char *out, const struct part *part)
{
	const char *mark = NULL;
	struct part rest;

	for (; part; part = part->next) {
		mark = memchr(part->text, '[', part->end - part->text);
		out = mempcpy(out, part->text, (mark ?: part->end) - part->text);
		if (mark)
			break;
	}
	if (!mark) {
		*out = '\0';
		expansion->take(expansion->name, expansion->data);
		return;
	}

	rest = *part;
	rest.text = mark + 1 + hostrange_span(mark + 1, "]") + 1;
	while (*mark != ']') {
		struct part item = { mark + 1, item_end(mark + 1), &rest };
		struct range range;

		mark = item.end;
		if (!is_range(item.text)) {
			expand(expansion, out, &item);
			continue;
		}
		read_range(item.text, &range);
		for (uint64_t n = range.first; n <= range.last; n += range.step)
			expand(expansion, out + sprintf(out, "%0*" PRIu64, range.width, n), &rest);
	}
}

/* Give @take each name of a pattern that hostrange_count() has passed, in Slurm's order. */
void hostrange_expand(const char *pattern, void (*take)(const char *name, void *data), void *data)
{
	struct part whole = { pattern, pattern + strlen(pattern), NULL };
	/* No name is longer than its pattern. */
	struct expansion expansion = { must(strdup(pattern)), take, data };

	expand(&expansion, expansion.name, &whole);
	free(expansion.name);
}
