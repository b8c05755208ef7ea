#include "sources/conda/match_spec.hpp"

#include "common/error.hpp"
#include "support/scanner.hpp"

namespace gpuenv::conda {
namespace {

using Test = std::function<bool(const Version&)>;

constexpr int max_depth = 32;

Error bad_spec(std::string_view text, std::string_view why) {
    return syntax_error(fmt::format("`{}` is not a conda match spec: {}", text, why),
                        "match specs look like ffmpeg, ffmpeg=6.1 or \"ffmpeg >=6,<8\"");
}

bool is_operator(char c) {
    return c == '<' || c == '>' || c == '=' || c == '!' || c == '~';
}

Test clause(std::string_view whole) {
    Scanner scanner(whole);
    const std::string op(scanner.take_while(is_operator));
    auto text = scanner.rest();
    if (text == "*" || text == "*.*") {
        return [](const Version&) { return true; };
    }
    const bool open = text.ends_with('*');
    while (open && (text.ends_with('*') || text.ends_with('.'))) {
        text.remove_suffix(1);
    }
    if (contains(text, "*")) {
        return [pattern = std::string(scanner.rest())](const Version& v) {
            return glob_matches(pattern, v.str());
        };
    }
    const auto bound = Version::parse(text);
    if (op == "=" || (open && (op.empty() || op == "=="))) {
        return [=](const Version& v) { return v.starts_with(bound); };
    }
    if (op.empty() || op == "==") {
        return [=](const Version& v) { return v == bound; };
    }
    if (op == "!=") {
        return [=](const Version& v) { return open ? !v.starts_with(bound) : v != bound; };
    }
    if (op == "~=") {
        return [=](const Version& v) { return v.compatible_with(bound); };
    }
    if (op != "<" && op != "<=" && op != ">" && op != ">=") {
        throw bad_spec(whole, fmt::format("`{}` is not a comparison", op));
    }
    return [=](const Version& v) { return v == bound ? op.size() == 2 : (v < bound) == (op[0] == '<'); };
}

/// Terms joined by `|`, each of which is terms joined by `,`, which binds tighter.
Test chain(Scanner& scanner, std::string_view joiner, int depth) {
    std::vector<Test> terms;
    do {
        if (joiner == "|") {
            terms.push_back(chain(scanner, ",", depth));
        } else if (depth < max_depth && scanner.accept("(")) {
            terms.push_back(chain(scanner, "|", depth + 1));
            if (!scanner.accept(")")) {
                throw bad_spec(scanner.rest(), "`)` is missing");
            }
        } else {
            terms.push_back(clause(scanner.take_until(",|)")));
        }
    } while (scanner.accept(joiner));
    if (terms.size() == 1) {
        return terms.front();
    }
    return [terms, any = joiner == "|"](const Version& v) {
        const auto passes = [&](const Test& test) { return test(v); };
        return any ? std::ranges::any_of(terms, passes) : std::ranges::all_of(terms, passes);
    };
}

/// Drops the spaces inside a version expression, leaving the one before a build string.
std::string tighten(std::string_view text) {
    std::string result;
    for (const auto& word : words(text)) {
        const bool joined = result.empty() || is_operator(result.back()) ||
                            contains(",|(", result.substr(result.size() - 1)) ||
                            contains(",|)", word.substr(0, 1));
        result += joined ? word : " " + word;
    }
    return result;
}

std::pair<std::string, std::string> version_and_build(std::string_view text) {
    auto tight = tighten(text);
    const bool spaced = contains(tight, " ");
    for (std::size_t i = 1; i < tight.size(); ++i) {
        if (tight[i] == '=' && !is_operator(tight[i - 1]) && !contains(",|( ", tight.substr(i - 1, 1))) {
            tight[i] = ' ';
        }
    }
    auto [version, build] = cut(tight, " ");
    // In name=1.2=build the version is exact, unlike in name=1.2 and in `name =1.2 build`.
    if (!spaced && !build.empty() && version.starts_with('=') && !version.starts_with("==")) {
        version.remove_prefix(1);
    }
    return {std::string(version), std::string(build)};
}

void read_brackets(Scanner& scanner, std::string_view text, std::string& version, std::string& build) {
    do {
        const auto key = trim(scanner.take_until("=]"));
        if ((key != "version" && key != "build") || !scanner.accept("=")) {
            throw bad_spec(text, "only version= and build= may stand in brackets");
        }
        scanner.skip_spaces();
        const std::string quote(1, scanner.peek());
        const bool quoted = scanner.accept_one_of("'\"");
        (key == "version" ? version : build) = tighten(scanner.take_until(quoted ? quote : ",]"));
        if (quoted) {
            scanner.accept(quote);
        }
    } while (scanner.accept(","));
    if (!scanner.accept("]") || !scanner.done()) {
        throw bad_spec(text, "it must end with `]`");
    }
}

} // namespace

MatchSpec MatchSpec::parse(std::string_view text) {
    MatchSpec spec;
    spec.text_ = text = trim(text);
    const auto [channel, after] = cut(text, "::");
    if (!after.empty() && cut(channel, "/").first != "conda-forge") {
        throw bad_spec(text, "the only channel is conda-forge");
    }
    Scanner scanner(after.empty() ? text : after);
    spec.name_ =
        lower(scanner.take_while([](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; }));
    if (spec.name_.empty()) {
        throw bad_spec(text, "it must start with a package's name");
    }

    auto [version, build] = version_and_build(scanner.take_until("["));
    if (scanner.accept("[")) {
        read_brackets(scanner, text, version, build);
    }
    if (contains(build, " ")) {
        throw bad_spec(text, "it has more than a version and a build");
    }
    spec.build_ = lower(build);
    if (!version.empty()) {
        Scanner expression(version);
        spec.version_test_ = chain(expression, "|", 0);
        if (!expression.done()) {
            throw bad_spec(text, "a `)` has no partner");
        }
    }
    return spec;
}

bool MatchSpec::matches(const Version& version, std::string_view build) const {
    return (build_.empty() || glob_matches(build_, lower(build))) &&
           (!version_test_ || version_test_(version));
}

} // namespace gpuenv::conda
