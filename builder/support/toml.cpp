#include "support/toml.hpp"

#include "common/error.hpp"
#include "support/encoding.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <sstream>

namespace gpuenv {

Json parse_toml(std::string_view text, const std::string& file) {
    try {
        std::ostringstream json;
        json << toml::json_formatter(toml::parse(decode_text(text, file)));
        return parse_json(json.str(), file);
    } catch (const toml::parse_error& error) {
        throw syntax_error(fmt::format("{}:{}:{}: {}", file, error.source().begin.line,
                                       error.source().begin.column, error.description()),
                           "it must be valid TOML");
    }
}

} // namespace gpuenv
