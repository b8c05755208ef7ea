#include "recipe/requirements_file.hpp"

#include "sources/pypi/name.hpp"
#include "support/encoding.hpp"
#include "support/scanner.hpp"

#include <fmt/format.h>

namespace gpuenv::recipe {
namespace {

constexpr std::size_t most_files = 1000;

bool is_address(std::string_view text) {
    return contains(text, "://") || text.starts_with("${");
}

struct Line {
    std::string text;
    int number;
};

/// Without comments, and with continued lines joined.
std::vector<Line> logical_lines(std::string_view text) {
    std::vector<Line> lines;
    int number = 0;
    bool continued = false;
    for (const auto& raw : split(text, '\n')) {
        ++number;
        const auto line = std::string_view(raw).substr(
            0, raw.starts_with('#') ? 0 : std::min(raw.find(" #"), raw.find("\t#")));
        if (!continued) {
            lines.push_back({{}, number});
        }
        continued = trim(line).ends_with('\\');
        lines.back().text += continued ? line.substr(0, line.rfind('\\')) : line;
    }
    std::erase_if(lines, [](const Line& line) { return trim(line.text).empty(); });
    return lines;
}

/// A remote address keeps its variables, which may hold secrets. But what a lock must know stays known: a
/// repository's revision, and an archive's name.
std::string expand_word(const std::string& given, const Variables& variables) {
    auto word = fetch::expand_versions(given, variables);
    auto whole = fetch::expand(word, variables);
    const auto first = word.find("${");
    if (whole == word || !contains(whole, "://") || contains(whole, "file:") || words(whole).size() > 1) {
        return whole;
    }
    // What comes before the address must be written out.
    const auto rest = whole.substr(first);
    if (!contains(word.substr(0, first), "://") && !any_glob_matches({"http*", "ssh*", "git+*"}, rest)) {
        return whole;
    }
    word.insert(first, rest.starts_with("git+") ? "git+" : "");
    std::string address(cut(word, "#").first);
    auto fragment = contains(whole, "#") ? "#" + std::string(cut(whole, "#").second) : "";
    if (const auto git = whole.find("git+"); git != std::string::npos) {
        const auto revision = split_revision(whole.substr(git)).second;
        const auto start = address.find("git+") + 4;
        return address.substr(0, start) + split_revision(address.substr(start - 4)).first +
               (revision.empty() ? "" : "@" + revision) + fragment;
    }
    if (const auto file = archive_name(whole); file != archive_name(word)) {
        fragment += (fragment.empty() ? "#file=" : "&file=") + file;
    }
    return address + fragment;
}

std::string expand(std::string_view line, const Variables& variables) {
    constexpr std::string_view between = " \t\"'";
    std::string result;
    for (Scanner scanner(line); !scanner.done();) {
        result += expand_word(std::string(scanner.take_until(between)), variables);
        result += scanner.take_while([&](char c) { return contains(between, {&c, 1}); });
    }
    return result;
}

/// Words as a shell would cut them, with `--name=value` and `-rvalue` as two.
Strings option_words(std::string_view text) {
    Strings found;
    for (Scanner scanner(text); scanner.skip_spaces(), !scanner.done();) {
        // The value of one of these may look like an option itself.
        const bool is_value =
            !found.empty() &&
            has(Strings{"-C", "--config-settings", "--global-option", "--install-option"}, found.back());
        if (scanner.peek() == '-' && !is_value) {
            found.emplace_back(scanner.peek(1) == '-' ? scanner.take_until("= \t")
                                                      : scanner.rest().substr(0, 2));
            scanner.accept(found.back().starts_with("--") ? "=" : found.back());
            continue;
        }
        refuse_typography(scanner.rest().substr(0, std::string_view("“").size()));
        const std::string quote(1, scanner.peek());
        const bool quoted = scanner.accept_one_of("\"'");
        found.emplace_back(scanner.take_until(quoted ? quote : " \t"));
        scanner.accept(quoted ? quote : "");
    }
    return found;
}

bool is_editable(std::string_view line) {
    return line.starts_with("-e") || line.starts_with("--editable");
}

std::string_view without_editable(std::string_view line) {
    return trim(line.substr(line.starts_with("--editable=") ? 11 : line.starts_with("--") ? 10 : 2));
}

class Reader {
public:
    Reader(const Variables& variables, Recipe& recipe) : variables_(variables), recipe_(recipe) {}

