#include "tools/schema.h"

#include "base/scope.h"

/* The budget is for schemas whose references branch, which could otherwise take exponential time.
 */
enum { MAX_DEPTH = 64, MAX_STEPS = 10000000 };

static const char *const unchecked_keywords[] = {
    "$dynamicRef",           "contains",    "dependencies",  "dependentRequired",
    "dependentSchemas",      "if",          "multipleOf",    "pattern",
    "patternProperties",     "prefixItems", "propertyNames", "unevaluatedItems",
    "unevaluatedProperties", "uniqueItems",
};

static const char *const combinators[] = {"allOf", "anyOf", "oneOf"};

static const struct bound {
    const char *keyword, *words;
    yyjson_type type;
    int side; /* The sign that value minus bound must have. */
    bool exclusive;
} bounds[] = {
    {"minimum", "must be at least ", YYJSON_TYPE_NUM, 1},
    {"maximum", "must be at most ", YYJSON_TYPE_NUM, -1},
    {"exclusiveMinimum", "must be more than ", YYJSON_TYPE_NUM, 1, true},
    {"exclusiveMaximum", "must be less than ", YYJSON_TYPE_NUM, -1, true},
    {"minLength", "must have a length of at least ", YYJSON_TYPE_STR, 1},
    {"maxLength", "must have a length of at most ", YYJSON_TYPE_STR, -1},
    {"minItems", "must have a length of at least ", YYJSON_TYPE_ARR, 1},
    {"maxItems", "must have a length of at most ", YYJSON_TYPE_ARR, -1},
    {"minProperties", "must have a count of fields of at least ", YYJSON_TYPE_OBJ, 1},
    {"maxProperties", "must have a count of fields of at most ", YYJSON_TYPE_OBJ, -1},
};

/* Where a value stands in the input. It is put into words only if there is a problem. */
struct trail {
    const struct trail *outer;
    const char *key; /* NULL for an item of a list. */
    size_t index;
};

struct checker {
    struct arena *arena;
    yyjson_val *root;
    LIST(yyjson_val *) referred; /* A $ref may lead where no keyword does. */
    size_t steps;
    int depth, trying; /* While alternatives are tried, no problem is put into words. */
};

static yyjson_val *follow(yyjson_val *root, const char *reference) {
    return reference && *reference == '#' ? yyjson_ptr_get(root, reference + 1) : NULL;
}

static void add_referred(struct checker *checker, yyjson_val *schema) {
    FOR_EACH (known, checker->referred)
        if (*known == schema)
            return;
    LIST_ADD(checker->arena, &checker->referred, schema);
}

static const char *review(struct checker *checker, yyjson_val *schema, int depth);

static const char *review_each(struct checker *checker, yyjson_val *schemas, int depth) {
    const char *problem = NULL;
    yyjson_obj_iter members = yyjson_obj_iter_with(schemas);
    for (yyjson_val *key; !problem && (key = yyjson_obj_iter_next(&members));)
        problem = review(checker, yyjson_obj_iter_get_val(key), depth);
    yyjson_arr_iter items = yyjson_arr_iter_with(schemas);
    for (yyjson_val *item; !problem && (item = yyjson_arr_iter_next(&items));)
        problem = review(checker, item, depth);
    return problem;
}

static const char *review(struct checker *checker, yyjson_val *schema, int depth) {
    static const char *const single[] = {"items", "additionalProperties", "not"};
    static const char *const several[] = {"properties", "$defs", "definitions",
                                          "allOf",      "anyOf", "oneOf"};
    if (!schema || yyjson_is_bool(schema))
        return NULL;
    if (!yyjson_is_obj(schema))
        return "each schema in it must be an object";
    if (depth > MAX_DEPTH)
        return "it is nested more than 64 deep";
    for (size_t i = 0; i < COUNT(unchecked_keywords); i++)
        if (yyjson_obj_get(schema, unchecked_keywords[i]))
            return arena_format(
                checker->arena,
                "Hutch cannot check '%s'; say the rule in a description, and check it in the tool",
                unchecked_keywords[i]);
    if (yyjson_is_bool(yyjson_obj_get(schema, "exclusiveMinimum")) ||
        yyjson_is_bool(yyjson_obj_get(schema, "exclusiveMaximum")))
        return "write the bound itself as exclusiveMinimum or exclusiveMaximum, not true or false";
    yyjson_val *referred = follow(checker->root, json_text(schema, "$ref"));
    if (referred)
        add_referred(checker, referred);
    else if (yyjson_obj_get(schema, "$ref"))
        return "a $ref must point into the schema itself, as in #/$defs/name";
    const char *problem = NULL;
    for (size_t i = 0; !problem && i < COUNT(single); i++)
        problem = review(checker, yyjson_obj_get(schema, single[i]), depth + 1);
    for (size_t i = 0; !problem && i < COUNT(several); i++)
        problem = review_each(checker, yyjson_obj_get(schema, several[i]), depth + 1);
    return problem;
}

