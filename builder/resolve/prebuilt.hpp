// An extension's maker publishes a wheel for each build of a framework, its leader. Each such wheel becomes a
// candidate that names the leader's releases which it goes with, so the solver picks both together. Where
// there is no listing the candidates are guesses, and the server is asked only for those that are tried.
#pragma once

#include "resolve/python_releases.hpp"

namespace gpuenv::resolve {

/// Calls `ask`, and names the place if it cannot be reached.
void ask_place(const pypi::Indexes& indexes, const std::string& index, const std::string& name,
               const std::function<void()>& ask);

class Prebuilt {
public:
    Prebuilt(PythonReleases& releases, std::string name);

    const std::vector<const recipe::Place*>& places() const { return places_; }
    /// Adds the makers' wheels to what the indexes list, which then waits until none of them will do.
    void add_to(Releases& listed);
    std::optional<pypi::Version> nearest_leader(const std::optional<pypi::Version>& chosen);

private:
    /// One address, with all that leads to it.
    struct Shelf {
        const recipe::Place* place;
        std::string index;
        recipe::Variant variant;
        BuiltFor built_for;
        std::optional<Timestamp> since = {}; ///< when the first of its leader's releases came out
    };
    enum class Leaders { allowed, all };

    bool is_settled_by_recipe() const;
    bool has_own_wheel(const Releases& listed) const;
    bool is_pinned_outside(const recipe::Place& place, const Releases& listed) const;
    Dotted cuda_of(const std::string& leader, const Release& release) const;
    bool suits(const recipe::PackageFacts& facts) const;
    bool doubts_the_abi_label() const;
    std::vector<recipe::Variant> variants(const recipe::Place& place, const Release* leader) const;
    std::vector<Shelf> shelves(const recipe::Place& place, Leaders which) const;
    Releases listed_on(const Shelf& shelf, const Releases& listed) const;
    Releases guessed_on(const Shelf& shelf, const Releases& listed) const;
    Releases wheels(const Releases& listed, Leaders which) const;

    PythonReleases& releases_;
    const recipe::Knowledge& knowledge_;
    const Problem& problem_;
    std::string name_;
    bool is_lenient_;
    std::vector<const recipe::Place*> places_;
};

} // namespace gpuenv::resolve
