#include "driver/converge.hpp"
#include "driver/passes.hpp"

namespace gpuenv::driver {
namespace {

using lock::Lock;
using resolve::Problem;
using resolve::Refusal;

constexpr int most_exclusions = 6;

class WaysOut {
public:
    WaysOut(Supplies& supplies, const Course& course, Refusal& refusal)
        : supplies_(supplies), problem_(course.problem), run_path_(course.run_path), refusal_(refusal) {}

    Strings find() {
        if (has(refusal_.codes, Code::cuda_version)) {
            other_cuda();
        }
        if (has(std::array{Code::no_wheel, Code::unknown_package, Code::unknown_version, Code::unsupported},
                refusal_.finding.code)) {
            leave_out_missing();
        }
        for (std::size_t i = 0; i < problem_.spec.packages.size(); ++i) {
            if (takes_part(problem_.spec.packages[i])) {
                other_release(i);
            }
        }
        if (has(refusal_.codes, Code::no_wheel) && !problem_.spec.python.value.empty()) {
            other_python();
        }
        for (std::size_t i = 0; i < problem_.spec.system.size(); ++i) {
            if (has(refusal_.places, problem_.spec.system[i].where)) {
                other_system_version(i);
            }
        }
        return offers_.empty() ? last_resorts_ : offers_;
    }

private:
    bool takes_part(const recipe::Located<pypi::Requirement>& package) const {
        return has(refusal_.places, package.where) &&
               std::ranges::any_of(refusal_.packages, [&](const auto& name) {
                   return name == package.value.name ||
                          has(supplies_.knowledge().facts(name).stands_in_for, package.value.name);
               });
    }

    /// A way out that cannot be tried, because a host is down, is not offered.
    resolve::Answer attempt(const Problem& changed) const {
        try {
            return resolve::resolve(supplies_.catalog(), changed);
        } catch (const Error&) {
            return Refusal{};
        }
    }

    std::optional<Lock> lock_for(const Problem& changed) const {
        auto answer = attempt(changed);
        return std::holds_alternative<resolve::Resolution>(answer)
                   ? std::optional(std::get<resolve::Resolution>(answer).lock)
                   : std::nullopt;
    }