/* In older drafts, some keywords that are checked here mean something else. */
static bool is_known_dialect(const char *name) {
    static const char *const dialects[] = {"/2020-12/",  "/2019-09/",  "/draft-07/",
                                           "/draft-06/", "/draft-04/", "json-schema.org/schema"};
    for (size_t i = 0; name && i < COUNT(dialects); i++)
        if (strstr(name, dialects[i]))
            return true;
    return !name;
}

const char *schema_review(struct arena *arena, yyjson_val *schema) {
    if (!is_known_dialect(json_text(schema, "$schema")))
        return "its $schema is not supported; write it in JSON Schema 2020-12";
    if (!yyjson_equals_str(yyjson_obj_get(schema, "type"), "object"))
        return "it must have \"type\": \"object\"";
    for (size_t i = 0; i < COUNT(combinators); i++)
        if (yyjson_obj_get(schema, combinators[i]))
            return arena_format(
                arena,
                "some clients drop a tool with %s at its schema's root; move it into a property",
                combinators[i]);
    struct checker checker = {.arena = arena, .root = schema};
    const char *problem = NULL;
    add_referred(&checker, schema);
    for (size_t i = 0; !problem && i < checker.referred.count; i++)
        problem = review(&checker, checker.referred.at[i], 0);
    return problem;
}

static const char *trail_text(struct arena *arena, const struct trail *trail) {
    if (!trail)
        return "";
    const char *outer = trail_text(arena, trail->outer);
    if (!trail->key)
        return arena_format(arena, "%s[%zu]", outer, trail->index);
    return arena_format(arena, "%s%s%.80s", outer, *outer ? "." : "", trail->key);
}

/* `rule` is the part of the schema to quote after `words`, or NULL. */
static const char *complain(const struct checker *checker, const struct trail *trail,
                            const char *words, yyjson_val *rule) {
    struct arena *arena = checker->arena;
    if (checker->trying)
        return words;
    return arena_format(arena, "%s %s%.500s", trail ? trail_text(arena, trail) : "the input", words,
                        rule ? json_write(arena, rule) : "");
}

static bool is_whole(yyjson_val *value) {
    double number = yyjson_get_num(value);
    return yyjson_is_int(value) || (yyjson_is_real(value) && number > -0x1p53 && number < 0x1p53 &&
                                    number == (double)(int64_t)number);
}

static bool has_type(yyjson_val *value, yyjson_val *type) {
    static const char *const names[] = {
        [YYJSON_TYPE_NULL] = "null",  [YYJSON_TYPE_BOOL] = "boolean", [YYJSON_TYPE_NUM] = "number",
        [YYJSON_TYPE_STR] = "string", [YYJSON_TYPE_ARR] = "array",    [YYJSON_TYPE_OBJ] = "object",
    };
    return yyjson_equals_str(type, names[yyjson_get_type(value)]) ||
           (yyjson_equals_str(type, "integer") && is_whole(value));
}

static bool is_equal(yyjson_val *value, yyjson_val *wanted) {
    if (yyjson_is_num(value) && yyjson_is_num(wanted))
        return yyjson_get_num(value) == yyjson_get_num(wanted);
    return yyjson_equals(value, wanted);
}

static bool fits_any(yyjson_val *value, yyjson_val *choices,
                     bool (*fits)(yyjson_val *, yyjson_val *)) {
    yyjson_arr_iter items = yyjson_arr_iter_with(choices);
    for (yyjson_val *choice; (choice = yyjson_arr_iter_next(&items));)
        if (fits(value, choice))
            return true;
    return false;
}

static double measure(yyjson_val *value) {
    if (yyjson_is_num(value))
        return yyjson_get_num(value);
    size_t size = yyjson_get_len(value), count = size;
    const char *text = yyjson_get_str(value);
    for (size_t i = 0; text && i < size; i++)
        count -= (text[i] & 0xc0) == 0x80;
    return (double)count;
}

