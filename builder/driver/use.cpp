#include "driver/use.hpp"

#include "common/relative_path.hpp"
#include "elf/object.hpp"
#include "sandbox/emulation.hpp"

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

void require_runnable(const fs::path& prefix) {
    const auto probe = prefix / "bin/gpuenv-probe";
    for (const auto platform : {platform::Platform::linux_x86_64, platform::Platform::linux_aarch64}) {
        if (platform != platform::native && path_exists(probe) &&
            elf::cpu_of(File::open(probe).read_at(0, 64)) == about(platform).cpu &&
            !sandbox::kernel_runs(platform)) {
            throw Error(Code::bad_prefix,
                        fmt::format("{} is for {}, whose programs this machine cannot start", prefix.string(),
                                    to_string(platform)),
                        "use it on such a machine, or " + sandbox::how_to_register_qemu);
        }
    }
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