    void read(const fs::path& file, bool constraints) {
        const auto bytes = try_read_input(file);
        if (!bytes) {
            throw Error(Code::bad_recipe, fmt::format("cannot read {}: there is no such file", file.string()),
                        "a requirements file's path starts from the file that names it");
        }
        if (seen_.size() == most_files) {
            throw syntax_error(fmt::format("more than {} files include each other", most_files));
        }
        if (seen_.emplace(fs::canonical(file), constraints).second) {
            parse(decode_text(*bytes, file.native()), file, constraints);
        }
    }

    void parse(std::string_view text, const fs::path& file, bool constraints) {
        for (const auto& line : logical_lines(text)) {
            const Place place{file, fmt::format("{}:{}", file.string(), line.number), constraints};
            try {
                take(trim(expand(line.text, variables_)), place);
            } catch (Error& error) {
                if (error.code() != Code::bad_syntax) {
                    error.add_context("included from " + place.where);
                    throw;
                }
                throw Error(Fault::input, {Finding::error(Code::bad_recipe,
                                                          fmt::format("{}: {}", place.where, error.what()),
                                                          error.hint(), file.string())});
            }
        }
    }

private:
    struct Place {
        fs::path file;
        std::string where;
        bool constraints;
    };

    void remark(const Place& place, const std::string& text, std::string hint = {}) {
        recipe_.remarks.push_back(Finding::warning(Code::not_carried,
                                                   fmt::format("{}: {}", place.where, text), std::move(hint),
                                                   place.file.string()));
    }

    /// `pip freeze` writes lines that hold only on the machine where it ran. Returns whether the package is
    /// still wanted.
    bool thaw(pypi::Requirement& wanted, const Place& place) {
        const bool is_debians = wanted.str() == "pkg-resources==0.0.0";
        const bool is_condas =
            !wanted.name.empty() &&
            any_glob_matches({"file:///*/work", "file:///*/work/*", "file:///*conda-bld/*"}, wanted.url) &&
            !path_exists(local_path(wanted.url, {}).value());
        if (!is_debians && !is_condas) {
            return true;
        }
        if (!thawed_) {
            thawed_ = recipe_.remarks.size();
            remark(place, "these lines of `pip freeze` hold only where it ran",
                   "pin the versions that matter");
        }
        recipe_.remarks[*thawed_].message +=
            fmt::format("\n{} was {}", wanted.name,
                        is_condas ? "built by conda, so it is taken from the index" : "dropped");
        wanted.url.clear();
        return is_condas;
    }

    void take(std::string_view line, const Place& place) {
        // The system would read a path only as far as that.
        if (line.find('\0') != std::string_view::npos) {
            throw syntax_error("this line holds a NUL byte", "save the file as plain text");
        }
        const bool editable = is_editable(line);
        line = editable ? without_editable(line) : line;
        const auto options =
            line.starts_with('-')
                ? 0
                : std::min({line.find(" --"), line.find("\t--"), line.find(" -C"), line.size()});
        std::string project;
        if (options != 0) {
            auto wanted = parse_wanted(line.substr(0, options));
            if (!thaw(wanted, place)) {
                return;
            }
            project = wanted.name;
            wanted.is_editable = editable;
            (place.constraints ? recipe_.spec.constraints : recipe_.spec.packages)
                .push_back({wanted, place.where});
        }
        const auto given = option_words(line.substr(options));
        for (std::size_t i = 0; i < given.size(); ++i) {
            if (take_flag(given[i])) {
                continue;
            }
            take_option(given[i], i + 1 < given.size() ? given[i + 1] : "", project, place);
            ++i;
        }
    }

