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

/* Print @object and then @end, and free it. */
void json_print(struct json_object *object, const char *end)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);

	fputs(must((void *)text), stdout);
	fputs(end, stdout);
	json_object_put(object);
}
