/* The broker's URL, and the topics. Nothing here connects. */
#include "pipeline/sinks/mqtt/topics.h"
#include "platform/base/inline.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <stdio.h>

static broker_options broker;
static saccade_error error;

TEST(a_url_gives_each_part) {
    assert_ok(
        broker_parse_url("MQTTS://me%40home:p@ss/w:rd%25@[::1]:99/house/porch/", &broker, &error));
    assert_true(broker.uses_tls);
    assert_string_equal(broker.user, "me@home");
    assert_string_equal(broker.password, "p@ss/w:rd%");
    assert_string_equal(endpoint_describe(&broker.place).text, "[::1]:99");
    assert_string_equal(broker.prefix, "house/porch");
}

TEST(a_url_has_defaults) {
    assert_ok(broker_parse_url("hub", &broker, &error));
    assert_string_equal(endpoint_describe(&broker.place).text, "hub:1883");
    assert_memory_equal(broker.prefix, "saccade/", strlen("saccade/"));
    assert_false(broker.uses_tls || broker.user[0]);
    assert_ok(broker_parse_url("mqtts://hub/", &broker, &error));
    assert_int_equal(broker.place.port, 8883);
}

TEST(a_wrong_url_is_explained_without_its_password) {
    static const char *const WRONG[][2] = {{"ws://me:sesame@hub", "scheme"},
                                           {"mqtt://me:sesame@", "host or port"},
                                           {"mqtt://me:sesame@hub:0", "or port"},
                                           {"mqtt://me:sesame", "host or port"},
                                           {"mqtt://me:sesame@hub/a/+", "prefix"},
                                           {"mqtt://me:sesame@hub/a%23", "prefix"},
                                           {"mqtt://me:sesame@hub/$SYS", "prefix"},
                                           {"mqtt://me:sesame@hub/a%0Ab", "prefix"},
                                           {"mqtt://me:sesame@hub/%ff", "prefix"},
                                           {"mqtt://me:sesame%00@hub", "login"},
                                           {"mqtt://hub/a?password=sesame", "query"},
                                           {"mqtt:/me:sesame@hub", "://"},
                                           {"mqtts//me:sesame@hub", "://"},
                                           {"mqtt://hub@me:sesame", "or port"},
                                           {"me:sesame://x@hub", "scheme"}};
    for (size_t index = 0; index < COUNT_OF(WRONG); index++) {
        assert_int_equal(broker_parse_url(WRONG[index][0], &broker, &error), SACCADE_ERROR_USAGE);
        assert_contains(error.message, WRONG[index][1]);
        assert_null(strstr(error.message, "sesame"));
    }
}

static saccade_status add_files(const char *url, const char *authority, const char *certificate) {
    assert_ok(broker_parse_url(url, &broker, &error));
    const broker_files files = {
        .password = "", .authority = authority, .certificate = certificate, .key = ""};
    return broker_add_files(&broker, &files, &error);
}

TEST(files_that_cannot_be_used_are_refused) {
    assert_int_equal(add_files("mqtt://hub", "/dev/null", ""), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "mqtts://");
    assert_int_equal(add_files("mqtts://hub", "/dev/null", "/dev/null"), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "need each other");
    assert_int_equal(add_files("mqtts://hub", "/no/such.crt", ""), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "/no/such.crt");
    assert_int_equal(add_files("mqtt://:sesame@hub", "", ""), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "needs a user");
    const broker_files mistaken = {
        .password = "sesame", .authority = "", .certificate = "", .key = ""};
    assert_int_equal(broker_add_files(&broker, &mistaken, &error), SACCADE_ERROR_INPUT);
    assert_contains(error.message, "mqtt-password-file");
    assert_null(strstr(error.message, "sesame"));
}

TEST(any_password_survives_escaping) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 500; trial++) {
        char password[40] = "", url[200] = "mqtt://me:";
        for (int index = random_between(&seed, 1, sizeof password - 1); index > 0; index--)
            password[index - 1] = (char)random_between(&seed, 1, 255);
        for (const char *byte = password; *byte; byte++)
            sprintf(url + strlen(url), "%%%02x", (uint8_t)*byte);
        sprintf(url + strlen(url), "@hub");
        assert_ok(broker_parse_url(url, &broker, &error));
        assert_string_equal(broker.password, password);
    }
}

TEST(a_name_is_one_level_of_a_topic) {
    assert_string_equal(topic_of("a/b", "cam_0.x-y", "count").text, "a/b/cam_0.x-y/count");
    assert_string_equal(topic_of("a", "t\xc3\xbcr /+#%", "count").text,
                        "a/t%C3%BCr%20%2F%2B%23%25/count");
    assert_string_equal(topic_of_discovery("homeassistant", "saccade/a_b").text,
                        "homeassistant/device/saccade_2Fa_5Fb/config");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_gives_each_part),
        cmocka_unit_test(a_url_has_defaults),
        cmocka_unit_test(a_wrong_url_is_explained_without_its_password),
        cmocka_unit_test(files_that_cannot_be_used_are_refused),
        cmocka_unit_test(any_password_survives_escaping),
        cmocka_unit_test(a_name_is_one_level_of_a_topic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
