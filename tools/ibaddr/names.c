// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the kernel's numbers are called. */
#include <string.h>
#include <strings.h>

#include "ibaddr.h"

#define NAME_IN(names, i) ((i) < ARRAY_SIZE(names) ? (names)[i] : "unknown")

const char *origin_name(unsigned int origin)
{
	static const char * const names[] = {
		[IB_ADDR_ORIGIN_CM] = "cm",
		[IB_ADDR_ORIGIN_VERBS] = "verbs",
		[IB_ADDR_ORIGIN_CLIENT] = "client",
		[IB_ADDR_ORIGIN_IBADDR] = "ibaddr",
	};

	return NAME_IN(names, origin);
}

const char *outcome_name(unsigned int outcome)
{
	static const char * const names[] = {
		[IB_ADDR_OUTCOME_IMMEDIATE] = "immediate",
		[IB_ADDR_OUTCOME_WAITED] = "waited",
		[IB_ADDR_OUTCOME_FAILED] = "failed",
		[IB_ADDR_OUTCOME_CANCELLED] = "cancelled",
	};

	return NAME_IN(names, outcome);
}

const char *via_name(unsigned int via)
{
	static const char * const names[] = {
		[IB_ADDR_VIA_NONE] = "none",
		[IB_ADDR_VIA_LOCAL] = "local",
		[IB_ADDR_VIA_LINK] = "link",
		[IB_ADDR_VIA_GATEWAY] = "gateway",
		[IB_ADDR_VIA_IB_ROUTER] = "ib-router",
	};

	return NAME_IN(names, via);
}

const char *nud_name(unsigned int state)
{
	/* By bit, from NUD_INCOMPLETE up */
	static const char * const names[] = {
		"NONE", "INCOMPLETE", "REACHABLE", "STALE", "DELAY", "PROBE", "FAILED", "NOARP",
		"PERMANENT",
	};

	return NAME_IN(names, (unsigned int)ffs(state));
}

const char *errno_name(int error)
{
	return strerrorname_np(error) ?: "unknown";
}
