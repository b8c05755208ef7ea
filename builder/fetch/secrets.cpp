#include "fetch/secrets.hpp"

#include "common/error.hpp"
#include "support/dotted.hpp"
#include "support/scanner.hpp"

#include <fmt/format.h>

namespace gpuenv::fetch {
namespace {

/// Reads `{NAME}` if that comes next.
std::string take_variable(Scanner& scanner) {
    auto ahead = scanner;
    std::string name(ahead.accept("{") ? ahead.take_while([](char c) { return is_alnum(c) || c == '_'; })
                                       : "");
    if (name.empty() || !ahead.accept("}")) {
        return {};
    }
    scanner = ahead;
    return name;
}

} // namespace

Strings variables_in(std::string_view text) {
    Strings names;
    for (Scanner scanner(text); scanner.take_until("$"), scanner.accept("$");) {
        add_once(names, take_variable(scanner));
    }
    std::erase(names, "");
    return names;
}

std::string expand(std::string_view text, const Variables& variables) {
    std::string result;
    for (Scanner scanner(text); result += scanner.take_until("$"), scanner.accept("$");) {
        const auto name = take_variable(scanner);
        if (!name.empty() && !variables.contains(name)) {
            throw syntax_error(fmt::format("the variable {} is not set", name),
                               "export it before running gpuenv");
        }
        result += name.empty() ? "$" : variables.at(name);
    }
    return result;
}

std::string expand_versions(std::string_view text, const Variables& variables) {
    std::string result(text);
    for (const auto& name : variables_in(text)) {
        const auto value = value_of(variables, name);
        if (value == "cpu" || (contains(value, ".") && Dotted::try_parse(value)) ||
            (glob_matches("cu???", value) && parse_number(value.substr(2)))) {
            result = replace_all(result, "${" + name + "}", value);
        }
    }
    return result;
}

std::string_view credentials_in(std::string_view text) {
    const auto rest = cut(text, "://").second;
    const auto authority = rest.substr(0, rest.find_first_of("/ \n"));
    return contains(authority, "@") ? authority.substr(0, authority.rfind('@')) : "";
}

std::string_view secret_query_in(std::string_view text) {
    auto query = cut(text, "://").second;
    query = query.substr(0, query.find_first_of("# \n"));
    query.remove_prefix(std::min(query.find('?'), query.size()));
    const bool has_secret = std::ranges::any_of(words(query, "?&"), [](const std::string& parameter) {
        const auto [name, value] = cut(parameter, "=");
        return variables_in(value).empty() &&
               any_glob_matches({"*token*", "*sig", "*signature", "*key", "*secret*", "*pass*", "*auth*",
                                 "*credential*", "code", "*jwt*"},
                                lower(name));
    });
    return has_secret ? query : "";
}

std::string without_credentials(std::string_view text) {
    std::string result(text);
    if (const auto query = secret_query_in(text); !query.empty()) {
        result = replace_all(result, query, "");
    }
    const auto credentials = credentials_in(text);
    return credentials.empty() ? result : replace_all(result, fmt::format("://{}@", credentials), "://");
}

} // namespace gpuenv::fetch