    std::optional<Lock> proven_lock_for(const Problem& changed) const {
        try {
            supplies_.progress.step("Trying another release, to offer it");
            return converge(supplies_, {changed, true, run_path_}).environment->lock;
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    void other_cuda() {
        auto changed = problem_;
        auto& choice = changed.spec.cuda;
        if (!choice.cudnn.empty()) {
            choice.cudnn = {};
            if (lock_for(changed)) {
                offers_.emplace_back("remove `cudnn` to let gpuenv choose");
                return;
            }
        }
        choice.version = {};
        const auto unpinned = problem_.spec.cuda.version.empty() ? std::nullopt : lock_for(changed);
        if (!unpinned) {
            return;
        }
        choice.version = unpinned->cuda();
        if (!choice.version.empty() && lock_for(changed)) {
            offers_.push_back(fmt::format("use `cuda: \"{}\"`", choice.version.str()));
        }
        offers_.emplace_back("remove `cuda` to let gpuenv choose");
    }

    /// The solver stops at the first dependency that is missing; there may be more behind it.
    void leave_out_missing() {
        auto changed = problem_;
        Strings specs;
        auto missing = refusal_.missing;
        for (int round = 0; !missing.empty() && round < most_exclusions; ++round) {
            append(specs, missing);
            for (const auto& text : missing) {
                add_once(changed.spec.exclude, pypi::Requirement::parse(text).name);
            }
            const auto answer = attempt(changed);
            const auto* next = std::get_if<Refusal>(&answer);
            if (next == nullptr) {
                offer_exclusion(changed, specs);
                return;
            }
            missing = next->missing;
            if (!missing.empty()) {
                tell_also(*next);
            }
        }
    }

    void tell_also(const Refusal& more) {
        auto& finding = refusal_.finding;
        for (const auto& line : more.lines) {
            finding.message += has(refusal_.lines, line) ? "" : "\n" + line;
            refusal_.lines.push_back(line);
        }
        if (finding.hint.empty()) {
            finding.hint = more.finding.hint;
        }
    }

    /// conda-forge has built many projects that publish no wheel.
    void offer_exclusion(Problem changed, Strings specs) {
        const auto exclusion = fmt::format("`exclude: [{}]`", join(changed.spec.exclude, ", "));
        for (auto& match : specs) {
            try {
                changed.spec.system.push_back({conda::MatchSpec::parse(match)});
            } catch (const Error&) {
                changed.spec.system.push_back(
                    {conda::MatchSpec::parse(match = pypi::Requirement::parse(match).name)});
            }
            match = double_quote(match);
        }
        offers_.push_back(lock_for(changed)
                              ? fmt::format("take conda-forge's build with `system: [{}]` and {}",
                                            join(specs, ", "), exclusion)
                              : fmt::format("add {} if you can do without", exclusion));
    }

    /// The release closest to `pinned` that resolves, within `range`.
    std::optional<pypi::Version> nearest_release(std::size_t line, const pypi::Version& pinned,
                                                 const std::string& range) const {
        auto changed = problem_;
        auto& requirement = changed.spec.packages[line].value;
        requirement.specifiers = pypi::Specifiers::parse(range);
        changed.near.insert_or_assign(requirement.name, pinned);
        std::erase_if(changed.keep,
                      [&](const lock::Pin& pin) { return pin.artifact.name == requirement.name; });
        const bool at_fault = std::ranges::any_of(problem_.lessons.clashes, [&](const lock::Clash& clash) {
            return clash.artifact.name == requirement.name;
        });
        // Nor does a tag tell which macOS a release needs.
        const auto lock = at_fault || about(problem_.spec.target.platform).is_macos()
                              ? proven_lock_for(changed)
                              : lock_for(changed);
        const auto* pin = lock ? lock->find(Ecosystem::pypi, requirement.name) : nullptr;
        const auto version = pin != nullptr ? pypi::Version::try_parse(pin->artifact.version) : std::nullopt;
        // A release from before GPU support fits every target, and is no way out.
        const auto is_for_cpu = [&](const pypi::Version& release) {
            return !supplies_.knowledge().facts(requirement.name, release).gpu_build.empty();
        };
        return version && is_for_cpu(*version) && !is_for_cpu(pinned) ? std::nullopt : version;
    }

    void other_release(std::size_t line) {
        auto requirement = problem_.spec.packages[line].value;
        const auto clauses = std::exchange(requirement.specifiers, {}).clauses();

        if (const auto pinned = clauses.empty() ? std::nullopt : clauses.front().version()) {
            const auto bound = pinned->without_local().str();
            auto newer = nearest_release(line, *pinned, ">=" + bound);
            // An open Python goes to the newest, which may have wheels only for much later releases.
            for (auto nearer = newer; nearer && problem_.spec.python.value.empty();
                 nearer = nearest_release(line, *pinned,
                                          fmt::format(">={},<{}", bound, nearer->without_local().str()))) {
                newer = nearer;
            }
            const auto older = nearest_release(line, *pinned, "<" + bound);
            // Going back a whole major version is a way out only when there is no other.
            const bool far_back = older && older->release().front() != pinned->release().front();
            if (older) {
                (far_back ? last_resorts_ : offers_)
                    .push_back(fmt::format("use `{}=={}`", requirement.str(), older->str()));
            }
            if (newer) {
                offers_.push_back(fmt::format("use `{}=={}`", requirement.str(), newer->str()));
            }
        }
        // A library that the recipe names by hand is one that gpuenv would choose better.
        const bool is_provider =
            !supplies_.knowledge().cuda.builds_of(Ecosystem::pypi, requirement.name).empty();

        auto changed = problem_;
        changed.spec.packages.erase(changed.spec.packages.begin() + static_cast<std::ptrdiff_t>(line));
        if (refusal_.asked.size() > 1 && (is_provider || offers_.empty()) && lock_for(changed)) {
            (is_provider ? offers_ : last_resorts_).push_back(fmt::format("remove `{}`", requirement.name));
        }
    }

    void other_python() {
        auto changed = problem_;
        changed.spec.python.value = {};
        if (const auto lock = lock_for(changed)) {
            offers_.push_back(fmt::format("use `python: \"{}\"`", lock->python()));
        }
    }

    void other_system_version(std::size_t line) {
        auto changed = problem_;
        auto& match = changed.spec.system[line].value;
        if (match.str() == match.name() || !has(refusal_.packages, match.name())) {
            return;
        }
        match = conda::MatchSpec::parse(match.name());
        if (const auto lock = lock_for(changed)) {
            offers_.push_back(fmt::format("use `{}={}`", match.name(),
                                          lock->find(Ecosystem::conda, match.name())->artifact.version));
        }
    }

    Supplies& supplies_;
    const Problem& problem_;
    recipe::RunPathMode run_path_;
    Refusal& refusal_;
    Strings offers_;
    Strings last_resorts_;
};

} // namespace

Error refuse(Supplies& supplies, const Course& course, Refusal refusal) {
    auto hints = WaysOut(supplies, course, refusal).find();
    auto& finding = refusal.finding;
    if (!finding.hint.empty()) {
        hints.push_back(finding.hint);
    }
    finding.hint = hints.empty()
                       ? "no change to a single line resolves it; loosen the pins named above, or the target"
                       : join(hints, ", or ");
    return {Fault::environment, {finding}};
}

} // namespace gpuenv::driver
