// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The words that follow a command. */
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#define MAX_GID_INDEX 65535

void args_end(char **argv)
{
	if (*argv)
		die(EXIT_INPUT, "unexpected \"%s\"; try \"ibaddr help\"", *argv);
}

/* A zone, a GID and "dev" may all name the device, if they agree. */
void args_set_device(struct options *options, unsigned int ifindex)
{
	if (options->ifindex && options->ifindex != ifindex)
		die(EXIT_INPUT, "two different devices are given");
	options->ifindex = ifindex;
}

/* Return: the number, or -1 if @text is none from 0 to @max */
long args_number(const char *text, unsigned int max)
{
	unsigned long number = strtoul(text, NULL, 10);

	return *text && !text[strspn(text, "0123456789")] && number <= max ? (long)number : -1;
}

static void parse_from(const char *text, struct options *options)
{
	struct host source = {};
	const char *problem = host_parse(text, &source);

	if (problem || !source.dst.len)
		die(EXIT_INPUT, "source \"%s\" %s", text, problem ?: "is not an IP address");
	options->src = source.dst;
	if (source.ifindex)
		args_set_device(options, source.ifindex);
}

static void parse_dev(const char *text, struct options *options)
{
	unsigned int ifindex = network_ifindex(text);

	if (ifindex)
		args_set_device(options, ifindex);
	else if (options->rdma_port && strcmp(options->rdma_port, text))
		die(EXIT_INPUT, "two different devices are given");
	else
		options->rdma_port = text;
}

static void parse_gid(const char *text, struct options *options)
{
	options->gid_index = args_number(text, MAX_GID_INDEX);
	if (options->gid_index < 0)
		die(EXIT_INPUT, "gid \"%s\" is not an index from 0 to %d; a GID itself goes after \"from\"",
		    text, MAX_GID_INDEX);
}

static void parse_timeout(const char *text, struct options *options)
{
	long ms = args_number(text, IB_ADDR_MAX_TIMEOUT_MS);

	if (ms < 0)
		die(EXIT_INPUT, "timeout \"%s\" is not a number of milliseconds from 0 to %d", text,
		    IB_ADDR_MAX_TIMEOUT_MS);
	options->timeout_ms = ms;
}

static void parse_rails(const char *text, struct options *options)
{
	options->rails = text;
}

static void parse_names(const char *text, struct options *options)
{
	plan_check_pattern(text);
	options->names = text;
}

static void parse_echo(const char *text, struct options *options)
{
	options->echo = !strcmp(text, "on");
	if (!options->echo && strcmp(text, "off"))
		die(EXIT_INPUT, "echo \"%s\" is neither \"on\" nor \"off\"", text);
}

static const struct keyword {
	const char *word;
	void (*parse)(const char *text, struct options *options);
	bool for_check;
} keywords[] = {
	{ "from", parse_from, false },
	{ "dev", parse_dev, false },
	{ "gid", parse_gid, false },
	{ "timeout", parse_timeout, false },
	{ "rails", parse_rails, true },
	{ "names", parse_names, true },
	{ "echo", parse_echo, true },
};

static const struct keyword *find_keyword(const char *word, bool for_check)
{
	for (size_t i = 0; word && i < ARRAY_SIZE(keywords); i++)
		if (!strcmp(word, keywords[i].word) && (for_check || !keywords[i].for_check))
			return &keywords[i];
	return NULL;
}

/* After network_read() */
void args_options(char **argv, bool for_check, struct options *options)
{
	const struct keyword *keyword;

	*options = (struct options){
		.timeout_ms = IB_ADDR_DEFAULT_TIMEOUT_MS,
		.gid_index = -1,
		.echo = for_check,
	};

	for (; (keyword = find_keyword(*argv, for_check)); argv += 2) {
		if (!argv[1])
			die(EXIT_INPUT, "\"%s\" needs a value", *argv);
		keyword->parse(argv[1], options);
	}
	args_end(argv);

	if (options->rails &&
	    (options->src.len || options->ifindex || options->rdma_port || options->gid_index >= 0))
		die(EXIT_INPUT, "\"rails\" does not go with \"from\", \"dev\" or \"gid\"");
}
