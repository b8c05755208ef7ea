#include "driver/site.hpp"

#include "common/hold.hpp"
#include "common/relocate.hpp"
#include "prefix/editors.hpp"
#include "prefix/places.hpp"
#include "prefix/record.hpp"
#include "prefix/staging.hpp"
#include "sources/pypi/name.hpp"

#include <unistd.h>

namespace gpuenv::driver {

fs::path default_prefix(const recipe::Recipe& recipe) {
    const auto platform = recipe.spec.target.platform;
    return (recipe.home.empty() ? recipe.file().parent_path() : recipe.home) / ".gpuenv" /
           (recipe.setup.name + (platform == platform::native ? "" : "." + to_string(platform)));
}

recipe::Selection last_selection(const recipe::Recipe& recipe) {
    if (recipe.groups.empty() && recipe.targets.empty()) {
        return {};
    }
    try {
        auto last = prefix::read_record(default_prefix(recipe)).selection;
        for (auto* names : {&last.with, &last.without}) {
            std::erase_if(*names,
                          [&](const auto& name) { return !recipe.groups.contains(pypi::normal_name(name)); });
        }
        last.target = has(mapped(recipe.targets, &recipe::Target::name), last.target) ? last.target : "";
        return last;
    } catch (const Error&) {
        return {};
    }
}

Site::Site(const recipe::Recipe& recipe, const fs::path& wanted, Progress& progress, const Suffices& suffices)
    : is_default_(wanted.empty()), base_(full_path(is_default_ ? default_prefix(recipe) : wanted)) {
    if (choose(suffices)) {
        return;
    }
    relocate::check_root(base_);
    turn_.emplace(base_, [&] { progress.step("Waiting for another build of " + base_.string()); });
    findings_ = prefix::collect(base_);
    if (choose(suffices)) {
        turn_.reset();
        return;
    }
    prefix::claim_destination(prefix_);
    prefix::refuse_in_use(prefix_);
}

bool Site::choose(const Suffices& suffices) {
    for (unsigned number = 1;; ++number) {
        prefix_ = prefix::place_of(base_, number);
        if (suffices(prefix_)) {
            return true;
        }
        if (!is_default_ || !common::is_held(prefix_, common::Hold::path)) {
            return false;
        }
    }
}

void Site::show_to_editors(const recipe::Recipe& recipe) const {
    if (is_default_ && recipe.is_own_project && recipe.spec.target.platform == platform::native &&
        ::access((recipe.spec.folder / ".").c_str(), W_OK) == 0) {
        prefix::show_to_editors(prefix_, recipe.spec.folder);
    }
}

std::vector<Finding> Site::leave() {
    if (needs_build() && prefix_ != base_) {
        findings_.push_back(Finding::warning(
            Code::prefix_in_use,
            fmt::format("a job needs {} to stay as it is, so the new prefix is {}", base_.string(),
                        prefix_.string()),
            "`gpuenv run RECIPE` uses the new one; the first build after that job goes back to "
            "the usual place",
            prefix_.string()));
    }
    turn_.reset();
    append(findings_, prefix::tidy(base_, prefix_));
    return findings_;
}

} // namespace gpuenv::driver
