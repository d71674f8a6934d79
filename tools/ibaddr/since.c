// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The TIME of "ibaddr failures since TIME". */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "ibaddr.h"

/* Later times would not fit in nanoseconds. */
#define MAX_SECONDS ((int64_t)(UINT64_MAX / NS_PER_SEC - 1))

/* Return: what follows the digits at @text, or NULL if there are none or too many */
static const char *read_number(const char *text, int64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	*number = strtoll(text, &end, 10);
	return *number <= MAX_SECONDS ? end : NULL;
}

static bool parse_age(const char *text, struct timespec *time)
{
	static const char units[] = "smhd";
	static const int seconds[] = { 1, 60, 3600, 86400 };
	int64_t number;
	const char *unit = read_number(text, &number);

	if (!unit || strlen(unit) != 1 || !strchr(units, *unit))
		return false;

	clock_gettime(CLOCK_REALTIME, time);
	time->tv_sec -= number * seconds[strchr(units, *unit) - units];
	return true;
}

static const char *read_fraction(const char *text, struct timespec *time)
{
	long weight = NS_PER_SEC;

	if (*text != '.' || !isdigit((unsigned char)text[1]))
		return text;
	while (isdigit((unsigned char)*++text)) {
		weight /= 10;
		time->tv_nsec += (*text - '0') * weight;
	}
	return text;
}

static bool parse_epoch(const char *text, struct timespec *time)
{
	int64_t seconds;
	const char *rest = *text == '@' ? read_number(text + 1, &seconds) : NULL;

	if (!rest)
		return false;
	time->tv_sec = seconds;
	return !*read_fraction(rest, time);
}

static bool parse_date(const char *text, const char *format, struct timespec *time)
{
	struct tm tm = { .tm_isdst = -1 };
	const char *rest = strptime(text, format, &tm);

	if (!rest)
		return false;
	if (strstr(format, "%T"))
		rest = read_fraction(rest, time);
	if (*rest && strcmp(rest, "Z"))
		return false;

	time->tv_sec = *rest ? timegm(&tm) : mktime(&tm);
	return time->tv_sec <= MAX_SECONDS;
}

/* Return: nanoseconds since 1970 */
uint64_t since_parse(const char *text)
{
	static const char * const formats[] = { "%FT%T", "%F %T", "%FT%R", "%F %R", "%F" };
	struct timespec time = {};
	bool known = parse_age(text, &time) || parse_epoch(text, &time);

	for (size_t i = 0; i < ARRAY_SIZE(formats) && !known; i++)
		known = parse_date(text, formats[i], &time);
	if (!known)
		die(EXIT_INPUT, "\"%s\" is not a time such as 90s, 15m, 2h, 7d, 2027-01-02T10:56 or @1798887360",
		    text);

	return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * NS_PER_SEC + time.tv_nsec;
}
