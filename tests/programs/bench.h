/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Shared by the benchmark programs, each of which prints one time in seconds. */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline void insist(int holds, const char *what)
{
	if (!holds)
		err(1, "%s", what);
}

#define MUST(condition) insist(!!(condition), #condition)

static inline double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

#endif
