#include "driver/use.hpp"

#include "common/relative_path.hpp"

namespace gpuenv::driver {

fs::path recipe_folder(const fs::path& prefix, const prefix::Record& record) {
    return normal_path((prefix / record.recipe_folder).string());
}

common::Activation activation_of(const fs::path& prefix, const prefix::Record& record) {
    return common::Activation::of(prefix, path_exists(prefix / common::nvcc_file), record.env);
}

sandbox::Request sandbox_for(const fs::path& prefix, const prefix::Record& record, const fs::path& folder,
                             const Variables& caller) {
    const auto project = sandbox::survey_project(folder, recipe_folder(prefix, record), caller);
    const sandbox::LibraryNames names{record.cuda_patterns, record.driver_patterns};
    sandbox::Request request{{prefix, prefix, false},       folder, caller, names,
                             activation_of(prefix, record), project};
    for (const fs::path source : record.editable) {
        if (path_exists(source) && std::ranges::none_of(project.folders, [&](const auto& shown) {
                return is_within(source, shown);
            })) {
            request.files.push_back(source);
        }
    }
    return request;
}

Launch probe_of(const fs::path& prefix, std::optional<certify::Level> level, const Strings& more,
                const Variables& caller) {
    const auto record = prefix::read_record(prefix);
    const auto root = fs::canonical(prefix);
    prefix::require_in_place(root, record); // an older probe cannot tell
    auto command = certify::probe_command(root, level);
    append(command, more);
    const auto folder = recipe_folder(root, record);
    return {command, caller, path_exists(folder) ? folder : fs::path()};
}

} // namespace gpuenv::driver
