#include "driver/addition.hpp"

#include "certify/plan.hpp"
#include "driver/earlier_checks.hpp"
#include "driver/freshness.hpp"
#include "prefix/contents.hpp"
#include "support/json.hpp"

namespace gpuenv::driver {
namespace {

using lock::Lock;
using lock::Pin;

const Pin* twin_in(const std::vector<Pin>& pins, const Pin& pin) {
    const auto found = std::ranges::find(pins, pin.name(), &Pin::name);
    return found == pins.end() ? nullptr : &*found;
}

/// The packages whose large libraries would make a new user of theirs worth importing in both orders.
Strings large_packages(const link::Environment& environment) {
    Strings names;
    for (const auto& package : environment.packages) {
        if (certify::is_large_dependency(package)) {
            names.push_back(package.pin.artifact.name);
        }
    }
    return names;
}

void restore(const Json& kept, link::Linked& linked) {
    auto& verdict = linked.verdict;
    for (const auto& each : kept.at("findings")) {
        verdict.charges.push_back(
            {{each.at(0), code_named(each.at(1).get<std::string>()), each.at(2), each.at(3), each.at(4)},
             nullptr});
    }
    verdict.support = {Dotted::leading(string_at(kept, "driver")), kept.at("gpus"),
                       Dotted::leading(string_at(kept, "jit_driver"))};
    linked.has_unread_libraries = kept.at("libraries");
}

} // namespace

Addition::Addition(Supplies& supplies, const recipe::Recipe& recipe, fs::path prefix, fs::path probe,
                   std::optional<Lock> before)
    : supplies_(supplies), recipe_(recipe), prefix_(std::move(prefix)), probe_(std::move(probe)),
      before_(std::move(before)) {}

fs::path Addition::file_for(const Lock& lock) const {
    auto key = fmt::format("links {} {} {}", prefix_.string(), prefix::lock_digest(lock),
                           prefix::settings_digest(recipe_.setup));
    for (const auto& program : {fs::path("/proc/self/exe"), probe_}) {
        std::error_code ignored;
        key += fmt::format(" {}", fs::last_write_time(program, ignored).time_since_epoch().count());
    }
    return supplies_.settings().cache / "checks" / "v1" / Sha256::of(key).hex();
}

/// The first round lacks the providers that reading the binaries would bring back.
std::optional<Lock> Addition::with_what_was_learned(const Course& course, Lock lock) const {
    for (auto pin : before_->pins) {
        const auto chosen = std::ranges::find(lock.pins, pin.name(), &Pin::name);
        const auto* own = chosen != lock.pins.end() ? &*chosen : twin_in(course.problem.keep, pin);
        if (own == nullptr || own->artifact.file != pin.artifact.file ||
            own->artifact.origin != pin.artifact.origin || own->artifact.sha256 != pin.artifact.sha256 ||
            own->artifact.version != pin.artifact.version) {
            return std::nullopt;
        }
        for (const auto& edge : own->because) {
            add_once(pin.because, edge);
        }
        std::ranges::stable_sort(pin.because, {}, &lock::Edge::sentence);
        (chosen != lock.pins.end() ? *chosen : lock.pins.emplace_back(pin)) = pin;
    }
    std::ranges::sort(lock.pins, {}, &Pin::name);
    lock.sign(course.wishes);
    return lock;
}

/// Whether the recipe still says the same of all that the prefix has.
bool Addition::keeps_all(const Lock& lock) const {
    const auto heading = [](Lock part) {
        part.pins = {};
        return to_text(part);
    };
    return lock.pins.size() > before_->pins.size() && heading(lock) == heading(*before_) &&
           std::ranges::all_of(before_->pins, [&](const Pin& pin) {
               const auto* now = twin_in(lock.pins, pin);
               return now != nullptr && now->wishes == pin.wishes && identity_of(*now) == identity_of(pin);
           });
}

std::optional<Settled> Addition::link(const Course& course, const Lock& chosen) const {
    const auto& spec = course.problem.spec;
    const auto kept =
        Json::parse(before_ ? try_read_file(file_for(*before_)).value_or("") : "", nullptr, false);
    const auto whole = !kept.contains("large") ? std::nullopt
                       : course.locked         ? std::optional(chosen)
                                               : with_what_was_learned(course, chosen);
    if (!whole) {
        return std::nullopt;
    }
    auto lock = whole->with_groups(spec.chosen_groups);
    // A new lock is linked with all its groups.
    if ((course.locked ? course.locked_glibc != lock.target.glibc : lock.pins.size() < whole->pins.size()) ||
        !keeps_all(lock) || !holds_its_packages(recipe_, prefix_, supplies_.settings().caller)) {
        return std::nullopt;
    }
    const auto is_old = [&](const Pin& pin) { return twin_in(before_->pins, pin) != nullptr; };
    const auto large = kept.at("large").get<Strings>();
    if (std::ranges::any_of(lock.pins, [&](const Pin& pin) {
            return is_old(pin) ? has(large, pin.artifact.name) && lock.has_parent(pin, std::not_fn(is_old))
                               : pin.artifact.is_source() || pin.artifact.ecosystem() != Ecosystem::pypi;
        })) {
        return std::nullopt;
    }

    Settled settled{open_pins(supplies_, std::move(lock), spec, !course.locked, is_old), {}};
    const auto& environment = *settled.environment;
    restore(kept, settled.linked);
    link::check_platform(environment, settled.linked.verdict);
    link::check_python(environment, spec.cuda.version, settled.linked.verdict);
    const bool is_plain = std::ranges::all_of(environment.packages, [](const link::Package& package) {
        return !package.is_read() || is_plain_python(package);
    });
    settled.from_lock = course.locked.has_value();
    settled.whole = course.locked;
    return is_plain && environment.overlaps.empty() && settled.linked.verdict.passed()
               ? std::optional(std::move(settled))
               : std::nullopt;
}

void Addition::keep(const Settled& settled) const {
    const auto& environment = *settled.environment;
    const auto& support = settled.linked.verdict.support;
    const bool is_whole = std::ranges::all_of(environment.packages, &link::Package::is_read);
    Json kept{{"findings", Json::array()},
              {"driver", support.driver.str()},
              {"gpus", support.gpus},
              {"jit_driver", support.jit_driver.str()},
              {"libraries", settled.linked.has_unread_libraries || !settled.linked.libraries.empty()},
              {"large", is_whole ? Json(large_packages(environment))
                                 : Json::parse(read_file(file_for(before_.value()))).at("large")}};
    auto findings = settled.linked.verdict.findings();
    std::ranges::copy_if(settled.findings, std::back_inserter(findings), [&](const Finding& finding) {
        return is_whole && finding.code == Code::probe_too_new;
    });
    for (const auto& [severity, code, message, file, hint] : findings) {
        kept["findings"].push_back(Json::array({severity, to_string(code), message, file, hint}));
    }
    replace_file(file_for(environment.lock), to_text(kept, false));
}

} // namespace gpuenv::driver
