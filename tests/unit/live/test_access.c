/* Whom the server answers. Nothing here opens a socket. */
#include "pipeline/sinks/serve/access.h"
#include "platform/base/file.h"
#include "platform/base/inline.h"
#include "tests/support/check.h"

#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

static access_rules rules;
static saccade_error error;

static saccade_status decide(const char *target, const char *token, const char *names) {
    setenv(TOKEN_VARIABLE, token, 1);
    return access_decide(target, "", names, &rules, &error);
}

/* The test is linked with --wrap=getaddrinfo, so that no query leaves the machine. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(getaddrinfo) __real_getaddrinfo, __wrap_getaddrinfo;

int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found) {
    if (strcmp(host, "early.test") == 0)
        return EAI_AGAIN;
    return strcmp(host, "early.local") == 0 ? EAI_NONAME
                                            : __real_getaddrinfo(host, port, hints, found);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

TEST(a_name_that_does_not_resolve_yet_is_no_wrong_setting) {
    assert_int_equal(decide("early.test:80", "sesame", ""), SACCADE_ERROR_OUTPUT);
    assert_contains(error.message, gai_strerror(EAI_AGAIN));
    assert_int_equal(decide("early.local:80", "sesame", ""), SACCADE_ERROR_OUTPUT);
}

TEST(only_loopback_goes_without_a_token) {
    static const char *const LOOPBACK[] = {"8080", ":8080", "127.0.0.9:8080", "localhost:8080",
                                           "[::1]:8080"};
    static const char *const BEYOND[] = {"0.0.0.0:8080", "[::]:8080", "192.0.2.7:8080", "0:8080"};
    for (size_t index = 0; index < COUNT_OF(LOOPBACK); index++) {
        assert_ok(decide(LOOPBACK[index], "", ""));
        assert_true(rules.is_loopback);
        assert_int_equal(rules.place.port, 8080);
    }
    for (size_t index = 0; index < COUNT_OF(BEYOND); index++) {
        assert_int_equal(decide(BEYOND[index], "", ""), SACCADE_ERROR_USAGE);
        assert_contains(error.message, "needs a token");
        assert_ok(decide(BEYOND[index], "open sesame", ""));
    }
}

TEST(a_wrong_target_is_explained) {
    static const char *const WRONG[] = {
        "65536",  "-1",    "80x",     "localhost",           "localhost:",
        "::1:80", "[::1]", "[::1:80", "http://localhost:80", "99999999999999999999999"};
    for (size_t index = 0; index < COUNT_OF(WRONG); index++) {
        assert_int_equal(decide(WRONG[index], "", ""), SACCADE_ERROR_USAGE);
        assert_contains(error.message, "PORT or HOST:PORT");
    }
    assert_int_equal(decide("80", "", "door.lan, http://me:sesame@door"), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "no scheme or port");
    assert_null(strstr(error.message, "sesame"));
    assert_int_equal(decide("mqtt://me:sesame@hub", "", ""), SACCADE_ERROR_USAGE);
    assert_null(strstr(error.message, "sesame"));
}

TEST(a_foreign_host_is_refused) {
    static const char *const OWN[] = {"localhost",   "LocalHost:9000", "localhost.:80",
                                      "127.0.0.1:1", "[::1]:8080",     "door.lan:443",
                                      "porch"};
    static const char *const FOREIGN[] = {
        "",          "example.com",   "localhost.example.com", "127.0.0.1.example.com",
        "xdoor.lan", "door",          "localhost@example.com", "localhost:80@example.com",
        ".",         "door.lan,porch"};
    for (int beyond = 0; beyond < 2; beyond++) {
        assert_ok(decide(beyond ? "0.0.0.0:8080" : "8080", "token", "door.lan, porch"));
        for (size_t index = 0; index < COUNT_OF(OWN); index++)
            assert_true(access_allows_host(&rules, OWN[index]));
        for (size_t index = 0; index < COUNT_OF(FOREIGN); index++)
            assert_false(access_allows_host(&rules, FOREIGN[index]));
        assert_int_equal(access_allows_host(&rules, "192.0.2.7:8080"), beyond);
        assert_int_equal(access_allows_host(&rules, "[2001:db8::7]"), beyond);
    }
}

TEST(only_the_whole_token_passes) {
    assert_ok(decide("8080", "sesame", ""));
    assert_true(access_is_token(&rules, "sesame"));
    static const char *const WRONG[] = {NULL, "", "sesam", "sesame ", "Sesame", "sesamf"};
    for (size_t index = 0; index < COUNT_OF(WRONG); index++)
        assert_false(access_is_token(&rules, WRONG[index]));
}

static saccade_status read_saved(const char *contents, size_t size) {
    char path[] = "/tmp/saccade-token-XXXXXX";
    close(mkstemp(path));
    assert_ok(file_save(path, contents, size, &error));
    setenv(TOKEN_VARIABLE, "the file wins", 1);
    const saccade_status status = access_decide("8080", path, "", &rules, &error);
    unlink(path);
    return status;
}

#define READ_SAVED(literal) read_saved(literal, sizeof(literal) - 1)

TEST(a_token_file_is_read_as_editors_save_it) {
    assert_ok(READ_SAVED("\xef\xbb\xbf open sesame \r\n\r\n"));
    assert_string_equal(rules.token, "open sesame");
    assert_int_equal(READ_SAVED("\n"), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "is empty");
    assert_int_equal(READ_SAVED(""), SACCADE_ERROR_USAGE);
    assert_int_equal(READ_SAVED("one\ntwo\n"), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "more than one line");
    assert_int_equal(READ_SAVED("\xff\xfes\0e\0"), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "UTF-16");
    char long_line[SECRET_BYTES];
    memset(long_line, 'x', sizeof long_line);
    assert_ok(read_saved(long_line, sizeof long_line - 1));
    assert_int_equal(read_saved(long_line, sizeof long_line), SACCADE_ERROR_USAGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_that_does_not_resolve_yet_is_no_wrong_setting),
        cmocka_unit_test(only_loopback_goes_without_a_token),
        cmocka_unit_test(a_wrong_target_is_explained),
        cmocka_unit_test(a_foreign_host_is_refused),
        cmocka_unit_test(only_the_whole_token_passes),
        cmocka_unit_test(a_token_file_is_read_as_editors_save_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