static const char *check_alone(const struct checker *checker, yyjson_val *schema, yyjson_val *value,
                               const struct trail *trail) {
    yyjson_val *type = yyjson_obj_get(schema, "type"), *choices = yyjson_obj_get(schema, "enum");
    yyjson_val *constant = yyjson_obj_get(schema, "const");
    if (type && !has_type(value, type) && !fits_any(value, type, has_type))
        return complain(checker, trail, "must have the type ", type);
    if (choices && !fits_any(value, choices, is_equal))
        return complain(checker, trail, "must be one of ", choices);
    if (constant && !is_equal(value, constant))
        return complain(checker, trail, "must be ", constant);
    for (const struct bound *bound = bounds; bound < bounds + COUNT(bounds); bound++) {
        yyjson_val *limit =
            yyjson_get_type(value) == bound->type ? yyjson_obj_get(schema, bound->keyword) : NULL;
        double margin =
            yyjson_is_num(limit) ? (measure(value) - yyjson_get_num(limit)) * bound->side : 1;
        if (margin < 0 || (margin == 0 && bound->exclusive))
            return complain(checker, trail, bound->words, limit);
    }
    return NULL;
}

static const char *check(struct checker *checker, yyjson_val *schema, yyjson_val *value,
                         const struct trail *trail);

static const char *check_contents(struct checker *checker, yyjson_val *schema, yyjson_val *value,
                                  const struct trail *trail) {
    const char *problem = NULL;
    yyjson_arr_iter required = yyjson_arr_iter_with(yyjson_obj_get(schema, "required"));
    for (yyjson_val *name; yyjson_is_obj(value) && (name = yyjson_arr_iter_next(&required));)
        if (!yyjson_obj_get(value, yyjson_get_str(name)))
            return complain(checker, trail, "needs the field ", name);
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; !problem && (key = yyjson_obj_iter_next(&members));) {
        yyjson_val *own = yyjson_obj_getn(yyjson_obj_get(schema, "properties"), yyjson_get_str(key),
                                          yyjson_get_len(key));
        problem = check(checker, own ? own : yyjson_obj_get(schema, "additionalProperties"),
                        yyjson_obj_iter_get_val(key), &(struct trail){trail, yyjson_get_str(key)});
    }
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    for (yyjson_val *item; !problem && (item = yyjson_arr_iter_next(&items));)
        problem = check(checker, yyjson_obj_get(schema, "items"), item,
                        &(struct trail){trail, NULL, items.idx - 1});
    return problem;
}

static bool passes(struct checker *checker, yyjson_val *schema, yyjson_val *value) {
    checker->trying++;
    bool passed = !check(checker, schema, value, NULL);
    checker->trying--;
    return passed;
}

static const char *check_combined(struct checker *checker, yyjson_val *schema, yyjson_val *value,
                                  const struct trail *trail) {
    static const char *const words[] = {"must fit all of ", "must fit one of ",
                                        "must fit exactly one of "};
    for (size_t i = 0; i < COUNT(combinators); i++) {
        yyjson_val *choices = yyjson_obj_get(schema, combinators[i]);
        yyjson_arr_iter items = yyjson_arr_iter_with(choices);
        size_t passed = 0;
        for (yyjson_val *choice; (choice = yyjson_arr_iter_next(&items));)
            passed += passes(checker, choice, value);
        bool verdicts[] = {passed == yyjson_arr_size(choices), passed > 0, passed == 1};
        if (choices && !verdicts[i])
            return complain(checker, trail, words[i], choices);
    }
    yyjson_val *forbidden = yyjson_obj_get(schema, "not");
    if (forbidden && passes(checker, forbidden, value))
        return complain(checker, trail, "must not fit ", forbidden);
    return check(checker, follow(checker->root, json_text(schema, "$ref")), value, trail);
}

static const char *check(struct checker *checker, yyjson_val *schema, yyjson_val *value,
                         const struct trail *trail) {
    if (!yyjson_is_obj(schema))
        return yyjson_is_false(schema) ? complain(checker, trail, "is not allowed", NULL) : NULL;
    if (checker->depth == MAX_DEPTH)
        checker->steps = MAX_STEPS;
    if (checker->steps++ >= MAX_STEPS)
        return "";
    checker->depth++;
    const char *problem = check_alone(checker, schema, value, trail);
    problem = problem ? problem : check_contents(checker, schema, value, trail);
    problem = problem ? problem : check_combined(checker, schema, value, trail);
    checker->depth--;
    return problem;
}

const char *schema_check(struct arena *arena, yyjson_val *schema, yyjson_val *value) {
    struct checker checker = {.arena = arena, .root = schema};
    const char *problem = check(&checker, schema, value, NULL);
    return checker.steps > MAX_STEPS ? "the input is too large, or nested too deeply, to be checked"
                                     : problem;
}
