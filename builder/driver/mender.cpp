#include "driver/mender.hpp"

#include "driver/converge.hpp"
#include "driver/direct.hpp"
#include "resolve/history.hpp"

namespace gpuenv::driver {
namespace {

/// Advice costs experiments too, and only delays a refusal.
constexpr int most_advised = 2;
/// How many names that are used only inside the project's functions are looked for in other releases.
constexpr std::size_t most_names = 3;

/// No other release cures these.
const Strings asks_for_a_gpu{"*no device*detected*", "*no nvidia driver*", "*no cuda gpus*",
                             "*0 active drivers*", "*cuda is not available*"};

std::string failure_of(const certify::Check& check) {
    constexpr std::size_t width = 200;
    if (check.status == certify::Status::passed) {
        return "it uses " + check.lacks.front().name;
    }
    return fmt::format("`{}` failed: {}", check.name,
                       abridge(std::string(cut(check.detail, "\n").first), width));
}

bool is_same_error(const certify::Check& a, const certify::Check& b) {
    const auto mark = [](const certify::Check& check) {
        return std::pair(check.lacks.empty() ? "" : check.lacks.front().name,
                         check.traceback.empty()
                             ? ""
                             : std::string(cut(check.traceback.front(), "/site-packages/").second));
    };
    const bool is_named = !a.lacks.empty() && !a.lacks.front().holder.empty();
    return is_named ? mark(a).first == mark(b).first : mark(a) == mark(b);
}

void lift_pin(const Suspect& suspect, const lock::Change& change, recipe::Spec& spec) {
    if (std::holds_alternative<lock::OlderPython>(change)) {
        spec.python = {};
    }
    for (auto* lines : {&spec.packages, &spec.constraints}) {
        for (auto& line : *lines) {
            line.value.specifiers =
                line.value.name == suspect.name ? pypi::Specifiers() : line.value.specifiers;
        }
    }
    std::erase_if(spec.overrides, [&](const auto& line) { return line.name == suspect.name; });
}

/// For when no experiment has found a way.
std::string guess_for(const certify::Check& failed, const std::vector<Suspect>& suspects) {
    using Kind = probe::Lack::Kind;
    const auto pinned =
        std::ranges::find_if(suspects, [](const Suspect& each) { return each.pin && each.changes.empty(); });
    if (!failed.lacks.empty() && failed.lacks.front().holder.empty()) {
        const auto& lack = failed.lacks.front();
        return lack.kind == Kind::module
                   ? fmt::format("a guess: add the package that has the module `{}` to `packages`", lack.name)
                   : fmt::format("a guess: add conda-forge's package of `{}` to `system`", lack.name);
    }
    return pinned != suspects.end()
               ? fmt::format("a guess: loosen `{}` ({})", pinned->pin->value, pinned->pin->where)
               : "a guess: the error is the package's own; `--certify linked` builds without this check";
}

} // namespace

resolve::Problem Mender::problem_from(const lock::Lock& lock) const {
    auto problem = course_.problem;
    problem.keep = course_.with_other_groups(lock.pins);
    problem.upgrade.clear();
    if (course_.locked) {
        open_references(supplies_, problem);
    }
    return problem;
}

std::optional<Settled> Mender::settle(const resolve::Problem& problem) {
    try {
        return converge(supplies_, {problem, true, course_.run_path});
    } catch (const Error& error) {
        if (error.fault() != Fault::environment) {
            throw;
        }
        supplies_.progress.detail(error.what());
        return std::nullopt;
    }
}

std::vector<lock::Repair> Mender::grant_wishes(Settled& settled, const certify::Certificate& certificate) {
    const auto& environment = *settled.environment;
    std::vector<lock::Repair> granted;
    auto seen = mapped(course_.problem.repairs, [](const auto& each) { return lock::describe(each.change); });
    for (const auto& check : certificate.checks) {
        if ((is_mendable(check) && !is_of_code(check)) || check.level != certify::Level::loaded) {
            continue;
        }
        for (const auto& wish : find_wishes(supplies_.catalog(), course_.problem, environment, check)) {
            if (has(seen, lock::describe(wish.change))) {
                continue;
            }
            seen.push_back(lock::describe(wish.change));
            if (!course_.is_frozen && rounds_ < most_repair_rounds) {
                auto problem = problem_from(environment.lock);
                append(problem.repairs, granted);
                problem.repairs.push_back(wish);
                if (settle(problem)) {
                    granted.push_back(wish);
                    continue;
                }
            }
            settled.findings.push_back(Finding::warning(
                Code::missing_library,
                fmt::format("{}, and {} {}", wish.reason, lock::argument_of(wish.change),
                            course_.is_frozen ? "is not in the lock" : "does not fit the environment"),
                course_.is_frozen ? "a guess: a build without --locked adds it" : ""));
        }
    }
    return granted;
}

/// A check that passed had only remarks, of which the first lack is to go and none is to come.
Mender::Outcome Mender::outcome_of(const certify::Check& before, const certify::Check& after) {
    const bool has_failed = after.status == certify::Status::failed;
    if (before.status == certify::Status::failed) {
        return !has_failed                    ? Outcome::passed
               : is_same_error(before, after) ? Outcome::same_error
                                              : Outcome::other_error;
    }
    const auto is_in = [](const probe::Lack& lack, const certify::Check& check) {
        return std::ranges::count(check.lacks, lack.name, &probe::Lack::name) > 0;
    };
    const bool is_worse = has_failed || std::ranges::any_of(after.lacks, [&](const probe::Lack& lack) {
                              return !lack.holder.empty() && !is_in(lack, before);
                          });
    return is_worse                             ? Outcome::impossible
           : is_in(before.lacks.front(), after) ? Outcome::same_error
                                                : Outcome::passed;
}

Mender::Experiment Mender::attempt(const Suspect& suspect, std::size_t change, const lock::Lock& broken,
                                   const certify::Check& failed) {
    const auto repair = suspect.user.needs(suspect.changes[change], failure_of(failed));
    supplies_.progress.step(
        fmt::format("Trying `{}` with {}{}", failed.name,
                    std::holds_alternative<lock::OlderPython>(repair.change) ? "Python " : "",
                    lock::argument_of(repair.change)));
    ++experiments_;
    auto problem = problem_from(broken);
    auto old = course_.old_repairs;
    lock::add_repair(repair, problem.repairs, old);
    if (suspect.pin) {
        lift_pin(suspect, repair.change, problem.spec);
    }
    auto settled = settle(problem);
    const auto check = settled ? trial_.make_only(failed.name, *settled) : std::nullopt;
    if (!check || (check->status == certify::Status::failed && !is_mendable(*check))) {
        return {};
    }
    const auto& lock = settled->environment->lock;
    const auto* moved = lock.find(Ecosystem::pypi, suspect.name);
    return {outcome_of(failed, *check), repair,
            moved != nullptr ? suspect.name + "==" + moved->artifact.version
                             : fmt::format("python: \"{}\"", lock.python())};
}

/// The smallest change that passes; while none has, the smallest that gets past the error.
Mender::Experiment Mender::search(const Suspect& suspect, const lock::Lock& broken,
                                  const certify::Check& failed) {
    const auto count = suspect.changes.size();
    std::map<std::size_t, Experiment> made;
    Experiment best;
    for (auto next = std::min(suspect.guess, count - 1); count > 0 && experiments_ < most_experiments;) {
        const auto outcome = made.emplace(next, attempt(suspect, next, broken, failed)).first->second.outcome;
        const bool has_passed = best.outcome == Outcome::passed || outcome == Outcome::passed;
        const auto bound = std::ranges::find_if(made, [&](const auto& each) {
            return has_passed ? each.second.outcome == Outcome::passed
                              : each.second.outcome != Outcome::same_error;
        });
        if (bound != made.end() && bound->second.outcome != Outcome::impossible) {
            best = bound->second;
        }
        const auto low = bound == made.begin() ? 0 : std::prev(bound)->first + 1;
        const auto high = bound == made.end() ? count : bound->first;
        if (low == high || (high == count && suspect.grounds == Suspect::Grounds::nearby)) {
            break;
        }
        next = high == count ? std::min(2 * low, count - 1) : (low + high) / 2;
    }
    return best;
}

/// Another error is progress only where the first one named the suspect: any release that is old enough fails
/// in some other way.
bool Mender::is_convincing(const Experiment& experiment, const Suspect& suspect) {
    return experiment.outcome == Outcome::passed ||
           (experiment.outcome == Outcome::other_error && suspect.grounds == Suspect::Grounds::named);
}

lock::Repair Mender::cure(const Settled& settled, const NotCertified& failure, const certify::Check& failed) {
    const auto& broken = settled.environment->lock;
    const auto suspects = find_suspects(supplies_.catalog(), course_.problem, *settled.environment, failed);
    std::optional<lock::Repair> partial;
    Strings in_vain;
    for (const auto& suspect : suspects) {
        if (suspect.pin || suspect.changes.empty() || experiments_ == most_experiments) {
            continue;
        }
        auto found = search(suspect, broken, failed);
        if (is_convincing(found, suspect)) {
            return found.repair.value();
        }
        partial = partial ? partial : found.repair;
        add_once(in_vain, suspect.name);
    }
    if (partial) {
        return *partial;
    }

    Strings account;
    std::string hint;
    int advised = 0;
    for (const auto& suspect : suspects) {
        if (!suspect.pin || !hint.empty()) {
            continue;
        }
        const auto& [line, where] = *suspect.pin;
        add_once(account, fmt::format("`{}` ({}) is pinned, so it was not moved", line, where));
        if (const auto found = ++advised > most_advised ? Experiment() : search(suspect, broken, failed);
            is_convincing(found, suspect)) {
            hint = fmt::format("with `{}` in place of `{}` ({}), this check {}", found.release, line, where,
                               found.outcome == Outcome::passed ? "passed" : "got as far as another error");
        }
    }
    if (!in_vain.empty()) {
        account.push_back(fmt::format("trying {} did not help", prose_list(in_vain)));
    }
    if (experiments_ == most_experiments) {
        account.push_back(fmt::format("gpuenv stops after {} experiments", most_experiments));
    }
    refuse(failure, failed, account, hint.empty() ? guess_for(failed, suspects) : hint);
}

void Mender::refuse(const NotCertified& failure, const certify::Check& failed, const Strings& account,
                    const std::string& hint) const {
    auto certificate = failure.certificate;
    for (const auto& check : certificate.checks) {
        const auto finding = std::ranges::find(certificate.findings, check.finding());
        if (finding == certificate.findings.end() || !is_mendable(check)) {
            continue;
        }
        // The probe's own hint is to run the very build that has now failed.
        const bool is_first = check.name == failed.name;
        finding->hint = is_first ? hint : "";
        finding->message += is_first && !account.empty() ? "\n" + join(account, "\n") : "";
    }
    for (const auto& repair : course_.problem.repairs) {
        certificate.findings.push_back(repair.finding(Severity::warning));
    }
    throw NotCertified(std::move(certificate));
}

/// For a name that a function of the project's uses. Without a cure, the probe's warning stands.
std::optional<lock::Repair> Mender::restore_a_name(const Settled& settled,
                                                   const certify::Certificate& certificate) {
    const auto whole = std::ranges::find_if(certificate.checks, is_of_code);
    if (whole == certificate.checks.end() || settled.from_lock || rounds_ >= most_repair_rounds) {
        return std::nullopt;
    }
    for (const auto& lack : whole->lacks) {
        if (lack.holder.empty() || names_tried_.size() == most_names ||
            !names_tried_.insert(lack.name).second) {
            continue;
        }
        auto check = *whole;
        check.lacks = {lack};
        const auto suspects =
            find_suspects(supplies_.catalog(), course_.problem, *settled.environment, check);
        append(check.lacks, whole->lacks);
        for (const auto& suspect : suspects) {
            if (const auto found =
                    suspect.pin ? Experiment() : search(suspect, settled.environment->lock, check);
                found.outcome == Outcome::passed) {
                return found.repair;
            }
        }
    }
    return std::nullopt;
}

std::optional<std::vector<lock::Repair>> Mender::after(Settled& settled,
                                                       std::optional<NotCertified> failure) {
    if (!failure && !trial_.certificate) {
        return std::nullopt;
    }
    if (!failure) {
        auto granted = grant_wishes(settled, *trial_.certificate);
        if (const auto repair =
                granted.empty() ? restore_a_name(settled, *trial_.certificate) : std::nullopt) {
            granted.push_back(*repair);
        }
        ++rounds_;
        return granted.empty() && trial_.staging ? std::nullopt : std::optional(granted);
    }
    const auto& checks = failure->certificate.checks;
    const auto failed = std::ranges::find_if(checks, is_mendable);
    if (failed == checks.end()) {
        auto granted = grant_wishes(settled, failure->certificate);
        ++rounds_;
        return granted.empty() ? throw NotCertified(*failure) : granted;
    }
    if (const auto& driver = failure->certificate.host.driver;
        (!driver || driver->version.empty()) && any_glob_matches(asks_for_a_gpu, lower(failed->detail))) {
        refuse(*failure, *failed, {"it wants a GPU even to be imported, and this machine has no driver"},
               "build on a machine that has a GPU; or build with `--certify linked`, and run `gpuenv "
               "certify` there");
    }
    if (course_.is_frozen) {
        refuse(*failure, *failed, {"--locked forbids a repair"},
               "a guess: a build without --locked finds one");
    }
    if (++rounds_ > most_repair_rounds) {
        refuse(*failure, *failed, {fmt::format("gpuenv stops after {} rounds of repair", most_repair_rounds)},
               "a guess: set `as-of` to a date when these packages worked together");
    }
    if (auto granted =
            is_of_code(*failed) ? grant_wishes(settled, failure->certificate) : std::vector<lock::Repair>();
        !granted.empty()) {
        return granted;
    }
    supplies_.progress.step(failure_of(*failed));
    return std::vector{cure(settled, *failure, *failed)};
}

std::optional<lock::Repair> older_python_for(const Supplies& supplies, const resolve::Problem& problem,
                                             const lock::Lock& lock, const BuildFailed& failure) {
    const auto& source = failure.source;
    const auto date = resolve::uploaded(supplies.catalog(), source);
    const auto python = Dotted::leading(lock.python());
    const auto all = resolve::python_series(supplies.catalog());
    const auto older = all.upper_bound(python);
    // A project of the user's own is being worked on, and its errors are seldom Python's.
    if (problem.spec.python.value.size() > 1 || older == all.end() || !source.from<sources::FromIndex>() ||
        lock.find(Ecosystem::pypi, source.name) == nullptr) {
        return std::nullopt;
    }
    const auto series =
        date ? std::min(older->first, resolve::python_at(supplies.catalog(), *date)) : older->first;
    return lock::Repair{lock::OlderPython{series}, source.name, source.version,
                        fmt::format("it could not be built with Python {}", python.str())};
}

} // namespace gpuenv::driver
