// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddrd: answers the kernel's IP-to-GID and path-record queries from tables. */
#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ibaddrd.h"

#define EXIT_USAGE 2

static const char help[] =
	"Usage: ibaddrd [--hosts FILE] [--paths FILE | --leave-paths] [--check | --dump]\n"
	"Answer the kernel's IP-to-GID and path-record queries from tables.\n"
	"\n"
	"  --hosts FILE    lines of: ADDRESS GID\n"
	"  --paths FILE    lines of: SGID DGID slid=LID dlid=LID mtu=BYTES rate=GBPS ...\n"
	"  --leave-paths   never reply to path-record queries\n"
	"  --check         validate the files and exit\n"
	"  --dump          print the tables as they were understood and exit\n"
	"  -h, --help      print this text\n"
	"  -V, --version   print the version\n"
	"\n"
	"It stays in the foreground and needs CAP_NET_ADMIN. SIGHUP reloads the files.\n";

static struct {
	const char *hosts;
	const char *paths;
	bool leave_paths;
	bool check;
	bool dump;
} options;

[[noreturn]] static void misuse(void)
{
	say("try \"ibaddrd --help\"");
	exit(EXIT_USAGE);
}

[[noreturn]] static void finish_output(void)
{
	if (fflush(stdout) || ferror(stdout)) {
		say("cannot write: %s", strerror(errno));
		exit(EXIT_FAILURE);
	}
	exit(EXIT_SUCCESS);
}

static void set_file(const char **file, const char *option)
{
	if (*file) {
		say("%s can be given only once", option);
		misuse();
	}
	*file = optarg;
}

static void parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "hosts", required_argument, NULL, 'H' },
		{ "paths", required_argument, NULL, 'P' },
		{ "leave-paths", no_argument, NULL, 'L' },
		{ "check", no_argument, NULL, 'C' },
		{ "dump", no_argument, NULL, 'D' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "hV", known, NULL)) != -1) {
		switch (option) {
		case 'H':
			set_file(&options.hosts, "--hosts");
			break;
		case 'P':
			set_file(&options.paths, "--paths");
			break;
		case 'L':
			options.leave_paths = true;
			break;
		case 'C':
			options.check = true;
			break;
		case 'D':
			options.dump = true;
			break;
		case 'h':
			fputs(help, stdout);
			finish_output();
		case 'V':
			puts("ibaddrd " VERSION);
			finish_output();
		default:
			misuse();
		}
	}

	if (optind < argc)
		say("unexpected \"%s\"; name a file with --hosts or --paths", argv[optind]);
	else if (!options.hosts && !options.paths)
		say("give a table with --hosts or --paths");
	else if (options.paths && options.leave_paths)
		say("--paths and --leave-paths exclude each other");
	else
		return;
	misuse();
}

static void free_tables(struct tables *tables)
{
	table_free(&tables->hosts);
	table_free(&tables->paths);
}

static void summarize(const struct table *table, const char *file)
{
	if (table->ignored)
		say("%s: %s: %zu, host names ignored: %zu", file, table->format->name, table->count,
		    table->ignored);
	else if (file)
		say("%s: %s: %zu", file, table->format->name, table->count);
}

/* Both or neither. A fault in the first does not hide those in the second. */
static bool load_tables(struct tables *tables)
{
	bool hosts_good = table_load(&tables->hosts, &hosts_format, options.hosts);
	bool paths_good = table_load(&tables->paths, &paths_format, options.paths);

	if (!hosts_good || !paths_good) {
		free_tables(tables);
		return false;
	}
	summarize(&tables->hosts, options.hosts);
	summarize(&tables->paths, options.paths);
	return true;
}

/* A thread of its own, so that queries are answered while a long file is read */
static void *reload_on_signal(void *signals)
{
	struct tables tables;
	int number;

	while (!sigwait(signals, &number)) {
		if (!load_tables(&tables)) {
			say("not reloaded; the old tables stay in use");
			continue;
		}
		server_swap_tables(&tables);
		free_tables(&tables);
		say("reloaded");
	}
	return NULL;
}

static int inspect(void)
{
	struct tables tables;

	if (!load_tables(&tables))
		return EXIT_FAILURE;

	if (options.dump) {
		table_print(&tables.hosts);
		table_print(&tables.paths);
	}
	free_tables(&tables);
	finish_output();
}

static int run(void)
{
	static sigset_t hangup;
	struct tables tables;
	pthread_t reloader;
	int err;

	sigemptyset(&hangup);
	sigaddset(&hangup, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &hangup, NULL);
	/* Losing the reader of the log is no reason to stop answering. */
	signal(SIGPIPE, SIG_IGN);

	if (!load_tables(&tables))
		return EXIT_FAILURE;
	server_swap_tables(&tables);
	if (!server_open())
		return EXIT_FAILURE;

	err = pthread_create(&reloader, NULL, reload_on_signal, &hangup);
	if (err) {
		say("cannot start a thread: %s", strerror(err));
		return EXIT_FAILURE;
	}

	say("ready");
	notify_ready();
	server_run(options.leave_paths);
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	return options.check || options.dump ? inspect() : run();
}
