#pragma once

#include "doctor/installed.hpp"
#include "link/survey.hpp"

namespace gpuenv::doctor {

/// One library that a package wants, and what it would get.
struct Want {
    std::string soname;
    const link::Node* got;
    bool certain = true;
    bool is_part = false; ///< of a front library, with which it must agree
};

/// The process after `import PACKAGE`, with nothing found by luck.
class Import {
public:
    Import(const Installed& installed, const link::Survey& survey, const link::Package& package);

    bool has_loaded(const std::string& soname) const;
    /// NVIDIA's libraries that the package links or opens, and those that they do.
    std::vector<Want> wants();

private:
    using Objects = std::vector<const link::Loaded*>;

    link::Search search_for(const Installed& installed) const;
    bool has_vendored(const std::string& soname) const;
    Objects own_callers() const;
    void follow(const link::Loaded& root);
    void note(const Want& want);
    void open(const Strings& names, const Objects& callers, bool certain, bool is_part = false);
    void open_parts(const link::Loaded& front);
    void open_mentions(const link::Loaded& object);

    const link::Environment& environment_;
    const recipe::Cuda& cuda_;
    const link::Package& package_;
    link::Process process_;
    Objects objects_;
    std::set<const link::Node*> inherited_; ///< a framework's, which is judged for them
    std::vector<Want> wants_;
};

} // namespace gpuenv::doctor
