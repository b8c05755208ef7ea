#pragma once

#include "driver/build_tools.hpp"
#include "pybuild/inputs.hpp"

#include <deque>

namespace gpuenv::driver {

/// The build system of a source package ended with an error.
class BuildFailed : public Error {
public:
    BuildFailed(Finding finding, sources::Artifact given)
        : Error(Fault::environment, {std::move(finding)}), source(std::move(given)) {}

    sources::Artifact source;
};

/// Reads and builds source packages. CACHE/built/v1 keeps each answer of a build system under a digest
/// of the source, the pins of its tools, the target and the recipe's variables for it.
class SourceBuilds final : public resolve::SourceReader {
public:
    explicit SourceBuilds(Supplies& supplies) : supplies_(supplies) {}

    /// Tells where paths start, which credentials repositories take, and the variables of each package's
    /// build.
    void serve(const recipe::Spec& spec, const std::map<std::string, Variables>& env) {
        spec_ = spec;
        env_ = env;
    }

    /// The wheels of these folders need not follow changes to the files that are used where they lie, but for
    /// a rebuild.
    void edit_in_place(const std::set<fs::path>& folders, bool is_rebuild) {
        editable_ = folders;
        is_rebuild_ = is_rebuild;
        is_for_prefix_ = true;
    }

    const pypi::Metadata& metadata(const sources::Artifact& source, const resolve::Problem& problem,
                                   const std::string& python) override;

    /// Chooses the tools for each source package of a new lock.
    void plan(const resolve::Problem& problem, lock::Lock& lock);
    /// The wheel of one of the lock's pins, built unless the cache has it. For another platform it must be
    /// plain Python, and there is none unless a prefix is being built.
    std::optional<sources::Artifact> wheel_of(lock::Pin& pin, const lock::Lock& lock);
    /// Returns whether the wheel requires other things than were assumed, which are then replaced.
    bool corrects(const sources::Artifact& source, std::string_view wheel_metadata);

    /// Of a folder whose wheel has been asked for.
    const pybuild::Inputs& inputs_of(const sources::Artifact& folder) const;
    /// Empty for a source that is not editable.
    const sources::Origins& origins_of(const sources::Artifact& source) const;

    const std::vector<Finding>& findings() const { return findings_; }

private:
    struct Source {
        pybuild::Tree tree;
        pybuild::Project project;
        const pypi::Metadata* metadata = nullptr;
        pybuild::Inputs inputs = {};
        sources::Origins origins = {};
    };

    bool is_foreign() const;
    /// Those that can run the build systems of another platform's packages.
    SourceBuilds& on_this_machine();
    sources::Artifact build_planned(lock::Pin& pin, const recipe::Target& target);
    sources::Artifact build_plain_python(lock::Pin pin, const lock::Lock& lock);
    Source& open(sources::Artifact& artifact);
    void choose(const Destination& destination, lock::Pin& pin);
    /// All that a hook's answer depends on, given a name for the source.
    std::string key_for(const std::string& hook, const std::string& identity, const lock::Pin& pin,
                        const recipe::Target& target);
    /// Builds an editable folder's wheel. An earlier one will do for as long as what that build read is the
    /// same.
    fs::path call_for_editing(lock::Pin& pin, const recipe::Target& target);
    std::optional<fs::path> editable_folder(const sources::Artifact& source) const;
    /// The folder that has the hook's `result`.
    fs::path call(const std::string& hook, lock::Pin& pin, const recipe::Target& target);

    Supplies& supplies_;
    recipe::Spec spec_;
    std::map<std::string, Variables> env_;
    std::set<fs::path> editable_;
    bool is_rebuild_ = false;
    bool is_for_prefix_ = false;
    std::map<std::string, Source> sources_;
    std::deque<pypi::Metadata> metadata_;      ///< none is dropped, since a solver may still refer to it
    std::map<std::string, lock::Pin> planned_; ///< by the source and all that its wheel must match
    Strings in_progress_;
    std::vector<Finding> findings_;
};

} // namespace gpuenv::driver
