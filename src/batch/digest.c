#include "batch/digest.h"

#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/utils.h>

#include "base/scope.h"
#include "base/text.h"
#include "batch/job.h"
#include "lang/language.h"
#include "policy/settings.h"

enum { HASH_SIZE = crypto_generichash_blake2b_BYTES_MIN };

typedef crypto_generichash_blake2b_state hash_state;

static void add(hash_state *hash, const void *data, size_t size) {
    crypto_generichash_blake2b_update(hash, data, size);
}

static void add_text(hash_state *hash, const char *text) {
    add(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

static struct digest finish(hash_state *hash) {
    unsigned char bytes[HASH_SIZE];
    struct digest digest;
    crypto_generichash_blake2b_final(hash, bytes, sizeof bytes);
    sodium_bin2hex(digest.text, sizeof digest.text, bytes, sizeof digest.text / 2);
    return digest;
}

struct digest digest_of_terms(const hutch_policy *policy, const char *language) {
    hash_state hash;
    crypto_generichash_blake2b_init(&hash, NULL, 0, HASH_SIZE);
    const struct language *known = language_named(language ? language : "python");
    add_text(&hash, known ? known->name : NULL);
    /* `hide` names the files of jobs and results, which may be moved. No job sees the others. */
    const char *left_out[] = {"hide", "cache_dir", "max_cache_size", "audit_log"};
    const struct setting *setting;
    for (size_t i = 0; (setting = setting_at(i)); i++) {
        if (!(policy->given & setting_bit(setting)) ||
            list_has(&(text_list){left_out, COUNT(left_out)}, setting->shown.key))
            continue;
        const void *field = (const char *)policy + setting->offset;
        add_text(&hash, setting->shown.key);
        if (setting_is_limit(setting))
            add(&hash, field, sizeof(uint64_t));
        else if (!setting->shown.repeats)
            add_text(&hash, *(const char *const *)field);
        else
            FOR_EACH (value, *(const text_list *)field)
                add_text(&hash, *value);
    }
    return finish(&hash);
}

struct digest digest_of_job(const struct digest *terms, struct reader json) {
    hash_state hash;
    crypto_generichash_blake2b_init(&hash, NULL, 0, HASH_SIZE);
    add_text(&hash, terms->text);
    json = job_trim(json);
    add(&hash, json.at, json.failed ? 0 : json.left);
    return finish(&hash);
}
