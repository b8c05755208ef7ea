#include "support/json.hpp"

#include "common/error.hpp"

namespace gpuenv {

Json parse_json(std::string_view text, std::string_view what) {
    auto json = Json::parse(text, nullptr, false);
    if (json.is_discarded()) {
        throw archive_error(fmt::format("{} is not valid JSON", what));
    }
    return json;
}

std::string to_text(const Json& json, bool indented) {
    return json.dump(indented ? 2 : -1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string string_at(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

} // namespace gpuenv
