#include "prefix/record.hpp"

#include "prefix/item.hpp"
#include "support/json.hpp"

namespace gpuenv::prefix {
namespace {

constexpr unsigned format = 1;

Json to_json(const recipe::SandboxChoice& sandbox) {
    Json json{{"off", sandbox.off}, {"bind", Json::array()}, {"env", Json::array()}};
    for (const auto& bind : sandbox.binds) {
        json["bind"].push_back(bind.str());
    }
    for (const auto& variable : sandbox.variables) {
        json["env"].push_back(variable.str());
    }
    return json;
}

recipe::SandboxChoice sandbox_from(const Json& json) {
    recipe::SandboxChoice sandbox{json.value("off", false)};
    for (const auto& text : json.value("bind", Strings())) {
        sandbox.binds.push_back(recipe::BindChoice::parse(text));
    }
    for (const auto& text : json.value("env", Strings())) {
        sandbox.variables.push_back(recipe::VariableChoice::parse(text));
    }
    return sandbox;
}

} // namespace

bool is_prefix(const fs::path& folder) {
    return path_exists(folder / record_file);
}

bool is_in_place(const fs::path& folder, const Record& record) {
    std::error_code absent;
    return fs::equivalent(record.root, folder, absent);
}

void require_in_place(const fs::path& folder, const Record& record) {
    if (!is_in_place(folder, record)) {
        throw Error(
            Code::moved_prefix,
            fmt::format("{} was moved or copied from {}, and works only there", folder.string(), record.root),
            "run `gpuenv build` on its recipe again, or unpack its pack here");
    }
    if (path_exists(folder / unfinished_file)) {
        throw Error(Code::bad_prefix,
                    fmt::format("a build began to add packages to {}, and has not finished", folder.string()),
                    "run `gpuenv build` on its recipe");
    }
}

std::string to_text(const recipe::SandboxChoice& sandbox) {
    return gpuenv::to_text(to_json(sandbox));
}

std::string to_text(const Record& record) {
    return gpuenv::to_text(Json{{"format", format},
                                {"name", record.name},
                                {"root", record.root},
                                {"lock", record.lock},
                                {"settings", record.settings},
                                {"recipe_folder", record.recipe_folder},
                                {"env", record.env},
                                {"cuda_patterns", record.cuda_patterns},
                                {"driver_patterns", record.driver_patterns},
                                {"sandbox", to_json(record.sandbox)},
                                {"spare", record.spare},
                                {"recipe", record.recipe},
                                {"target", record.selection.target},
                                {"with", record.selection.with},
                                {"without", record.selection.without},
                                {"editable", record.editable}});
}

Record read_record(const fs::path& folder) {
    const auto file = folder / record_file;
    const auto text = try_read_file(file);
    if (!text) {
        throw Error(
            Code::bad_prefix, fmt::format("{} is not a prefix that gpuenv built", folder.string()),
            "name the folder that `gpuenv build` reported; by default .gpuenv/NAME beside the recipe");
    }
    try {
        const auto json = Json::parse(*text);
        check_format(file.string(), json.at("format"), format);
        return {json.at("name"),
                json.at("root"),
                json.at("lock"),
                json.at("settings"),
                json.at("recipe_folder"),
                json.at("env"),
                json.at("cuda_patterns"),
                json.at("driver_patterns"),
                sandbox_from(json.value("sandbox", Json::object())),
                json.value("spare", false),
                json.value("recipe", ""),
                {json.value("target", ""), json.value("with", Strings()), json.value("without", Strings())},
                json.value("editable", Strings())};
    } catch (const Json::exception& error) {
        throw Error(Code::bad_prefix, fmt::format("{} is damaged\n{}", file.string(), error.what()),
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
