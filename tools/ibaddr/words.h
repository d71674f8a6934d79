/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The lines of a host file, as words without the comments. */
#ifndef IBADDR_WORDS_H
#define IBADDR_WORDS_H

#include <stdio.h>

struct words {
	FILE *file;
	const char *path;
	unsigned long line;
	unsigned long comment_line;	/* where a block comment that is still open began */
	char *text;
	const char *next;
	char *store;
	char *spare;			/* the part of @store that this line's words have left */
};

/* It lasts until the next line is read. */
struct word {
	char *text;
	char *value;			/* NULL unless it is a setting, TEXT=VALUE */
};

void words_open(struct words *words, const char *path);
bool words_next_line(struct words *words);
bool words_next(struct words *words, struct word *word);
void words_close(struct words *words);
[[noreturn]] void words_reject(const struct words *words, const char *word, const char *problem);

#endif /* IBADDR_WORDS_H */
