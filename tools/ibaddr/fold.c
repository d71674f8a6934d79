// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Many host names in few words, as Slurm writes them: gpu-[001-064,070],login1. */
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#define MAX_DIGITS 15

/* What a run of names has in common: all but one number */
struct shape {
	const char *name;
	size_t prefix;
	const char *suffix;
	const char *digits;
	int base;
};

static int compare_hosts(const void *left, const void *right)
{
	const struct host *a = *(const struct host **)left, *b = *(const struct host **)right;

	return address_compare(&a->dst, &b->dst) ?: strverscmp(a->name, b->name);
}

/* Return: the length of the number that @name has in the shape, or 0 if it has another shape */
static size_t number_in(const struct shape *shape, const char *name)
{
	size_t len;

	if (strncmp(name, shape->name, shape->prefix))
		return 0;
	len = strspn(name + shape->prefix, shape->digits);
	return len <= MAX_DIGITS && !strcmp(name + shape->prefix + len, shape->suffix) ? len : 0;
}

/* Return: whether the two differ in one number only */
static bool find_shape(const struct host *a, const struct host *b, struct shape *shape)
{
	bool hex = strchr(a->name, ':') && !strchr(a->name, '.');
	size_t prefix = 0;

	*shape = (struct shape){
		.name = a->name,
		.digits = hex ? "0123456789abcdef" : "0123456789",
		.base = hex ? 16 : 10,
	};
	while (a->name[prefix] && a->name[prefix] == b->name[prefix])
		prefix++;
	while (prefix && strchr(shape->digits, a->name[prefix - 1]))
		prefix--;

	shape->prefix = prefix;
	shape->suffix = a->name + prefix + strspn(a->name + prefix, shape->digits);
	return number_in(shape, a->name) && number_in(shape, b->name);
}

/* Whether @b has the next number, with as many leading zeros as a range would give it */
static bool follows(const struct shape *shape, const char *a, const char *b)
{
	unsigned long long number = strtoull(strndupa(a + shape->prefix, number_in(shape, a)), NULL,
					     shape->base);
	char next[MAX_DIGITS + 2];
	size_t len = snprintf(next, sizeof(next), shape->base == 16 ? "%0*llx" : "%0*llu",
			      (int)number_in(shape, a), number + 1);

	return len == number_in(shape, b) && !strncmp(next, b + shape->prefix, len);
}

static void print_part(const char *raw, size_t len)
{
	char text[NAME_SIZE * 2];

	fputs(escape(strndupa(raw, len), text, sizeof(text)), stdout);
}

static void print_number(const struct shape *shape, char before, const struct host *host)
{
	putchar(before);
	print_part(host->name + shape->prefix, number_in(shape, host->name));
}

/* Return: how many hosts it printed */
static size_t print_run(const struct host **hosts, size_t count)
{
	struct shape shape;
	size_t i = 0;

	if (count == 1 || !find_shape(hosts[0], hosts[1], &shape)) {
		print_part(hosts[0]->name, strlen(hosts[0]->name));
		return 1;
	}

	print_part(shape.name, shape.prefix);
	for (; i < count && number_in(&shape, hosts[i]->name); i++) {
		size_t first = i;

		print_number(&shape, first ? ',' : '[', hosts[first]);
		while (i + 1 < count && follows(&shape, hosts[i]->name, hosts[i + 1]->name))
			i++;
		if (i > first)
			print_number(&shape, '-', hosts[i]);
	}
	putchar(']');
	print_part(shape.suffix, strlen(shape.suffix));
	return i;
}

/* It sorts @hosts. */
void fold_print(const struct host **hosts, size_t count)
{
	qsort(hosts, count, sizeof(*hosts), compare_hosts);
	for (size_t i = 0; i < count;) {
		if (i)
			putchar(',');
		i += print_run(hosts + i, count - i);
	}
}
