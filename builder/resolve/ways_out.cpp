#include "resolve/ways_out.hpp"

namespace gpuenv::resolve {
namespace {

using sources::Ecosystem;

constexpr int most_exclusions = 6;

class WaysOut {
public:
    WaysOut(const Catalog& catalog, const Problem& problem, Refusal& refusal)
        : catalog_(catalog), problem_(problem), refusal_(refusal) {}

    Strings find() {
        if (has(refusal_.codes, "cuda-version")) {
            other_cuda();
        }
        leave_out_missing();
        for (std::size_t i = 0; i < problem_.recipe.packages.size(); ++i) {
            if (takes_part(problem_.recipe.packages[i])) {
                other_release(i);
            }
        }
        if (has(refusal_.codes, "no-wheel") && !problem_.recipe.python.value.empty()) {
            other_python();
        }
        for (std::size_t i = 0; i < problem_.recipe.system.size(); ++i) {
            if (has(refusal_.places, problem_.recipe.system[i].where)) {
                other_system_version(i);
            }
        }
        return offers_.empty() ? last_resorts_ : offers_;
    }

private:
    bool takes_part(const recipe::Located<pypi::Requirement>& package) const {
        return has(refusal_.places, package.where) &&
               std::ranges::any_of(refusal_.packages, [&](const auto& name) {
                   return cut(name, "[").first == package.value.name;
               });
    }

    /// A way out that cannot be tried, because a host is down, is not offered.
    Answer attempt(const Problem& changed) const {
        try {
            return resolve(catalog_, changed);
        } catch (const Error&) {
            return Refusal{};
        }
    }

    std::optional<Lock> lock_for(const Problem& changed) const {
        auto answer = attempt(changed);
        return std::holds_alternative<Resolution>(answer) ? std::optional(std::get<Resolution>(answer).lock)
                                                          : std::nullopt;
    }

    void other_cuda() {
        auto changed = problem_;
        auto& choice = changed.recipe.cuda;
        if (!choice.cudnn.empty()) {
            choice.cudnn = {};
            if (lock_for(changed)) {
                offers_.emplace_back("remove `cudnn` to let gpuenv choose");
                return;
            }
        }
        choice.version = {};
        const auto unpinned = problem_.recipe.cuda.version.empty() ? std::nullopt : lock_for(changed);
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
        auto missing = refusal_.missing;
        for (int round = 0; !missing.empty() && round < most_exclusions; ++round) {
            append(changed.recipe.exclude, missing);
            const auto answer = attempt(changed);
            const auto* next = std::get_if<Refusal>(&answer);
            if (next == nullptr) {
                offers_.push_back(fmt::format("add `exclude: [{}]` if you can do without",
                                              join(changed.recipe.exclude, ", ")));
                return;
            }
            missing = next->missing;
            if (missing.empty()) {
                return;
            }
            const auto known = split(refusal_.finding.message, '\n');
            for (const auto& line : split(next->finding.message, '\n')) {
                if (!has(known, line)) {
                    refusal_.finding.message += "\n" + line;
                }
            }
            if (refusal_.finding.hint.empty()) {
                refusal_.finding.hint = next->finding.hint;
            }
        }
    }

    void other_release(std::size_t line) {
        auto changed = problem_;
        auto& requirement = changed.recipe.packages[line].value;
        const auto name = requirement.name;
        const auto clauses = std::exchange(requirement.specifiers, {}).clauses();
        if (!clauses.empty() && clauses.front().version()) {
            changed.near.emplace(name, *clauses.front().version());
        }
        std::erase_if(changed.keep, [&](const Pin& pin) { return pin.artifact.name == name; });
        const auto lock = clauses.empty() ? std::nullopt : lock_for(changed);
        if (const auto* pin = lock ? lock->find(Ecosystem::pypi, name) : nullptr) {
            offers_.push_back(fmt::format("use `{}=={}`", requirement.str(), pin->artifact.version));
        } else if (refusal_.places.size() > 1 || contains(refusal_.finding.message, " together\n")) {
            changed.recipe.packages.erase(changed.recipe.packages.begin() +
                                          static_cast<std::ptrdiff_t>(line));
            if (lock_for(changed)) {
                last_resorts_.push_back(fmt::format("remove `{}`", name));
            }
        }
    }

    void other_python() {
        auto changed = problem_;
        changed.recipe.python.value = {};
        if (const auto lock = lock_for(changed)) {
            offers_.push_back(fmt::format("use `python: \"{}\"`", lock->python()));
        }
    }

    void other_system_version(std::size_t line) {
        auto changed = problem_;
        auto& spec = changed.recipe.system[line].value;
        if (spec.str() == spec.name() || !has(refusal_.packages, spec.name())) {
            return;
        }
        spec = conda::MatchSpec::parse(spec.name());
        if (const auto lock = lock_for(changed)) {
            offers_.push_back(fmt::format("use `{}={}`", spec.name(),
                                          lock->find(Ecosystem::conda, spec.name())->artifact.version));
        }
    }

    const Catalog& catalog_;
    const Problem& problem_;
    Refusal& refusal_;
    Strings offers_;
    Strings last_resorts_;
};

} // namespace

Error refuse(const Catalog& catalog, const Problem& problem, Refusal refusal) {
    auto hints = WaysOut(catalog, problem, refusal).find();
    auto& finding = refusal.finding;
    if (!finding.hint.empty()) {
        hints.push_back(finding.hint);
    }
    finding.hint = hints.empty()
                       ? "no change to a single line resolves it; loosen the pins named above, or the target"
                       : join(hints, ", or ");
    return {Fault::environment, {finding}};
}

} // namespace gpuenv::resolve
