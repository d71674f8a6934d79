// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr: ask the RDMA address resolver, and see why it failed. */
#include <getopt.h>
#include <locale.h>
#include <string.h>

#include "ibaddr.h"

bool all_namespaces;

static const struct command *const commands[] = {
	&resolve_command, &check_command, &doctor_command, &pending_command, &failures_command,
	&monitor_command, &stats_command,
};

static int usage(FILE *file, int status)
{
	fputs("Usage: ibaddr [-j | --json] [-a | --all] COMMAND\n"
	      "       ibaddr { help | -V | --version }\n\n", file);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(file, "  %s%s\n      %s\n", commands[i]->name, commands[i]->arguments,
			commands[i]->purpose);
	fputs("\nExit status: 0 success, 1 bad input, 2 a host failed or the kernel refused,\n"
	      "3 check could not check everything.\n", file);
	return status;
}

static int run_command(char **argv)
{
	if (!*argv)
		return usage(stderr, EXIT_INPUT);
	if (!strcmp(*argv, "help"))
		return usage(stdout, EXIT_OK);

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = commands[i];

		if (strcmp(*argv, command->name))
			continue;
		if (all_namespaces && !command->takes_all)
			die(EXIT_INPUT, "\"%s\" does not take --all", command->name);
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
		{ "all", no_argument, NULL, 'a' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};

	for (;;) {
		switch (getopt_long_only(argc, argv, "ajhV", options, NULL)) {
		case -1:
			return run_command(argv + optind);
		case 'j':
			json_output = true;
			break;
		case 'a':
			all_namespaces = true;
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
