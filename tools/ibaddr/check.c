// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibaddr check: a whole host file on every rail, before a job. peer.h has the outline. */
#include <stdlib.h>
#include <sys/param.h>

#include "peer.h"

/* The text shows the module's record only for a peer that has a line to itself. */
#define MAX_KEPT_RESULTS 4096

static void count_peer(struct tally *tally, const struct peer *peer)
{
	tally->peers++;
	tally->resolved += peer->resolved;
	tally->verified += peer->verified;
	tally->portless += peer->resolved && peer->cause == &cause_no_rdma_port;
	tally->unchecked += peer->verdict == UNCHECKED;
	tally->failed += peer->verdict == FAILED;
}

/* This host's own address answers on a rail that is cut off, and a wrong name on none. */
static void count_on_rail(struct rail *rail, const struct peer *peer)
{
	unsigned int ifindex;

	count_peer(&rail->tally, peer);
	if (peer->dst.len && peer->verdict != UNCHECKED &&
	    !network_owners(&peer->dst, peer->ifindex, &ifindex)) {
		rail->remote++;
		rail->remote_failed += peer->verdict == FAILED && !peer->verified;
	}
}

static void check_wave(struct peers *wave, const struct options *options, struct survey *survey)
{
	static size_t kept;
	bool by_module = !batch_refusal();

	/*
	 * rdma_cm would resolve too, but the module tells more, and keeps our
	 * failures from pushing those of applications out of its record.
	 */
	if (by_module)
		batch_resolve(wave, options);
	if (options->echo || !by_module)
		echo_run(wave, options);

	neighbours_read_macs(wave);
	if (!options->echo || !stations_ask(wave, options))
		survey->stations_unheard = true;
	stations_judge(wave);
	if (survey->may_delete)
		neighbours_forget(wave);

	report_wave(wave, options);
	for_each_peer(peer, wave) {
		count_peer(&survey->tally, peer);
		if (peer->rail)
			count_on_rail(peer->rail, peer);
		if (!peer->cause || ++kept > MAX_KEPT_RESULTS) {
			free(peer->result);
			peer->result = NULL;
		}
	}
}

static void judge_rail(struct rail *rail, const struct options *options)
{
	bool others_work = false;

	for (size_t i = 0; i < rails.count; i++)
		others_work |= rails.list[i]->remote > rails.list[i]->remote_failed;
	rail->is_suspect = others_work && rail->remote > 1 && rail->remote_failed == rail->remote;

	if (!(rail->link->flags & IFF_RUNNING)) {
		rail->cause = cause_of(IB_ADDR_CAUSE_LINK_DOWN);
		rail->verdict = FAILED;
	} else if (!rail->tally.peers) {
		rail->cause = &cause_unused_rail;
		rail->verdict = UNCHECKED;
	}

	/* Resolution alone speaks only for the addresses in the file. */
	if (!options->echo)
		rail->verdict = PASSED;
}

static int exit_status(const struct survey *survey)
{
	enum verdict worst = survey->tally.failed ? FAILED :
			     survey->tally.unchecked ? UNCHECKED : PASSED;

	for (size_t i = 0; i < rails.count; i++)
		worst = MAX(worst, rails.list[i]->verdict);
	for (size_t i = 0; i < ARRAY_SIZE(survey->tables); i++)
		if (survey->tables[i].need > survey->tables[i].limit)
			worst = FAILED;
	return worst == FAILED ? EXIT_FAILED : worst == UNCHECKED ? EXIT_UNCHECKED : EXIT_OK;
}

static int do_check(char **argv)
{
	struct survey survey = {};
	struct peers peers, wave;
	struct options options;
	struct host *hosts;
	uint64_t start;
	size_t count;

	if (!*argv)
		die(EXIT_INPUT, "check needs a host file, or - for standard input");

	/* From here on, an error says nothing about the hosts. */
	error_status = EXIT_UNCHECKED;
	network_read();
	args_options(argv + 1, true, &options);
	hosts = hostfile_read(*argv, &count);

	start = now_ns();
	rails_settle_device(&options);
	rails_choose(&options);
	plan_peers(hosts, count, &options, &peers);
	neighbours_survey(&peers, &survey);

	wave = (struct peers){ .list = peers.list };
	while (wave.list + wave.count < peers.list + peers.count) {
		neighbours_next_wave(&peers, &wave, &survey);
		check_wave(&wave, &options, &survey);
	}
	survey.elapsed_ns = now_ns() - start;

	for (size_t i = 0; i < rails.count; i++)
		judge_rail(rails.list[i], &options);
	report_end(&peers, &options, &survey);
	return exit_status(&survey);
}

const struct command check_command = {
	.name = "check",
	.arguments = " FILE [names PATTERN] [rails LIST] [echo on|off]\n"
		     "        [from SRC] [dev DEV] [gid INDEX] [timeout MS]",
	.purpose = "Reach each host of a file (- for standard input) over RDMA, on every rail.",
	.run = do_check,
};
