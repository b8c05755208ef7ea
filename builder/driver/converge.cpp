#include "driver/converge.hpp"

#include "certify/plan.hpp"
#include "driver/direct.hpp"
#include "driver/mender.hpp"
#include "driver/undeclared.hpp"
#include "resolve/cpu_builds.hpp"

namespace gpuenv::driver {
namespace {

using lock::Lock;

/// How often what inspection finds goes back to the solver before the build is refused.
constexpr int most_inspections = 8;
/// A project may build for a newer macOS than it says for years on end.
constexpr int most_mac_inspections = 24;
/// How many older Pythons a source package that does not build is tried with.
constexpr int most_older_pythons = 2;

/// A base, or knowledge that is newer than the lock, asks for more. Pins that still fit stay.
struct LockFallsShort {};
/// Binaries need what their metadata does not say, or cannot link, or a wheel that was built here requires
/// other things than its source said.
struct Inspected {
    lock::Lessons lessons; ///< with all the earlier ones
};
/// A check or a source build failed, or a check looked for something, and these changes see to it.
struct Repaired {
    std::vector<lock::Repair> repairs;
    std::vector<lock::Pin> keep; ///< the pins that are to move as little as they can
};
using Lesson = std::variant<LockFallsShort, Inspected, Repaired>;

/// Whether a wheel that was built here requires other things than its source said.
bool corrects_metadata(SourceBuilds& builds, const link::Environment& environment) {
    bool corrected = false;
    for (const auto& package : environment.packages) {
        if (package.pin.artifact.is_source() && package.is_read()) {
            corrected |= builds.corrects(
                package.pin.artifact,
                package.contents->read(join_path(base_name(package.layout.dist_info), "METADATA")));
        }
    }
    return corrected;
}

/// Whether a wheel's own copy of a library makes a provider in the lock unnecessary.
bool frees_a_provider(const lock::Lessons& known, const lock::Lessons& found, const Lock& lock) {
    return std::ranges::any_of(found.bundled, [&](const lock::Need& copy) {
        return !has(known.bundled, copy) && std::ranges::any_of(lock.pins, [&](const lock::Pin& pin) {
            return has(pin.provides, copy.library);
        });
    });
}

/// Adds what a round found to what is known. Returns whether solving again can give another answer.
bool add_lessons(lock::Lessons& known, const lock::Lessons& found, const Lock& lock, Progress& progress) {
    if (frees_a_provider(known, found, lock)) {
        known.bundled = found.bundled;
        return true;
    }
    bool news =
        std::erase_if(known.bundled, [&](const lock::Need& copy) { return !has(found.bundled, copy); }) != 0;
    for (const auto& [release, needs] : found.needs) {
        for (const auto& need : needs) {
            if (has(known.needs[release], need)) {
                continue;
            }
            progress.detail(fmt::format("{} {} needs {}", release.first.name, release.second,
                                        need.soname.empty() ? need.library : need.soname));
            known.needs[release].push_back(need);
            news = true;
        }
    }
    for (const auto& clash : found.clashes) {
        progress.step(fmt::format("Cannot link: {}", clash.finding.headline()));
    }
    for (const auto& release : found.jit_only) {
        if (known.jit_only.insert(release).second) {
            progress.detail(fmt::format("{} {} has only PTX for a GPU of the target", release.first.name,
                                        release.second));
            news = true;
        }
    }
    append(known.clashes, found.clashes);
    return news || !found.clashes.empty();
}

/// Whether libraries that a package needs from one release of CUDA are of several.
bool mixes_releases(const link::Environment& environment) {
    return std::ranges::any_of(environment.packages, [&](const link::Package& package) {
        std::set<Dotted> releases;
        for (const auto& library : package.facts.same_release) {
            for (const auto& pin : environment.lock.pins) {
                if (has(pin.provides, library) && pin.cuda[0] == package.facts.cuda[0]) {
                    releases.insert(pin.cuda);
                }
            }
        }
        return releases.size() > 1;
    });
}

void note_unused_cuda(const recipe::CudaChoice& cuda, Settled& settled) {
    if (!cuda.version.empty() && !certify::uses_cuda(*settled.environment, settled.linked)) {
        settled.findings.push_back(Finding::warning(
            Code::cuda_unused,
            fmt::format("nothing in the environment uses CUDA {} ({}), so none of it was installed",
                        cuda.version.str(), cuda.where),
            "if your own code opens its libraries, list them under `cuda.components`; else remove `cuda`"));
    }
}

void note_history(const lock::Lessons& lessons, Settled& settled) {
    for (const auto& clash : lessons.clashes) {
        add_once(settled.findings,
                 {clash.finding.code == Code::missing_library ? Severity::warning : Severity::note,
                  Code::ruled_out,
                  "passed over because " + clash.finding.message,
                  {},
                  clash.finding.hint});
    }
    Strings unverified;
    for (const auto& pin : settled.environment->lock.pins) {
        if (pin.digest_computed) {
            unverified.push_back(pin.artifact.file);
        }
    }
    if (!unverified.empty()) {
        settled.findings.push_back(Finding::warning(
            Code::checksum_computed,
            fmt::format("the index gives no SHA-256 for {}, so it was computed from the download",
                        prose_list(unverified)),
            "commit the lock: later downloads are checked against it"));
    }
}

class Loop {
public:
    Loop(Supplies& supplies, Course course, Trial* trial)
        : supplies_(supplies), course_(std::move(course)), trial_(trial) {
        if (trial != nullptr) {
            mender_.emplace(supplies, course_, *trial);
        }
    }

