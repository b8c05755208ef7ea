#pragma once

#include "doctor/place.hpp"
#include "link/environment.hpp"
#include "link/loader.hpp"

namespace gpuenv::doctor {

/// What an installer recorded of a package, beyond its files.
struct Declared {
    std::vector<pypi::Requirement> requirements;
    std::string installer; ///< "pip", "uv", "conda"; empty for a distribution's
};

inline bool is_unowned(const link::Node& node) {
    return node.package->is_unowned();
}

inline bool is_only_the_users(const lock::Pin& pin) {
    return pin.because.size() == 1 && pin.is_direct();
}

/// Takes a Windows to have the DLLs that come with Python, and the C++ runtime too unless its System32 is on
/// PATH to be looked into.
void assume_unseen_parts(const Variables& caller, recipe::Knowledge& knowledge);

/// An environment on disk, as the loader model sees it. Libraries that no package owns, the host's among
/// them, join it when a search first reaches them.
class Installed {
public:
    Installed(const Place& given_place, const recipe::Knowledge& knowledge, const recipe::Target& target,
              const Variables& caller);

    const link::Environment& environment() const { return *environment_; }
    /// This host's LD_LIBRARY_PATH and ld.so.cache, or Windows' PATH.
    link::Search host_search() const;

    bool is_windows() const { return about(place.platform).is_windows(); }
    /// The variable that leads the loader to more folders.
    std::string search_variable() const { return is_windows() ? "PATH" : "LD_LIBRARY_PATH"; }

    Place place;
    std::map<std::string, Declared> declared;  ///< by the name of a Python package
    std::map<std::string, Strings> lost_files; ///< libraries that a package lists and the disk lacks

private:
    void search_as_linux(const Variables& caller);
    void search_as_windows(const Variables& caller);
    void discover(const std::string& path);

    Strings library_path_;
    std::map<std::string, std::string> cached_;
    std::unique_ptr<link::Environment> environment_;
    std::deque<link::Package> unowned_;
};

} // namespace gpuenv::doctor
