#include "resolve/ways_out.hpp"

namespace gpuenv::resolve {
namespace {

using sources::Ecosystem;

constexpr int most_exclusions = 6;

class WaysOut {
public:
    WaysOut(const Catalog& catalog, const Problem& problem, Refusal& refusal, const Prove& prove)
        : catalog_(catalog), problem_(problem), refusal_(refusal), prove_(prove) {}

    Strings find() {
        if (has(refusal_.codes, "cuda-version")) {
            other_cuda();
        }
        if (has(Strings{"no-wheel", "unknown-package", "unknown-version", "unsupported"},
                refusal_.finding.code)) {
            leave_out_missing();
        }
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
                   return cut(name, "[").first == package.value.name ||
                          has(catalog_.knowledge.facts(name).stands_in_for, package.value.name);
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

    std::optional<Lock> proven_lock_for(const Problem& changed) const {
        try {
            return prove_(changed);
        } catch (const Error&) {
            return std::nullopt;
        }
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
        Strings specs;
        auto missing = refusal_.missing;
        for (int round = 0; !missing.empty() && round < most_exclusions; ++round) {
            append(specs, missing);
            for (const auto& text : missing) {
                add_once(changed.recipe.exclude, pypi::Requirement::parse(text).name);
            }
            const auto answer = attempt(changed);
            const auto* next = std::get_if<Refusal>(&answer);
            if (next == nullptr) {
                offer_exclusion(changed, specs);
                return;
            }
            missing = next->missing;
            if (!missing.empty()) {
                tell_also(next->finding);
            }
        }
    }

    void tell_also(const Finding& more) {
        auto& finding = refusal_.finding;
        const auto known = split(finding.message, '\n');
        for (const auto& line : split(more.message, '\n')) {
            if (!has(known, line) && !contains(line, " cannot be installed")) {
                finding.message += "\n" + line;
            }
        }
        if (finding.hint.empty()) {
            finding.hint = more.hint;
        }
    }

    /// conda-forge has built many projects that publish no wheel.
    void offer_exclusion(Problem changed, Strings specs) {
        const auto exclusion = fmt::format("`exclude: [{}]`", join(changed.recipe.exclude, ", "));
        for (auto& spec : specs) {
            try {
                changed.recipe.system.push_back({conda::MatchSpec::parse(spec)});
            } catch (const Error&) {
                changed.recipe.system.push_back(
                    {conda::MatchSpec::parse(spec = pypi::Requirement::parse(spec).name)});
            }
            spec = double_quote(spec);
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
        auto& requirement = changed.recipe.packages[line].value;
        requirement.specifiers = pypi::Specifiers::parse(range);
        changed.near.emplace(requirement.name, pinned);
        std::erase_if(changed.keep, [&](const Pin& pin) { return pin.artifact.name == requirement.name; });
        const bool at_fault = std::ranges::any_of(problem_.lessons.clashes, [&](const Clash& clash) {
            return clash.release.starts_with(requirement.name + " ");
        });
        const auto lock = at_fault ? proven_lock_for(changed) : lock_for(changed);
        const auto* pin = lock ? lock->find(Ecosystem::pypi, requirement.name) : nullptr;
        return pin != nullptr ? pypi::Version::try_parse(pin->artifact.version) : std::nullopt;
    }

    void other_release(std::size_t line) {
        auto requirement = problem_.recipe.packages[line].value;
        const auto clauses = std::exchange(requirement.specifiers, {}).clauses();

        if (const auto pinned = clauses.empty() ? std::nullopt : clauses.front().version()) {
            const auto bound = pinned->without_local().str();
            auto newer = nearest_release(line, *pinned, ">=" + bound);
            // An open Python goes to the newest, which may have wheels only for much later releases.
            for (auto nearer = newer; nearer && problem_.recipe.python.value.empty();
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
            !catalog_.knowledge.cuda.builds_of(Ecosystem::pypi, requirement.name).empty();

        auto changed = problem_;
        changed.recipe.packages.erase(changed.recipe.packages.begin() + static_cast<std::ptrdiff_t>(line));
        if (refusal_.asked.size() > 1 && (is_provider || offers_.empty()) && lock_for(changed)) {
            (is_provider ? offers_ : last_resorts_).push_back(fmt::format("remove `{}`", requirement.name));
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
    const Prove& prove_;
    Strings offers_;
    Strings last_resorts_;
};

} // namespace

Error refuse(const Catalog& catalog, const Problem& problem, Refusal refusal, const Prove& prove) {
    auto hints = WaysOut(catalog, problem, refusal, prove).find();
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
