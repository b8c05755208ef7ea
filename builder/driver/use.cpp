#include "driver/use.hpp"

#include "support/relative_path.hpp"

namespace gpuenv::driver {

fs::path recipe_folder(const fs::path& prefix, const prefix::Record& record) {
    return normal_path((prefix / record.recipe_folder).string());
}

Variables variables_of(const fs::path& prefix, const prefix::Record& record) {
    auto variables = record.env;
    variables.emplace("GPUENV_PREFIX", prefix.string());
    if (path_exists(prefix / "bin/nvcc")) {
        variables.insert({{"CUDA_HOME", prefix.string()}, {"CUDA_PATH", prefix.string()}});
    }
    return variables;
}

sandbox::Request sandbox_for(const fs::path& prefix, const prefix::Record& record, const fs::path& folder,
                             const Variables& caller) {
    return {{prefix, prefix, false},
            folder,
            caller,
            {record.cuda_patterns, record.driver_patterns},
            variables_of(prefix, record),
            sandbox::survey_project(folder, recipe_folder(prefix, record), caller)};
}

certify::Certificate certify_here(const fs::path& prefix, std::optional<certify::Level> level,
                                  std::optional<std::uint64_t> seconds_a_check, const Variables& caller) {
    const auto record = prefix::read_record(prefix);
    const auto root = fs::canonical(prefix);
    prefix::require_in_place(root, record); // an older probe cannot tell
    auto command = certify::probe_command(root, level);
    if (seconds_a_check) {
        append(command, {"--timeout", std::to_string(*seconds_a_check)});
    }
    const auto folder = recipe_folder(root, record);
    return certify::run_probe({command, caller, path_exists(folder) ? folder : fs::path()});
}

} // namespace gpuenv::driver
