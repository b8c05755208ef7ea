#include "store/originals.hpp"

#include "support/json.hpp"

namespace gpuenv::store {
namespace {

fs::path originals_file(const Contents& contents) {
    return contents.root.parent_path() / "originals";
}

} // namespace

void write_originals(const Contents& contents, const Originals& originals) {
    const auto bytes = nlohmann::json::to_cbor([&] {
        auto json = nlohmann::json::object();
        for (const auto& [path, original] : originals) {
            json[path] = {{"size", original.size}, {"replaced", original.replaced}};
        }
        return json;
    }());
    replace_file(originals_file(contents), std::string(bytes.begin(), bytes.end()));
}

std::optional<Originals> read_originals(const Contents& contents) {
    const auto json =
        nlohmann::json::from_cbor(try_read_file(originals_file(contents)).value_or(""), true, false);
    if (!json.is_object()) {
        return std::nullopt;
    }
    Originals originals;
    for (const auto& [path, original] : json.items()) {
        originals[path] = {original.at("size"), original.at("replaced").get<elf::Writes>()};
    }
    return originals;
}

} // namespace gpuenv::store
