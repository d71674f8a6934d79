/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Names with ranges in brackets, such as rack[1-4]n[01-16,20]. */
#ifndef IBADDR_HOSTRANGE_H
#define IBADDR_HOSTRANGE_H

#include <stddef.h>
#include <stdint.h>

/* A count stops at this, so that no pattern makes it overflow. */
#define HOSTRANGE_MANY UINT32_MAX

size_t hostrange_span(const char *text, const char *stops);
const char *hostrange_count(const char *pattern, uint64_t *count);
void hostrange_expand(const char *pattern, void (*take)(const char *name, void *data), void *data);

#endif /* IBADDR_HOSTRANGE_H */
