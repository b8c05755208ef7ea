#include "elf/soname.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace gpuenv::elf {

std::optional<Soname> Soname::try_parse(std::string_view text) {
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

} // namespace gpuenv::elf
