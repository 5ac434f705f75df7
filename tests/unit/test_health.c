#include "edge/health.h"
#include "tests/support/fleet.h"

static void a_server_in_the_wrong_year_cannot_make_its_certificate_look_expired(void **) {
    const double now_s = seconds_from_us(clock_wall_us());
    const double enrolled_s = now_s - 86400;
    const int64_t shown_s[] = {IN_2040_S, IN_1970_S};
    for (size_t i = 0; i < G_N_ELEMENTS(shown_s); i++) {
        Health *health = health_new(us_from_seconds(enrolled_s));
        health_take_clock_sample(health, (ClockSample){true, shown_s[i] * US_PER_S - clock_steady_us(), 100});
        assert_between(seconds_from_us(health_trusted_time_us(health)), 0, now_s + 3600);
        assert_between(seconds_from_us(health_known_time_us(health)), enrolled_s - 1, enrolled_s + 3600);
        health_free(health);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_in_the_wrong_year_cannot_make_its_certificate_look_expired),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
