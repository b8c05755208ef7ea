#include "sources/pypi/marker.hpp"

#include "common/error.hpp"
#include "sources/pypi/name.hpp"
#include "sources/pypi/specifier.hpp"
#include "support/scanner.hpp"

#include <array>

namespace gpuenv::pypi {
namespace {

constexpr int max_depth = 64;
/// From PEP 345.
constexpr std::array<std::string_view, 6> old_spellings{
    "os.name",          "platform.machine",      "platform.python_implementation",
    "platform.version", "python_implementation", "sys.platform"};

bool holds_a_version(std::string_view variable) {
    return variable.ends_with("_version") ? variable != "platform_version" : variable == "platform_release";
}

bool compare(const std::string& left, const std::string& op, const std::string& right, bool as_versions) {
    if (const auto specifier = as_versions ? Specifier::try_parse(op + right) : std::nullopt) {
        const auto version = Version::try_parse(left);
        return version ? specifier->contains(*version) : op == "===" && lower(left) == lower(right);
    }
    if (op == "in" || op == "not in") {
        return contains(right, left) == (op == "in");
    }
    // Plain strings have no order.
    return op == "!=" ? left != right : op != "<" && op != ">" && left == right;
}

} // namespace

class MarkerParser {
public:
    explicit MarkerParser(std::string_view text) : text_(text), scanner_(text) {}

    Marker parse() {
        auto marker = chain("or", 0);
        scanner_.skip_spaces();
        if (!scanner_.done()) {
            throw expected("`and` or `or`");
        }
        return marker;
    }

private:
    Error expected(std::string_view what) const {
        return syntax_error(
            fmt::format("in the marker `{}`, expected {} {}", trim(text_), what,
                        scanner_.done() ? "at the end" : fmt::format("before `{}`", scanner_.rest())),
            "markers look like python_version < \"3.12\" and sys_platform == \"linux\"");
    }

    bool keyword(std::string_view word) {
        scanner_.skip_spaces();
        const char after = scanner_.peek(word.size());
        return !is_alnum(after) && after != '_' && scanner_.accept(word);
    }

    Marker chain(const std::string& joiner, int depth) {
        Marker marker;
        marker.op_ = joiner;
        do {
            marker.terms_.push_back(joiner == "or" ? chain("and", depth) : atom(depth));
        } while (keyword(joiner));
        return marker.terms_.size() == 1 ? marker.terms_.front() : marker;
    }

    Marker atom(int depth) {
        scanner_.skip_spaces();
        if (depth < max_depth && scanner_.accept("(")) {
            auto inner = chain("or", depth + 1);
            if (!scanner_.accept(")")) {
                throw expected("`)`");
            }
            return inner;
        }
        Marker marker;
        marker.left_ = operand();
        marker.op_ = comparison();
        marker.right_ = operand();
        return marker;
    }

    std::string comparison() {
        if (keyword("in")) {
            return "in";
        }
        if (keyword("not")) {
            if (!keyword("in")) {
                throw expected("`in`");
            }
            return "not in";
        }
        for (const char* op : {"===", "==", "~=", "!=", "<=", ">=", "<", ">"}) {
            if (scanner_.accept(op)) {
                return op;
            }
        }
        throw expected("a comparison");
    }

    Marker::Operand operand() {
        scanner_.skip_spaces();
        if (const std::string quote(1, scanner_.peek()); scanner_.accept_one_of("'\"")) {
            const auto text = scanner_.take_until(quote);
            if (!scanner_.accept(quote)) {
                throw expected("a closing quote");
            }
            return {std::string(text), false};
        }
        static const auto known = environment_for("3");
        const auto before = scanner_;
        std::string name(scanner_.take_while([](char c) { return is_alnum(c) || c == '_' || c == '.'; }));
        if (has(old_spellings, name)) {
            name = name == "python_implementation" ? "platform_python_implementation"
                                                   : replace_all(name, ".", "_");
        }
        if (name == "extra" || known.contains(name)) {
            return {name, true};
        }
        scanner_ = before;
        throw expected("a quoted value or a known variable");
    }

    std::string_view text_;
    Scanner scanner_;
};

Environment environment_for(const std::string& python, platform::Platform platform) {
    const bool windows = about(platform).is_windows();
    // The kernel's release and version belong to a host, not to a target, so they stay empty.
    return {{"implementation_name", "cpython"},
            {"implementation_version", python},
            {"os_name", windows ? "nt" : "posix"},
            {"platform_machine", about(platform).in_marker},
            {"platform_python_implementation", "CPython"},
            {"platform_release", ""},
            {"platform_system", std::string(about(platform).system)},
            {"platform_version", ""},
            {"python_full_version", python},
            {"python_version", Dotted::leading(python).first(2).str()},
            {"sys_platform", windows ? "win32" : lower(about(platform).system)}};
}

Marker Marker::parse(std::string_view text) {
    return MarkerParser(text).parse();
}

bool Marker::holds(const Environment& environment, std::string_view extra) const {
    const auto term_holds = [&](const Marker& term) { return term.holds(environment, extra); };
    if (op_ == "or") {
        return std::ranges::any_of(terms_, term_holds);
    }
    if (op_ == "and" || empty()) {
        return std::ranges::all_of(terms_, term_holds);
    }
    const auto& variable = left_.variable ? left_.text : right_.text;
    const auto value = [&](const Operand& operand) {
        if (variable == "extra") {
            return normal_name(operand.variable ? extra : operand.text);
        }
        return operand.variable && operand.text != "extra" ? environment.at(operand.text) : operand.text;
    };
    return compare(value(left_), op_, value(right_), holds_a_version(variable));
}

std::string Marker::str() const {
    if (terms_.empty()) {
        const auto shown = [](const Operand& operand) {
            return operand.variable
                       ? operand.text
                       : fmt::format("{0}{1}{0}", contains(operand.text, "'") ? '"' : '\'', operand.text);
        };
        return empty() ? "" : fmt::format("{} {} {}", shown(left_), op_, shown(right_));
    }
    auto parts = mapped(
        terms_, [](const auto& term) { return term.terms_.empty() ? term.str() : "(" + term.str() + ")"; });
    return join(parts, " " + op_ + " ");
}

} // namespace gpuenv::pypi
