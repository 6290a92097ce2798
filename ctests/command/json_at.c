/* json_at STEP...: prints what these keys and indexes lead to, in the JSON on standard input. */
#include <jansson.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    json_t *value = json_loadf(stdin, JSON_REJECT_DUPLICATES, NULL);
    for (int i = 1; i < argc; i++)
        value = json_is_array(value) ? json_array_get(value, strtoul(argv[i], NULL, 10))
                                     : json_object_get(value, argv[i]);
    if (json_is_string(value))
        return puts(json_string_value(value)) == EOF;
    return json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_COMPACT) != 0;
}
