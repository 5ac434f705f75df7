#include "tests/fuzz/mutate.h"

#include "common/base/json.h"

static void swap_number(GString *text, Random *random) {
    static const char *const edges[] = {"0",
                                        "-1",
                                        "1",
                                        "255",
                                        "1024",
                                        "65536",
                                        "2147483648",
                                        "4294967296",
                                        "1e9",
                                        "1e-9",
                                        "1e15",
                                        "1e19",
                                        "3e38",
                                        "-3e38",
                                        "1e39",
                                        "1e308",
                                        "-1e308",
                                        "1e-320",
                                        "nan",
                                        "inf",
                                        "null",
                                        "\"\"",
                                        "[]",
                                        "9223372036854775807",
                                        "-9223372036854775808",
                                        "0.00000000000000000001",
                                        "99999999999999999999999999999999999999999"};
    size_t start = random_below(random, text->len + 1);
    while (start < text->len && !g_ascii_isdigit(text->str[start]))
        start++;
    while (start > 0 && (g_ascii_isdigit(text->str[start - 1]) || text->str[start - 1] == '.'))
        start--;
    g_string_erase(text, (gssize)start, (gssize)strspn(text->str + start, "0123456789."));
    g_string_insert(text, (gssize)start, edges[random_below(random, G_N_ELEMENTS(edges))]);
}

static json_t *odd_value(Random *random) {
    static const char *const values[] = {
        "null", "true", "0",  "-1",   "1e300",     "1e19",           "9223372036854775807",
        "[]",   "[[]]", "{}", "\"\"", "\"=a\\n\"", "[null,1,\"a\"]", "{\"a\":1}"};
    return json_loads(values[random_below(random, G_N_ELEMENTS(values))], JSON_DECODE_ANY, nullptr);
}

/* Goes down a random way, and changes the member or item at which it stops. False for a value without any. */
static bool change_part(json_t *whole, Random *random) {
    const size_t count = json_object_size(whole) + json_array_size(whole);
    if (count == 0)
        return false;
    const size_t index = random_below(random, count);
    void *member = json_object_iter(whole);
    for (size_t i = 0; member && i < index; i++)
        member = json_object_iter_next(whole, member);
    json_t *part = member ? json_object_iter_value(member) : json_array_get(whole, index);
    if (random_chance(random, 0.8) && change_part(part, random))
        return true;
    if (random_chance(random, 0.25))
        return !(member ? json_object_del(whole, json_object_iter_key(member))
                        : json_array_remove(whole, index));
    if (member)
        return !json_object_iter_set_new(whole, member, odd_value(random));
    return !(random_chance(random, 0.5) ? json_array_append(whole, part)
                                        : json_array_set_new(whole, index, odd_value(random)));
}

void mutate_text(GString *text, Random *random) {
    const char *start = strchr(text->str, '{');
    g_autoptr(json_t) json =
        start && random_chance(random, 0.5) ? json_parse(start, strlen(start), nullptr) : nullptr;
    if (!json || !change_part(json, random)) {
        swap_number(text, random);
        return;
    }
    g_autofree char *changed = json_text(json);
    g_string_append(g_string_truncate(text, start - text->str), changed);
}