    Settled run() {
        for (;;) {
            auto outcome = go_round();
            if (auto* settled = std::get_if<Settled>(&outcome)) {
                return std::move(*settled);
            }
            std::visit([this](auto& lesson) { learn(std::move(lesson)); }, std::get<Lesson>(outcome));
        }
    }

private:
    using Outcome = std::variant<Settled, Lesson>;

    /// If older Pythons do not get a source package built, the first failure is the one to tell.
    Outcome go_round() {
        std::optional<Lock> chosen;
        try {
            auto resolution = choose_pins(supplies_, course_);
            chosen = resolution.lock;
            return run_passes(std::move(resolution));
        } catch (const BuildFailed& failure) {
            const bool may_change =
                chosen && !course_.is_aside && !course_.locked && older_pythons_ < most_older_pythons;
            if (auto repair = may_change ? older_python_for(supplies_, course_.problem, *chosen, failure)
                                         : std::nullopt) {
                first_build_failure_ = first_build_failure_.value_or(failure);
                ++older_pythons_;
                return Repaired{{*repair}, chosen->pins};
            }
            throw_first_build_failure();
            throw;
        } catch (const Error& error) {
            if (error.fault() == Fault::environment) {
                throw_first_build_failure();
            }
            throw;
        }
    }

    void throw_first_build_failure() {
        if (first_build_failure_) {
            first_build_failure_->add_context("an older Python did not help");
            throw Error(*first_build_failure_);
        }
    }

    Outcome run_passes(resolve::Resolution resolution) {
        auto& [lock, findings] = resolution;
        const auto chosen = lock;
        if (course_.locked) {
            course_.whole = lock.pins;
            lock = lock.with_groups(course_.problem.spec.chosen_groups);
            lock.target.glibc = course_.locked_glibc;
        } else {
            announce(lock);
        }
        append(findings, other_indexes(supplies_, lock));
        foretell(findings);
        // Where an addition does not hold, the whole passes find out why.
        if (auto added = std::exchange(is_first_round_, false) && trial_ != nullptr && trial_->addition
                             ? trial_->addition->link(course_, chosen)
                             : std::nullopt) {
            gather_findings(findings, *added);
            if (trial_->add_in_place(*added)) {
                return std::move(*added);
            }
        }
        if (!course_.locked) {
            supplies_.builds().plan(course_.problem, lock);
        }
        auto settled =
            link_pins(supplies_, std::move(lock), course_.problem.spec, course_.run_path, !course_.locked);
        first_build_failure_.reset();
        if (auto lesson = course_.locked ? judge_locked(settled) : inspect(settled)) {
            return std::move(*lesson);
        }
        require_links(settled.linked.verdict);
        if (auto repairs = course_.is_frozen ? std::vector<lock::Repair>()
                                             : undeclared_imports(*settled.environment, course_.problem);
            !repairs.empty()) {
            return Repaired{std::move(repairs), course_.with_other_groups(settled.environment->lock.pins)};
        }
        leave_out_groups(settled);
        gather_findings(findings, settled);
        if (auto repairs = mender_ ? mender_->after(settled, trial_->attempt(settled)) : std::nullopt) {
            return Repaired{std::move(*repairs), course_.with_other_groups(settled.environment->lock.pins)};
        }
        return settled;
    }

