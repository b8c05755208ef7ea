#include "driver/build.hpp"

#include "driver/converge.hpp"
#include "driver/targets.hpp"
#include "sandbox/emulation.hpp"
#include "store/cache.hpp"

namespace gpuenv::driver {
namespace {

std::optional<lock::Lock> lock_of(const fs::path& prefix) {
    try {
        const auto text = try_read_file(prefix / ".gpuenv/lock");
        return text ? std::optional(lock::parse_lock(*text, "")) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt; // the build replaces it
    }
}

std::optional<lock::Lock> locked_pins(const recipe::Recipe& recipe) {
    const auto locked = earlier_lock(recipe);
    return locked ? std::optional(locked->with_groups(recipe.spec.chosen_groups)) : std::nullopt;
}

} // namespace

void refuse_for_platform(const Settings& settings, const recipe::Recipe& recipe, const BuildRequest& request,
                         bool has_prefix) {
    const auto& system = about(settings.platform);
    const auto& [policy, checking, outputs, is_rebuild] = request;
    const auto refuse_if = [](bool is_wrong, const std::string& message, const std::string& hint) {
        if (is_wrong) {
            throw Error(Code::bad_usage, message, hint);
        }
    };
    const bool is_zip = lower(outputs.pack.extension().string()) == ".zip";
    refuse_if(
        system.is_macos(), "gpuenv locks for a Mac, and builds nothing for one",
        fmt::format("run `gpuenv export --platform {} -o pylock.toml`, and install that there with pip or uv",
                    system.name));
    refuse_if(system.is_windows() && (has_prefix || !is_zip || !outputs.image.empty() ||
                                      !outputs.layer.empty() || outputs.thin || outputs.part_size != 0),
              "for Windows, gpuenv makes one zip file and nothing else",
              "write `--pack env.zip` as the only output");
    if (settings.platform == platform::native) {
        return;
    }
    const auto obstacle = why_cannot_run(settings.platform, checking.caller);
    refuse_if(checking.level == certify::Level::gpu,
              fmt::format("this machine cannot try a GPU for {}", system.name),
              "leave out --certify, and check the result on such a host");
    refuse_if(checking.level == certify::Level::loaded && !obstacle.empty(),
              obstacle + ", so level loaded cannot be reached",
              system.is_linux() ? "install Debian's qemu-user-static, or leave out --certify"
                                : "leave out --certify");
    refuse_if(checking.for_kernel || outputs.thin,
              fmt::format("--kernel and --thin are for this machine's platform, not for {}", system.name),
              "make a full pack, which takes --kernel as it is unpacked");
    // A step starts its own programs, so only the kernel can send those to qemu.
    refuse_if(!outputs.image.empty() && (!recipe.image.steps.empty() || !recipe.image.apt.empty()) &&
                  !sandbox::kernel_runs(settings.platform),
              fmt::format("`run` and `apt` under `image` start programs for {}, which this kernel cannot",
                          system.name),
              sandbox::how_to_register_qemu + ", or build on such a machine");
}

Built build(Supplies& supplies, const recipe::Recipe& recipe, BuildRequest request, const Site* site) {
    request.policy.for_image = !request.outputs.image.empty();
    const auto& cache = supplies.settings().cache;
    const auto scratch = site == nullptr ? std::optional(store::scratch_folder(cache)) : std::nullopt;
    Trial trial(recipe.setup, request.checking, site, scratch ? scratch->path() : fs::path(), supplies);
    Shipper shipper(supplies, recipe, request.outputs, request.checking.probe);

    supplies.builds().edit_in_place(recipe.setup.editable, request.is_rebuild);
    const auto installed = site != nullptr ? lock_of(site->prefix()) : std::nullopt;
    const auto earlier = installed ? installed : locked_pins(recipe); // after a pull, the lock is new already
    if (site != nullptr) {
        trial.earlier_checks.emplace(cache,
                                     circumstances_of(recipe.setup, trial.destination, request.checking.probe,
                                                      request.checking.caller),
                                     request.is_rebuild ? std::nullopt : earlier, trial.destination);
        // Jobs wait while a prefix is added to, and shipping or the user's own commands can take long.
        const bool may_add =
            !request.is_rebuild && !request.outputs.any() && recipe.setup.check_commands.empty();
        trial.addition.emplace(supplies, recipe, trial.destination, request.checking.probe,
                               may_add ? installed : std::nullopt);
    }
    auto course = plan_course(supplies, recipe, request.policy);
    auto settled = converge(supplies, std::move(course), &trial);
    const auto file =
        lock_all_targets(supplies, recipe, request.policy, settled.whole_lock(), settled.from_lock);
    auto shipped = shipper.ship(settled);
    append(settled.findings, shipped.findings);
    if (site != nullptr) {
        store::note_prefix(cache, trial.destination);
        trial.staging->swap_in();
    }
    if (file) {
        save_lock(recipe.lock_file(), *file, supplies.progress);
    }
    auto upkeep = trial.staging ? trial.staging->keep() : std::vector<Finding>();
    for (auto& finding : upkeep) {
        if (finding.code == Code::packages_removed && recipe.given != "." && recipe.given != "recipe.yaml") {
            finding.hint += " --recipe " + shell_word(recipe.given.string());
        }
    }
    if (site != nullptr) {
        trial.addition->keep(settled);
        site->show_to_editors(recipe);
    }
    return {std::move(settled),
            site != nullptr ? trial.destination : fs::path(),
            trial.certificate,
            trial.stopped_because,
            std::move(shipped),
            std::move(upkeep),
            earlier};
}

} // namespace gpuenv::driver
