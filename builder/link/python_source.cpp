#include "link/python_source.hpp"

#include "common/relative_path.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

namespace gpuenv::link {
namespace {

bool is_in_name(char c) {
    return is_alnum(c) || c == '_' || c == '.' || static_cast<unsigned char>(c) > 0x7f;
}

/// Takes a string from the start of `rest`, and returns what is between its quotes.
std::string_view take_string(std::string_view& rest) {
    const auto quotes = rest.substr(0, rest.starts_with(std::string(3, rest.front())) ? 3 : 1);
    auto end = quotes.size();
    while (end < rest.size() && (rest[end] != quotes[0] || !rest.substr(end).starts_with(quotes)) &&
           (quotes.size() == 3 || rest[end] != '\n')) {
        end += rest[end] == '\\' ? 2 : 1;
    }
    const auto text = rest.substr(quotes.size(), end - quotes.size());
    rest.remove_prefix(std::min(rest.size(), end + quotes.size()));
    return text;
}

bool decides(const Statement& statement) {
    static const Strings keywords{"if",    "elif", "else", "try",   "except", "for",
                                  "while", "with", "def",  "class", "lambda", "case"};
    return std::ranges::find_first_of(statement.tokens, keywords) != statement.tokens.end();
}

/// What a variable, a function or a statement comes to.
struct Meaning {
    std::set<std::string> libraries;
    bool opens = false;
    bool is_certain = true;
    bool is_function = false;
};

void evaluate(const Statement& statement, const std::map<std::string_view, Meaning>& known, Meaning& result) {
    const auto& tokens = statement.tokens;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        const bool is_called = i + 1 < tokens.size() && tokens[i + 1] == "(";
        if (const auto found = known.find(cut(tokens[i], ".").first); found == known.end()) {
            result.opens |=
                is_called && any_glob_matches({"*CDLL", "*WinDLL", "*LoadLibrary", "*_library"}, tokens[i]);
        } else if (const auto& used = found->second;
                   used.is_certain && used.libraries.size() < 2 && (is_called || !used.is_function)) {
            result.libraries.insert(used.libraries.begin(), used.libraries.end());
            result.opens |= used.opens;
        }
    }
    for (const auto text : statement.literals) {
        if (contains(text, ".so") || text.ends_with(".dll")) {
            result.libraries.emplace(text);
        }
    }
    result.is_certain &= !decides(statement);
}

} // namespace

std::vector<Statement> read_statements(std::string_view source) {
    constexpr std::size_t usual_tokens = 12;
    std::vector<Statement> statements(1);
    for (int depth = 0; !source.empty();) {
        auto& current = statements.back();
        const char c = source.front();
        const bool is_blank = current.tokens.empty() && current.literals.empty();
        std::size_t length = 1;
        if (c == '"' || c == '\'') {
            current.literals.emplace_back(take_string(source));
            continue;
        }
        if (c == '#' || c == '\\') {
            length = std::min(source.find('\n'), source.size() - 1) +
                     (c == '\\' || !contains(source, "\n") ? 1 : 0);
        } else if (c == '\n' && is_blank) {
            current.indent = 0;
        } else if ((c == '\n' || c == ';') && depth <= 0) {
            statements.push_back({c == ';' ? current.indent + (decides(current) ? 1 : 0) : 0});
            length = c == ';' ? std::min(source.find_first_not_of(" \t", 1), source.size()) : 1;
        } else if (is_space(c)) {
            current.indent += is_blank && c != '\f' ? 1 : 0;
        } else {
            while (is_in_name(c) && length < source.size() && is_in_name(source[length])) {
                ++length;
            }
            depth += c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
            current.tokens.reserve(usual_tokens);
            current.tokens.emplace_back(source.substr(0, length));
        }
        source.remove_prefix(length);
    }
    std::erase_if(statements, [](const Statement& statement) { return statement.tokens.empty(); });
    return statements;
}

void assume_windows(std::vector<Statement>& statements) {
    static const Strings tests{"if sys.platform = = : win32", "if sys.platform.startswith ( ) : win",
                               "if sys.platform.startswith ( ) : win32", "if os.name = = : nt",
                               "if platform.system ( ) = = : Windows"};
    for (std::size_t i = 0; i + 1 < statements.size(); ++i) {
        const auto& test = statements[i];
        if (test.indent != 0 || test.tokens.front() != "if" ||
            !has(tests, fmt::format("{} {}", fmt::join(test.tokens, " "), fmt::join(test.literals, " ")))) {
            continue;
        }
        const auto depth = statements[i + 1].indent;
        for (auto j = i + 1; j < statements.size() && depth > 0 && statements[j].indent >= depth; ++j) {
            statements[j].indent -= depth;
        }
    }
}

Strings imported_by(const Statement& statement, const std::string& folder) {
    const auto& parts = statement.tokens;
    const bool from = parts.size() > 3 && parts[0] == "from" && parts[2] == "import";
    if (!from && parts[0] != "import") {
        return {};
    }
    std::string base;
    if (from) {
        const auto dots = std::min(parts[1].find_first_not_of('.'), parts[1].size());
        base = dots > 0 ? folder : "";
        for (std::size_t up = 1; up < dots; ++up) {
            base = dir_name(base);
        }
        base = join_path(base, replace_all(parts[1].substr(dots), ".", "/"));
    }
    Strings modules{base};
    for (std::size_t i = from ? 3 : 1; i < parts.size(); ++i) {
        if (parts[i - 1] != "as" && parts[i] != "as" && is_in_name(parts[i].front())) {
            modules.push_back(join_path(base, replace_all(parts[i], ".", "/")));
        }
    }
    return modules;
}

Strings strings_opened(const std::vector<Statement>& statements) {
    std::map<std::string_view, Meaning> known;
    Strings found;
    Meaning* function = nullptr;
    for (const auto& statement : statements) {
        const auto& tokens = statement.tokens;
        function = statement.indent == 0 ? nullptr : function;
        Meaning own;
        if (statement.indent == 0 && tokens.size() > 1 && tokens[0] == "def") {
            function = &(known[tokens[1]] = {{}, false, tokens.back() == ":", true});
            continue;
        }
        evaluate(statement, known, function != nullptr ? *function : own);
        own.is_certain &= statement.indent == 0;
        if (std::exchange(own.opens, false) && own.is_certain) {
            found.insert(found.end(), own.libraries.begin(), own.libraries.end());
        }
        if (const auto sign = std::ranges::find(tokens, "=");
            function == nullptr && sign != tokens.end() && sign != tokens.begin()) {
            known[decides(statement) ? sign[-1] : tokens[0]] = own;
        }
    }
    return found;
}

} // namespace gpuenv::link