    void gather_findings(const std::vector<Finding>& findings, Settled& settled) const {
        settled.findings = course_.remarks;
        for (const auto& more :
             {supplies_.builds().findings(), settled.linked.verdict.findings(), findings}) {
            append(settled.findings, more);
        }
        if (!course_.locked) {
            note_history(course_.problem.lessons, settled);
        }
        note_unused_cuda(course_.problem.spec.cuda, settled);
        const auto& pinned = settled.environment->lock;
        append(settled.findings, resolve::cpu_builds(pinned, course_.problem.spec, supplies_.knowledge()));
        for (std::size_t i = 0; i < pinned.repairs.size(); ++i) {
            settled.findings.push_back(
                pinned.repairs[i].finding(i < course_.old_repairs ? Severity::note : Severity::warning));
        }
    }

    /// All groups are linked when they are locked, so that the lock does not depend on which were chosen.
    void leave_out_groups(Settled& settled) {
        const auto& spec = course_.problem.spec;
        if (course_.locked) {
            settled.whole = course_.locked;
            return;
        }
        const auto whole = settled.environment->lock;
        course_.whole = whole.pins;
        if (auto part = whole.with_groups(spec.chosen_groups); part.pins.size() < whole.pins.size()) {
            settled = link_pins(supplies_, std::move(part), spec, course_.run_path);
            require_links(settled.linked.verdict);
        } else {
            settled.environment->lock = std::move(part);
        }
        settled.whole = whole;
    }

    void announce(const Lock& lock) const {
        const auto news =
            fmt::format("Resolved {} package{}{}", lock.pins.size(), lock.pins.size() == 1 ? "" : "s",
                        inspections_ > 0 ? ", with what their binaries need" : "");
        course_.is_aside ? supplies_.progress.detail(news) : supplies_.progress.step(news);
    }

    /// What users should know before they wait for a download or a compiler.
    void foretell(const std::vector<Finding>& findings) {
        for (const auto& finding : findings) {
            if (!course_.is_aside && has(std::array{Code::no_prebuilt, Code::other_index}, finding.code) &&
                foretold_.insert(finding.message).second) {
                supplies_.progress.step(finding.message + (finding.hint.empty() ? "" : "; " + finding.hint));
            }
        }
    }

    std::optional<Lesson> judge_locked(Settled& settled) const {
        const auto& verdict = settled.linked.verdict;
        const auto& target = course_.locked->target;
        settled.environment->lock.target = target;
        settled.from_lock = true;
        const bool falls_short = !verdict.lessons.needs.empty() || mixes_releases(*settled.environment) ||
                                 (!verdict.passed() && course_.locked_glibc != target.glibc);
        return falls_short && !course_.is_frozen ? std::optional(LockFallsShort()) : std::nullopt;
    }

    std::optional<Lesson> inspect(const Settled& settled) {
        const auto& environment = *settled.environment;
        const bool corrected = corrects_metadata(supplies_.builds(), environment);
        Inspected all{course_.problem.lessons};
        const bool news =
            add_lessons(all.lessons, settled.linked.verdict.lessons, environment.lock, supplies_.progress);
        return ++inspections_ < rounds() && (news || corrected) ? std::optional(all) : std::nullopt;
    }

    int rounds() const {
        return about(course_.problem.spec.target.platform).is_macos() ? most_mac_inspections
                                                                      : most_inspections;
    }

    void require_links(const link::Verdict& verdict) const {
        if (verdict.passed()) {
            return;
        }
        Error error(Fault::environment, verdict.findings(Severity::error));
        if (inspections_ == rounds()) {
            error.add_context(fmt::format(
                "no other release linked within {} rounds; pin one that you know to work", rounds()));
        }
        throw Error(error);
    }

    void learn(LockFallsShort /*lesson*/) {
        if (std::exchange(course_.locked, std::nullopt)) {
            open_references(supplies_, course_.problem);
        }
    }

    void learn(Inspected lesson) { course_.problem.lessons = std::move(lesson.lessons); }

    void learn(Repaired lesson) {
        for (const auto& repair : lesson.repairs) {
            supplies_.progress.step(fmt::format("Repair: {}", repair.finding(Severity::note).headline()));
            lock::add_repair(repair, course_.problem.repairs, course_.old_repairs);
        }
        course_.problem.keep = std::move(lesson.keep);
        course_.problem.upgrade.clear();
        inspections_ = 0;
        learn(LockFallsShort());
    }

    Supplies& supplies_;
    Course course_;
    Trial* trial_;
    bool is_first_round_ = true;
    int inspections_ = 0;
    std::set<std::string> foretold_;
    std::optional<Mender> mender_;
    int older_pythons_ = 0;
    std::optional<Error> first_build_failure_;
};

} // namespace

Settled converge(Supplies& supplies, Course course, Trial* trial) {
    return Loop(supplies, std::move(course), trial).run();
}

} // namespace gpuenv::driver