    bool take_flag(const std::string& name) {
        recipe_.spec.no_index |= name == "--no-index";
        recipe_.spec.prereleases |= name == "--pre";
        // gpuenv always checks hashes and prefers wheels.
        return has(Strings{"--no-index", "--pre", "--require-hashes", "--prefer-binary"}, name);
    }

    void take_option(const std::string& name, const std::string& value, const std::string& project,
                     const Place& place) {
        static const Strings known{"-r",
                                   "--requirement",
                                   "-c",
                                   "--constraint",
                                   "-i",
                                   "--index-url",
                                   "--extra-index-url",
                                   "-f",
                                   "--find-links",
                                   "--hash",
                                   "--no-binary",
                                   "--only-binary",
                                   "--trusted-host",
                                   "--use-feature",
                                   "-C",
                                   "--config-settings",
                                   "--global-option",
                                   "--install-option"};
        if (!has(known, name)) {
            refuse_typography(name);
            const auto meant = nearest(name, known);
            throw syntax_error(
                fmt::format("`{}` is not an option of a requirements file", fetch::without_credentials(name)),
                meant ? fmt::format("did you mean `{}`?", *meant) : "remove it");
        }
        const bool is_setting = name == "-C" || name == "--config-settings";
        if (value.empty() || (value.starts_with('-') && !name.ends_with("-option") && !is_setting)) {
            throw syntax_error(fmt::format("`{}` needs a value", name));
        }
        const auto index = [&] { return index_address(value, variables_); };
        if (name == "-r" || name == "--requirement" || name == "-c" || name == "--constraint") {
            if (is_address(value)) {
                throw syntax_error("a requirements file is not fetched from an address",
                                   "save it beside this one, so that the lock can follow it");
            }
            read((place.file.parent_path() / value).lexically_normal(),
                 place.constraints || name == "-c" || name == "--constraint");
        } else if (name == "-i" || name == "--index-url") {
            recipe_.spec.default_index = index();
        } else if (name == "--extra-index-url") {
            recipe_.spec.extra_indexes.push_back(index());
        } else if (name == "-f" || name == "--find-links") {
            add_links(value, place);
        } else if (name == "--trusted-host") {
            recipe_.spec.trusted_hosts.push_back(value);
        } else if (name == "--hash" && value.starts_with("sha256:") && !project.empty()) {
            recipe_.spec.hashes[project].where = place.where;
            recipe_.spec.hashes[project].value.push_back(Sha256::parse(value.substr(7)));
        } else if (is_setting && !project.empty()) {
            const auto [key, setting] = cut(value, "=");
            recipe_.spec.builds[project].settings[std::string(key)].emplace_back(setting);
        } else if (name == "--global-option" && !project.empty()) {
            recipe_.spec.builds[project].always = true;
            recipe_.spec.builds[project].settings[name].push_back(value);
        } else if (name == "--no-binary" && !value.starts_with(':')) {
            for (const auto& each : split(value, ',')) {
                recipe_.spec.builds[pypi::normal_name(each)].always = true;
            }
        } else {
            remark(place, fmt::format("`{}` has no effect on gpuenv", name));
        }
    }

    void add_links(const std::string& value, const Place& place) {
        if (is_address(value)) {
            const auto url = fetch::Url::parse(value, variables_);
            recipe_.spec.find_links.push_back({url.shown(), url});
            return;
        }
        const auto beside = place.file.parent_path() / value;
        const auto path = fs::absolute(path_exists(beside) ? beside : recipe_.file().parent_path() / value)
                              .lexically_normal();
        if (!path_exists(path)) {
            throw syntax_error(fmt::format("there is no {}", beside.string()),
                               "a path starts from the file that names it");
        }
        recipe_.spec.find_links.push_back(
            {value.starts_with('/')
                 ? value
                 : "./" +
                       path.lexically_relative(fs::absolute(recipe_.file()).parent_path().lexically_normal())
                           .string(),
             fetch::Url::of_file(path)});
    }

