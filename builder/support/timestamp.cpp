#include "support/timestamp.hpp"

#include "support/scanner.hpp"

#include <fmt/core.h>

#include <chrono>

namespace gpuenv {
namespace {

constexpr Timestamp day = 86400;

std::optional<unsigned> field(Scanner& scanner, std::size_t width, unsigned most) {
    const auto digits = scanner.take_while(is_digit);
    const auto value = parse_number(digits);
    if (digits.size() != width || *value > most) {
        return std::nullopt;
    }
    return static_cast<unsigned>(*value);
}

/// HH:MM or HH:MM:SS, in seconds.
std::optional<Timestamp> time_of_day(Scanner& scanner) {
    const auto hour = field(scanner, 2, 23);
    const auto minute = scanner.accept(":") ? field(scanner, 2, 59) : std::nullopt;
    const auto second = scanner.accept(":") ? field(scanner, 2, 60) : 0;
    if (!hour || !minute || !second) {
        return std::nullopt;
    }
    return *hour * 3600 + *minute * 60 + *second;
}

} // namespace

std::optional<Timestamp> parse_timestamp(std::string_view text) {
    using namespace std::chrono;
    Scanner scanner(text);
    const auto y = field(scanner, 4, 9999);
    const auto m = scanner.accept("-") ? field(scanner, 2, 12) : std::nullopt;
    const auto d = scanner.accept("-") ? field(scanner, 2, 31) : std::nullopt;
    if (!y || !m || !d) {
        return std::nullopt;
    }
    const auto date = year(static_cast<int>(*y)) / month(*m) / static_cast<int>(*d);
    if (!date.ok()) {
        return std::nullopt;
    }
    const Timestamp midnight = sys_days(date).time_since_epoch().count() * gpuenv::day;
    if (scanner.done()) {
        return midnight + gpuenv::day - 1;
    }

    const auto time = scanner.accept_one_of("Tt ") ? time_of_day(scanner) : std::nullopt;
    if (scanner.accept(".")) {
        scanner.take_while(is_digit);
    }
    const int sign = scanner.peek() == '-' ? -1 : 1;
    const auto offset = scanner.accept_one_of("+-") ? time_of_day(scanner) : 0;
    scanner.accept_one_of("Zz");
    if (!time || !offset || !scanner.done()) {
        return std::nullopt;
    }
    return midnight + *time - sign * *offset;
}

std::string format_timestamp(Timestamp time) {
    const auto seconds = (time % day + day) % day;
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days((time - seconds) / day))};
    const auto text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
    return seconds == day - 1
               ? text
               : fmt::format("{}T{:02}:{:02}:{:02}Z", text, seconds / 3600, seconds / 60 % 60, seconds % 60);
}

Timestamp now() {
    return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

} // namespace gpuenv
