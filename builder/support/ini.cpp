#include "support/ini.hpp"

#include "common/text.hpp"

namespace gpuenv {

Ini parse_ini(std::string_view text, std::string_view delimiters) {
    Ini ini;
    std::string section;
    std::string* value = nullptr;
    std::size_t key_indent = 0;
    for (const auto& raw : split(text, '\n')) {
        const auto line = trim(raw);
        if (line.empty() || line.front() == '#' || line.front() == ';') {
            continue;
        }
        const auto indent = raw.find_first_not_of(" \t");
        if (value != nullptr && indent > key_indent) {
            value->append(value->empty() ? "" : "\n").append(line);
        } else if (line.front() == '[' && line.back() == ']') {
            section = trim(line.substr(1, line.size() - 2));
            value = nullptr;
        } else if (const auto at = line.find_first_of(delimiters); at != std::string_view::npos) {
            value = &(ini[section][std::string(trim(line.substr(0, at)))] = trim(line.substr(at + 1)));
            key_indent = indent;
        }
    }
    return ini;
}

} // namespace gpuenv
