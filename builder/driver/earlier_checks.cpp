#include "driver/earlier_checks.hpp"

#include "prefix/item.hpp"
#include "prefix/record.hpp"
#include "sources/pypi/name.hpp"
#include "support/ini.hpp"

#include <fmt/format.h>

namespace gpuenv::driver {
namespace {

bool is_folder(const lock::Pin& pin) {
    return pin.artifact.from<sources::FromFolder>() != nullptr;
}

/// What lies at the top of its site-packages, without endings.
std::set<std::string> tops_of(const link::Package& package) {
    std::set<std::string> tops;
    for (const auto& file : package.layout.files) {
        tops.emplace(cut(cut(package.in_site(file.path), "/").first, ".").first);
    }
    tops.erase("");
    return tops;
}

/// The names by which the new packages can be found; nothing when anything else has changed.
std::optional<std::set<std::string>> added_names(const lock::Lock& before, const Strings& built_before,
                                                 const link::Environment& environment) {
    const auto known = mapped(before.pins, identity_of);
    std::set<std::string> taken;
    std::set<std::string> names;
    std::size_t kept = 0;
    for (const auto& package : environment.packages) {
        if (is_folder(package.pin) && environment.lock.has_parent(package.pin, std::not_fn(is_folder))) {
            return std::nullopt; // its code may have changed
        }
        if (has(known, identity_of(package.pin))) {
            if (package.is_read() && package.pin.artifact.is_source() && !is_folder(package.pin) &&
                !has(built_before, package.contents->sha256.hex())) {
                return std::nullopt; // it has been built again
            }
            ++kept;
            taken.merge(tops_of(package));
            continue;
        }
        if (!is_plain_python(package)) {
            return std::nullopt;
        }
        names.merge(tops_of(package));
        names.insert(package.pin.artifact.name);
        for (const auto& script : package.layout.entry_points) {
            names.insert(script.name);
        }
        for (const auto& file : package.layout.files) {
            if (dir_name(file.path) == "bin") {
                names.emplace(base_name(file.path));
            }
        }
    }
    if (names.empty() || kept != known.size() ||
        std::ranges::any_of(names, [&](const auto& name) { return taken.contains(name); })) {
        return std::nullopt;
    }
    const auto normal = mapped(names, pypi::normal_name);
    return std::set(normal.begin(), normal.end());
}

void add_missing(Json& list, const Json& more) {
    for (const auto& item : more) {
        if (!has(list, item)) {
            list.push_back(item);
        }
    }
}

} // namespace

std::string identity_of(const lock::Pin& pin) {
    const auto& artifact = pin.artifact;
    const auto* git = artifact.from<sources::FromGit>();
    return fmt::format("{} {} {} {}\n", pin.title(), artifact.sha256 ? artifact.sha256->hex() : "",
                       git != nullptr ? git->commit : artifact.reference(),
                       join(mapped(pin.built_with, identity_of), "") +
                           join(mapped(pin.compiled_with, identity_of), ""));
}

bool is_plain_python(const link::Package& package) {
    if (!package.is(Ecosystem::pypi) || !package.binaries.empty() || package.facts.known ||
        package.pin.artifact.name == "pip") {
        return false;
    }
    const auto text =
        try_read_file(package.contents->root / base_name(package.layout.dist_info) / "entry_points.txt");
    return std::ranges::all_of(parse_ini(text.value_or(""), "="),
                               [](const auto& group) { return group.first.ends_with("_scripts"); }) &&
           std::ranges::none_of(package.layout.files, [](const auto& file) {
               return any_glob_matches({"*.pth", "*/sitecustomize*", "*/usercustomize*"}, file.path);
           });
}

std::string circumstances_of(const recipe::Setup& setup, const fs::path& destination, const fs::path& probe,
                             Variables caller) {
    std::erase_if(caller,
                  [](const auto& entry) { return has(Strings{"_", "PWD", "OLDPWD", "SHLVL"}, entry.first); });
    std::error_code ignored;
    return fmt::format("{} {} {} {} {}", destination.string(), prefix::settings_digest(setup),
                       fs::last_write_time(probe, ignored).time_since_epoch().count(),
                       try_read_file("/proc/sys/kernel/random/boot_id").value_or(""),
                       to_text(Json(caller), false));
}

EarlierChecks::EarlierChecks(fs::path cache, std::string circumstances, std::optional<lock::Lock> before,
                             const fs::path& prefix)
    : cache_(std::move(cache)), circumstances_(std::move(circumstances)), before_(std::move(before)),
      built_before_(split(try_read_file(prefix / prefix::built_file).value_or(""), '\n')) {}

fs::path EarlierChecks::file_for(const lock::Lock& lock) const {
    const auto gpus = mapped(lock.target.gpus, &recipe::Gpu::str);
    return cache_ / "checks" / "v1" /
           Sha256::of(circumstances_ + join(gpus, " ") + join(mapped(lock.pins, identity_of), "")).hex();
}

Json EarlierChecks::earlier() const {
    const auto json =
        Json::parse(before_ ? try_read_file(file_for(*before_)).value_or("") : "", nullptr, false);
    return json.is_object() ? json : Json::object();
}

Strings EarlierChecks::holding_for(const link::Environment& environment) const {
    const auto names = before_ && mapped(before_->target.gpus, &recipe::Gpu::str) ==
                                      mapped(environment.lock.target.gpus, &recipe::Gpu::str)
                           ? added_names(*before_, built_before_, environment)
                           : std::nullopt;
    Strings holding;
    for (const auto& check : names ? earlier().value("checks", Json::array()) : Json::array()) {
        auto sought = check.value("missed", Strings());
        append(sought, mapped(check.at("lacks"), [](const Json& lack) { return string_at(lack, "name"); }));
        const auto* pin = environment.lock.find(Ecosystem::pypi, string_at(check, "package"));
        if (check.at("level") == "loaded" && check.at("status") == "passed" && check.at("partial") == false &&
            !has(sought, "*") && !has(Strings{"code", "run"}, string_at(check, "kind")) &&
            (pin == nullptr || !is_folder(*pin)) && std::ranges::none_of(sought, [&](const auto& name) {
                return names->contains(pypi::normal_name(name));
            })) {
            holding.push_back(string_at(check, "name"));
        }
    }
    return holding;
}

certify::Certificate EarlierChecks::completed(certify::Certificate answer) const {
    if (std::ranges::none_of(answer.checks, &certify::Check::is_carried)) {
        return answer;
    }
    auto json = Json::parse(answer.text);
    auto old = earlier();
    for (auto& check : json["checks"]) {
        for (const auto& before : check["carried"] == true ? old["checks"] : Json::array()) {
            if (before.at("name") == check.at("name") && before.at("level") == check.at("level")) {
                check = before;
                check["carried"] = true;
            }
        }
    }
    add_missing(json["libraries"], old["libraries"]);
    Json findings = Json::array();
    std::ranges::copy_if(old["findings"], std::back_inserter(findings), [](const Json& finding) {
        return has(std::array{Code::stand_in_driver, Code::preload, Code::nss_module},
                   code_named(string_at(finding, "code")));
    });
    add_missing(json["findings"], findings);
    return certify::find_certificate(to_text(json)).value();
}

void EarlierChecks::keep(const lock::Lock& lock, const certify::Certificate& certificate) const {
    replace_file(file_for(lock), certificate.text);
}

} // namespace gpuenv::driver
