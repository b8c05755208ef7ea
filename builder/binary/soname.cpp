#include "binary/soname.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace gpuenv::binary {

/// NVIDIA's versions follow an underscore, as in `nvrtc64_120_0.dll`, and delvewheel's hash a hyphen.
Soname Soname::of_dll(std::string text) {
    constexpr std::size_t hash_size = 32;
    Soname name;
    name.text_ = std::move(text);
    auto stem = std::string_view(name.text_).substr(0, name.text_.size() - 4);
    if (const auto hyphen = stem.find_last_not_of("0123456789abcdef");
        hyphen != std::string_view::npos && stem[hyphen] == '-' && stem.size() - hyphen == hash_size + 1) {
        stem = stem.substr(0, hyphen);
        name.vendored_ = true;
    }
    const auto mark = stem.find('_', stem.find_last_not_of("0123456789_."));
    const auto version = mark == std::string_view::npos
                             ? std::nullopt
                             : Dotted::try_parse(replace_all(stem.substr(mark + 1), "_", "."));
    name.version_ = version.value_or(Dotted());
    name.stem_ = version ? stem.substr(0, mark) : stem;
    return name;
}

std::string Soname::plain() const {
    if (!is_dll()) {
        return fmt::format("{}.so.{}", stem_, version_[0]);
    }
    return vendored_ ? text_.substr(0, text_.rfind('-')) + ".dll" : text_;
}

std::optional<Soname> Soname::try_parse(std::string_view text) {
    if (text.size() > 4 && lower(text.substr(text.size() - 4)) == ".dll") {
        return text.find_first_of("/\\") == std::string_view::npos ? std::optional(of_dll(lower(text)))
                                                                   : std::nullopt;
    }
    const auto ending = text.rfind(".so");
    if (ending == std::string_view::npos || ending == 0 || contains(text, "/")) {
        return std::nullopt;
    }
    const auto suffix = text.substr(ending + 3);
    const auto version = suffix.empty()          ? Dotted()
                         : suffix.front() == '.' ? Dotted::try_parse(suffix.substr(1))
                                                 : std::nullopt;
    if (!version) {
        return std::nullopt;
    }

    Soname name;
    name.text_ = text;
    name.version_ = *version;
    auto stem = text.substr(0, ending);
    // PyTorch's builds put a dot before the hash, and a library can be vendored twice.
    while (stem.size() > 9 && contains("-.", stem.substr(stem.size() - 9, 1)) &&
           parse_number(stem.substr(stem.size() - 8), 16)) {
        stem.remove_suffix(9);
        name.vendored_ = true;
    }
    name.stem_ = stem;
    return name;
}

Soname Soname::parse(std::string_view text) {
    if (auto name = try_parse(text)) {
        return *name;
    }
    throw syntax_error(fmt::format("`{}` is not the name of a shared library", text),
                       "such names look like libcudnn.so.9");
}

} // namespace gpuenv::binary
