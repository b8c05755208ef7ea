#include "sources/pypi/requirement.hpp"

#include "common/error.hpp"
#include "fetch/url.hpp"
#include "sources/pypi/name.hpp"
#include "support/encoding.hpp"
#include "support/scanner.hpp"

namespace gpuenv::pypi {
namespace {

bool is_name(std::string_view text) {
    return !text.empty() && is_alnum(text.front()) && is_alnum(text.back()) &&
           std::ranges::all_of(text, is_name_char);
}

Error not_a_requirement(std::string_view text, std::string_view why,
                        std::string hint = "requirements look like torch==2.5.1 or jax[cuda12]>=0.4") {
    return syntax_error(
        fmt::format("`{}` is not a requirement: {}", fetch::without_credentials(trim(text)), why),
        std::move(hint));
}

Strings read_extras(Scanner& scanner, std::string_view text) {
    const auto list = trim(scanner.take_until("]"));
    if (!scanner.accept("]")) {
        throw not_a_requirement(text, "`]` is missing");
    }
    Strings extras;
    for (const auto& extra : list.empty() ? Strings{} : split(list, ',')) {
        if (!is_name(trim(extra))) {
            throw not_a_requirement(text, fmt::format("`{}` is not the name of an extra", trim(extra)));
        }
        add_once(extras, normal_name(trim(extra)));
    }
    std::ranges::sort(extras);
    return extras;
}

/// Mistakes in a typed constraint that Specifiers would pass over or explain less well.
void refuse_slips(std::string_view text, std::string_view name, std::string_view constraint) {
    if (const auto bare = trim(constraint.substr(constraint.starts_with('=') ? 1 : 0));
        Version::try_parse(bare)) {
        throw not_a_requirement(text, "a version needs `==` before it",
                                fmt::format("write {}=={}", name, bare));
    }
    const auto clauses = split(constraint, ',');
    if (std::any_of(clauses.begin(), clauses.end() - 1,
                    [](const auto& each) { return trim(each).empty(); })) {
        throw not_a_requirement(text, "a comma has no constraint before it");
    }
}

Requirement read(std::string_view text, Specifiers (*parse_specifiers)(std::string_view)) {
    Scanner scanner(trim(text));
    const auto name = scanner.take_while(is_name_char);
    if (!is_name(name)) {
        throw not_a_requirement(
            text, "it must start with a package's name",
            scanner.accept_one_of("<>!=")
                ? "inside [...], quote a requirement that holds a comma: \"numpy>=1.24,<2\""
                : "write one such as torch==2.5.1");
    }
    Requirement requirement{normal_name(name)};
    scanner.skip_spaces();
    if (scanner.accept("[")) {
        requirement.extras = read_extras(scanner, text);
    }
    scanner.skip_spaces();
    if (scanner.accept("@")) {
        scanner.skip_spaces();
        requirement.set_url(scanner.take_until(" \t"));
        scanner.skip_spaces();
        if (requirement.url.empty() || !(scanner.done() || scanner.peek() == ';')) {
            throw not_a_requirement(text, "`@` takes one URL");
        }
    } else {
        auto constraint = trim(scanner.take_until(";"));
        if (constraint.starts_with('(') && constraint.ends_with(')')) {
            constraint = constraint.substr(1, constraint.size() - 2);
        }
        if (parse_specifiers == &Specifiers::parse) {
            refuse_slips(text, name, constraint);
        }
        requirement.specifiers = parse_specifiers(constraint);
    }
    if (scanner.accept(";")) {
        requirement.marker = Marker::parse(scanner.rest());
    }
    return requirement;
}

} // namespace

Requirement Requirement::parse(std::string_view text) {
    try {
        return read(text, &Specifiers::parse);
    } catch (const Error&) {
        refuse_typography(text);
        throw;
    }
}

Requirement Requirement::parse_published(std::string_view text) {
    return read(text, &Specifiers::parse_published);
}

void Requirement::set_url(std::string_view text) {
    // To ssh the user is a part of the address, and no secret.
    url = contains(text, "ssh://") && !contains(fetch::credentials_in(text), ":")
              ? std::string(text)
              : fetch::without_credentials(text);
    credentials = url == text ? "" : fetch::credentials_in(text);
    secret_query = url == text ? "" : fetch::secret_query_in(text);
}

std::string Requirement::full_url() const {
    const auto whole = std::string(url).insert(std::min(url.find('#'), url.size()), secret_query);
    return credentials.empty() ? whole : std::string(whole).insert(url.find("://") + 3, credentials + "@");
}

std::string Requirement::str() const {
    return name + (extras.empty() ? "" : "[" + join(extras, ",") + "]") +
           (url.empty() ? specifiers.str() : " @ " + url);
}

} // namespace gpuenv::pypi
