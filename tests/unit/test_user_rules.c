/* A user's own rules for what is idle. */
#include "analysis/idle/user_rules.h"
#include "tests/unit/shop.h"

static UserRules *parse(const char *text, GError **error)
{
    return user_rules_parse(text, strlen(text), "rules", error);
}

TEST(a_users_rules_come_first_however_their_file_was_saved)
{
    g_autoptr(Script) script = server_with_a_timer();
    add_requests(script, START "work;borrow" COND_WAIT, condition);
    script_end(script, 1000);
    const char *text =
        "\xef\xbb\xbf# ours\r\n\r\n  Idle\tfunction  lend | \"borr*\" # the pool\r\nactive thread metrics";
    assert_string_equal(script_digest(script, "summary", (Filter){.rules = parse(text, NULL)}, "waits:role"),
                        "idle, idle, active");
    assert_contains(script_json(script, "summary", (Filter){.rules = parse(text, NULL)}),
                    "\"idle_rule\":\"user:3\"");
}

TEST(a_wrong_rule_is_refused_with_its_line)
{
    static const char *const wrong[] = {"#\nlazy function f", "#\nidle method f", "#\nidle thread "};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(parse(wrong[i], &error));
        assert_contains(error->message, "rules, line 2: ");
    }
    g_autoptr(GError) error = NULL;
    assert_null(user_rules_parse("i\0d\0", 4, "rules", &error));
    assert_contains(error->message, "save it as UTF-8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_users_rules_come_first_however_their_file_was_saved),
        cmocka_unit_test(a_wrong_rule_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
