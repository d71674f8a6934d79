// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr: ask the RDMA address resolver, and see why it failed. */
#include <getopt.h>
#include <locale.h>
#include <string.h>

#include "ibaddr.h"

static const struct command {
	const char *name;
	const char *arguments;
	const char *purpose;
	int (*run)(char **argv);
} commands[] = {
	{ "resolve", " DST [from SRC] [dev DEV] [timeout MS]",
	  "Resolve one address or name, and show each step.", do_resolve },
	{ "check", " FILE [from SRC] [dev DEV] [timeout MS]",
	  "Resolve a whole host file (- for standard input), and list who failed.", do_check },
	{ "pending", "", "List the requests that are waiting.", do_pending },
	{ "failures", "", "List the latest failures, with their causes.", do_failures },
	{ "monitor", "", "Follow failures as they happen.", do_monitor },
	{ "stats", " [prometheus]", "Show the counters and the latency histogram.", do_stats },
};

static int usage(FILE *file, int status)
{
	fputs("Usage: ibaddr [-j | --json] COMMAND\n"
	      "       ibaddr { help | -V | --version }\n\n", file);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(file, "  %s%s\n      %s\n", commands[i].name, commands[i].arguments,
			commands[i].purpose);
	fputs("\nExit status: 0 success, 1 bad input, 2 a host failed or the kernel refused.\n", file);
	return status;
}

static int run_command(char **argv)
{
	if (!*argv)
		return usage(stderr, EXIT_INPUT);
	if (!strcmp(*argv, "help"))
		return usage(stdout, EXIT_OK);

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = &commands[i];

		if (strcmp(*argv, command->name))
			continue;
		if (!argv[1] || strcmp(argv[1], "help"))
			return command->run(argv + 1);

		printf("Usage: ibaddr [-j] %s%s\n%s\n", command->name, command->arguments,
		       command->purpose);
		return EXIT_OK;
	}
	die(EXIT_INPUT, "unknown command \"%s\"; try \"ibaddr help\"", *argv);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};

	for (;;) {
		switch (getopt_long_only(argc, argv, "jhV", options, NULL)) {
		case -1:
			return run_command(argv + optind);
		case 'j':
			json_output = true;
			break;
		case 'h':
			return usage(stdout, EXIT_OK);
		case 'V':
			puts("ibaddr " VERSION);
			return EXIT_OK;
		default:
			return usage(stderr, EXIT_INPUT);
		}
	}
}

int main(int argc, char **argv)
{
	int status;

	/* escape() keeps what is printable in this locale, and JSON has to be UTF-8. */
	setlocale(LC_CTYPE, "C.UTF-8");

	status = run(argc, argv);
	flush_output();
	return status;
}
