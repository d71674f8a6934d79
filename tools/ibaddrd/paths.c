// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The paths table: "SGID DGID NAME=VALUE...". */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddrd.h"

#define REQUIRED		UINT32_MAX
#define LID_UNICAST_MAX		0xbfff
#define DEFAULT_LIFETIME	18	/* 4.096 us * 2^18, about a second */
#define ROUTED_HOPLIMIT		64

/* By their codes in a path record: bytes, and Gb/s */
static const char *const mtus[] = { [1] = "256", "512", "1024", "2048", "4096" };
static const char *const rates[] = {
	[2] = "2.5", "10", "30", "5", "20", "40", "60", "80", "120", "14", "56", "112", "168",
	"25", "100", "200", "300", "28", "50", "400", "600", "800", [25] = "1600",
};

static const struct field {
	const char *name;
	uint32_t preset;
	uint32_t min;
	uint32_t max;
	const char *const *choices;
	const char *expected;
} fields[PATH_FIELDS] = {
	[PATH_SLID] = { "slid", REQUIRED, 1, LID_UNICAST_MAX, NULL, "a LID from 1 to 49151" },
	[PATH_DLID] = { "dlid", REQUIRED, 1, LID_UNICAST_MAX, NULL, "a LID from 1 to 49151" },
	[PATH_MTU] = { "mtu", REQUIRED, 1, ARRAY_SIZE(mtus) - 1, mtus,
		       "256, 512, 1024, 2048 or 4096" },
	[PATH_RATE] = { "rate", REQUIRED, 2, ARRAY_SIZE(rates) - 1, rates,
			"an InfiniBand rate in Gb/s, such as 56, 100 or 200" },
	[PATH_PKEY] = { "pkey", PKEY_DEFAULT, 1, 0xffff, NULL,
			"0x0001 to 0xffff with the 0x, and not 0x8000" },
	[PATH_SL] = { "sl", 0, 0, 15, NULL, "0 to 15" },
	[PATH_LIFETIME] = { "lifetime", DEFAULT_LIFETIME, 0, 63, NULL, "0 to 63" },
	[PATH_HOPLIMIT] = { "hoplimit", 0, 0, 255, NULL, "0 to 255" },
	[PATH_TCLASS] = { "tclass", 0, 0, 255, NULL, "0 to 255" },
	[PATH_FLOWLABEL] = { "flowlabel", 0, 0, 0xfffff, NULL, "0 to 0xfffff" },
};

static bool parse_choice(const struct field *field, const char *text, uint32_t *value)
{
	for (*value = field->min; *value <= field->max; ++*value)
		if (field->choices[*value] && !strcmp(text, field->choices[*value]))
			return true;
	return false;
}

static bool parse_value(enum path_field id, const char *text, uint32_t *value)
{
	const struct field *field = &fields[id];
	bool hex = !strncasecmp(text, "0x", 2);
	const char *digits = hex ? text + 2 : text;
	unsigned long number;

	if (field->choices)
		return parse_choice(field, text, value);
	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;

	number = strtoul(digits, NULL, hex ? 16 : 10);
	/* Tools print P_Keys in hex without a prefix, so "8001" could mean either. */
	if (id == PATH_PKEY && !(hex && number & PKEY_NUMBER))
		return false;

	*value = number;
	return number >= field->min && number <= field->max;
}

static enum verdict parse_setting(struct place *place, char *word, struct path *path, bool *given)
{
	char *text = strchr(word, '=');
	enum path_field id;

	if (!text)
		return bad_line(place, "expected NAME=VALUE without spaces, found \"%s\"", word);
	*text++ = '\0';

	for (id = 0; id < PATH_FIELDS && strcasecmp(word, fields[id].name); id++)
		;
	if (id == PATH_FIELDS)
		return bad_line(place, "unknown setting \"%s\"; see ibaddrd(8)", word);
	if (given[id])
		return bad_line(place, "%s is given twice", fields[id].name);
	if (!parse_value(id, text, &path->fields[id]))
		return bad_line(place, "%s is \"%s\"; expected %s", fields[id].name, text,
				fields[id].expected);

	given[id] = true;
	return LINE_ENTRY;
}

static enum verdict parse_path(struct place *place, char **words, int nr_words, void *entry)
{
	bool given[PATH_FIELDS] = {};
	struct path *path = entry;
	int i;

	if (nr_words == 1)
		return bad_line(place, "expected two GIDs and settings, found only \"%s\"",
				words[0]);
	if (!parse_gid(place, words[0], &path->key.sgid) ||
	    !parse_gid(place, words[1], &path->key.dgid))
		return LINE_BAD;

	for (i = 0; i < PATH_FIELDS; i++)
		path->fields[i] = fields[i].preset;
	/* With a lower hop limit the kernel sends no global header, and no router is crossed. */
	if (memcmp(&path->key.sgid, &path->key.dgid, sizeof(uint64_t)))
		path->fields[PATH_HOPLIMIT] = ROUTED_HOPLIMIT;

	for (i = 2; i < nr_words; i++)
		if (parse_setting(place, words[i], path, given) == LINE_BAD)
			return LINE_BAD;
	for (i = 0; i < PATH_FIELDS; i++)
		if (path->fields[i] == REQUIRED)
			return bad_line(place, "%s= is missing", fields[i].name);

	path->key.partition = path->fields[PATH_PKEY] & PKEY_NUMBER;
	return LINE_ENTRY;
}

static void print_path(const void *entry)
{
	char sgid[INET6_ADDRSTRLEN], dgid[INET6_ADDRSTRLEN];
	const struct path *path = entry;
	enum path_field id;

	printf("%s %s", inet_ntop(AF_INET6, &path->key.sgid, sgid, sizeof(sgid)),
	       inet_ntop(AF_INET6, &path->key.dgid, dgid, sizeof(dgid)));
	for (id = 0; id < PATH_FIELDS; id++) {
		if (fields[id].choices)
			printf(" %s=%s", fields[id].name, fields[id].choices[path->fields[id]]);
		else
			printf(id == PATH_PKEY ? " %s=0x%04x" : " %s=%u", fields[id].name,
			       path->fields[id]);
	}
	putchar('\n');
}

const struct format paths_format = {
	.name = "paths",
	.key_name = "GIDs and partition",
	.key_size = sizeof(struct path_key),
	.entry_size = sizeof(struct path),
	.parse = parse_path,
	.print = print_path,
};
