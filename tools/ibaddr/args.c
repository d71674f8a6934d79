// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The words that follow a command. */
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddr.h"

void args_end(char **argv)
{
	if (*argv)
		die(EXIT_INPUT, "unexpected \"%s\"; try \"ibaddr help\"", *argv);
}

/* A zone and "dev" may both name the device, if they agree. */
void args_set_device(struct options *options, unsigned int ifindex)
{
	if (options->ifindex && options->ifindex != ifindex)
		die(EXIT_INPUT, "two different devices are given");
	options->ifindex = ifindex;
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
	unsigned int ifindex = if_nametoindex(text);

	if (!ifindex)
		die(EXIT_INPUT, "there is no net device \"%s\"; see \"ip link\"", text);
	args_set_device(options, ifindex);
}

static void parse_timeout(const char *text, struct options *options)
{
	unsigned long ms = strtoul(text, NULL, 10);

	if (!*text || text[strspn(text, "0123456789")] || ms > IB_ADDR_MAX_TIMEOUT_MS)
		die(EXIT_INPUT, "timeout \"%s\" is not a number of milliseconds from 0 to %d", text,
		    IB_ADDR_MAX_TIMEOUT_MS);
	options->timeout_ms = ms;
}

void args_options(char **argv, struct options *options)
{
	*options = (struct options){ .timeout_ms = IB_ADDR_DEFAULT_TIMEOUT_MS };

	for (; *argv; argv += 2) {
		void (*parse)(const char *text, struct options *options) =
			!strcmp(*argv, "from") ? parse_from :
			!strcmp(*argv, "dev") ? parse_dev :
			!strcmp(*argv, "timeout") ? parse_timeout : NULL;

		if (!parse)
			break;
		if (!argv[1])
			die(EXIT_INPUT, "\"%s\" needs a value", *argv);
		parse(argv[1], options);
	}
	args_end(argv);
}