    const Variables& variables_;
    Recipe& recipe_;
    std::set<std::pair<fs::path, bool>> seen_;
    std::optional<std::size_t> thawed_; ///< the place of that remark among the recipe's
};

bool is_bare_reference(std::string_view text) {
    const auto head = trim(text.substr(0, text.find_first_of("@;[")));
    return head.starts_with('.') || contains(head, "/") || !archive_name(head).empty();
}

} // namespace

bool is_requirements_file(const fs::path& file) {
    return has(Strings{".txt", ".in"}, lower(file.extension().string()));
}

void read_requirements(const fs::path& file, const Variables& variables, Recipe& recipe) {
    Reader(variables, recipe).read(file, false);
}

void parse_requirements(std::string_view text, const fs::path& file, const Variables& variables,
                        Recipe& recipe) {
    Reader(variables, recipe).parse(text, file, false);
}

pypi::Requirement parse_wanted(std::string_view text) {
    text = trim(text);
    if (is_editable(text) && !is_editable(without_editable(text))) {
        auto wanted = parse_wanted(without_editable(text));
        wanted.is_editable = true;
        return wanted;
    }
    if (!is_bare_reference(text)) {
        return pypi::Requirement::parse(text);
    }
    // In an address a semicolon is an ordinary character, so a marker needs a space beside it.
    const auto marker = is_address(text) ? std::min(text.find("; "), text.find(" ;")) : text.find(';');
    auto reference = trim(text.substr(0, marker));
    std::string extras;
    if (reference.ends_with(']') && contains(reference, "[")) {
        extras = reference.substr(reference.rfind('['));
        reference.remove_suffix(extras.size());
    }
    const auto file = archive_name(reference);
    const auto name =
        file.ends_with(".whl") ? std::string(cut(file, "-").first) : fragment_value(reference, "egg");
    auto wanted =
        pypi::Requirement::parse("x" + extras + std::string(text.substr(std::min(marker, text.size()))));
    wanted.name = pypi::normal_name(name.substr(0, name.find_first_of("=<>[")));
    wanted.set_url(reference);
    return wanted;
}

std::optional<fs::path> local_path(const std::string& url, const fs::path& folder) {
    if (url.empty() || url.starts_with("git+") || (is_address(url) && !url.starts_with("file:"))) {
        return std::nullopt;
    }
    if (!url.starts_with("file:")) {
        return (folder / url).lexically_normal();
    }
    const auto path = fetch::percent_decode(cut(url.substr(url.starts_with("file://") ? 7 : 5), "#").first);
    return (folder / path).lexically_normal();
}

std::pair<std::string, std::string> split_revision(const std::string& url) {
    const std::string address(cut(url.substr(4), "#").first);
    const auto path = contains(address, "://") ? address.find('/', address.find("://") + 3) : 0;
    const auto at = address.rfind('@');
    return at == std::string::npos || at < path ? std::pair(address, std::string())
                                                : std::pair(address.substr(0, at), address.substr(at + 1));
}

fs::path editable_folder(const fs::path& path) {
    return fs::canonical(path / ".");
}

std::string fragment_value(std::string_view url, std::string_view key) {
    for (const auto& pair : split(cut(url, "#").second, '&')) {
        if (cut(pair, "=").first == key) {
            return std::string(cut(pair, "=").second);
        }
    }
    return {};
}

std::string archive_name(std::string_view url) {
    auto name = fetch::variables_in(url).empty() ? "" : fragment_value(url, "file");
    if (name.empty()) {
        name = fetch::percent_decode(
            base_name(url.substr(0, is_address(url) ? url.find_first_of("#?") : url.size())));
    }
    return !url.starts_with("git+") &&
                   any_glob_matches({"*.whl", "*.tar.gz", "*.tgz", "*.zip", "*.tar.bz2", "*.tar.xz"}, name)
               ? name
               : "";
}

} // namespace gpuenv::recipe
