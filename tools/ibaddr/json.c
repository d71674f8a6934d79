// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* JSON by json-c, where a lack of memory ends the program. */
#include "ibaddr.h"

bool json_output;

void json_add(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add_ex(object, key, must(value), JSON_C_OBJECT_ADD_CONSTANT_KEY))
		must(NULL);
}

void json_append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, value))
		must(NULL);
}

/* Without @text, there is no member. */
void json_add_text(struct json_object *object, const char *key, const char *text)
{
	if (text)
		json_add(object, key, json_object_new_string(text));
}

void json_add_number(struct json_object *object, const char *key, uint64_t number)
{
	json_add(object, key, json_object_new_uint64(number));
}

/* json-c passes on all bytes from DEL up, so write the harmful ones as escape() would. */
static void print_from(struct json_object *object, size_t skip)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);

	for (text = must((void *)text) + skip; *text;) {
		const char *end = text;

		for (size_t len; (len = printable(end));)
			end += len;
		fwrite(text, 1, end - text, stdout);
		if (*end)
			printf("\\\\x%02x", (unsigned char)*end++);
		text = end;
	}
	json_object_put(object);
}

/* Print @object and then @end, and free it. */
void json_print(struct json_object *object, const char *end)
{
	print_from(object, 0);
	fputs(end, stdout);
}

/* End an object whose first members are printed already with those of @object, and free that. */
void json_print_rest(struct json_object *object)
{
	putchar(',');
	print_from(object, 1);
	putchar('\n');
}
