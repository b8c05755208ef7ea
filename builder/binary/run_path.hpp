#pragma once

#include "common/text.hpp"

namespace gpuenv::binary {

/// The folders that an object asks the loader to search.
struct RunPath {
    /// DT_RPATH outranks LD_LIBRARY_PATH and is inherited; DT_RUNPATH is neither.
    enum class Tag { rpath, runpath };

    Tag tag = Tag::rpath;
    Strings entries = {}; ///< none: the object has no run path

    /// "RPATH=$ORIGIN:$ORIGIN/../lib", or "none".
    std::string str() const;
    static RunPath parse(std::string_view text);

    /// Only the entries that start at $ORIGIN and stay inside the tree in which the object lies in
    /// `folder`, each once.
    RunPath confined(std::string_view folder) const;

    bool operator==(const RunPath&) const = default;
};

/// The folder that a run path's entry names, for an object in `origin`; nothing when it depends on
/// the working folder or on the host's platform.
std::optional<std::string> expand_entry(std::string_view entry, std::string_view origin);

/// The entry by which an object in `origin` names `folder`.
std::string origin_entry(std::string_view origin, std::string_view folder);

} // namespace gpuenv::binary
