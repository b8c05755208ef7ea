#include "prefix/record.hpp"

#include "support/error.hpp"
#include "support/json.hpp"

namespace gpuenv::prefix {
namespace {

constexpr unsigned format = 1;

} // namespace

std::string to_text(const Record& record) {
    return gpuenv::to_text(Json{{"format", format},
                                {"name", record.name},
                                {"root", record.root},
                                {"lock", record.lock},
                                {"settings", record.settings},
                                {"recipe_folder", record.recipe_folder},
                                {"env", record.env},
                                {"cuda_patterns", record.cuda_patterns},
                                {"driver_patterns", record.driver_patterns}});
}

Record read_record(const fs::path& folder) {
    const auto file = folder / record_file;
    const auto text = try_read_file(file);
    if (!text) {
        throw Error(
            Fault::input, "bad-prefix", fmt::format("{} is not a prefix that gpuenv built", folder.string()),
            "name the folder that `gpuenv build` reported; by default .gpuenv/NAME beside the recipe");
    }
    try {
        const auto json = Json::parse(*text);
        check_format(file.string(), json.at("format"), format);
        return {json.at("name"),          json.at("root"),           json.at("lock"),
                json.at("settings"),      json.at("recipe_folder"),  json.at("env"),
                json.at("cuda_patterns"), json.at("driver_patterns")};
    } catch (const Json::exception& error) {
        throw Error(Fault::input, "bad-prefix", fmt::format("{} is damaged\n{}", file.string(), error.what()),
                    "build the prefix again");
    }
}

void refuse_newer(const fs::path& folder) {
    const auto file = folder / record_file;
    const auto json = Json::parse(try_read_file(file).value_or(""), nullptr, false);
    if (json.contains("format") && json.at("format").is_number_unsigned()) {
        check_format(file.string(), json.at("format"), format);
    }
}

} // namespace gpuenv::prefix
