#pragma once

#include "doctor/installed.hpp"

namespace gpuenv::doctor {

/// A package as pip or conda recorded it.
struct Record {
    sources::Artifact artifact;
    fs::path site;
    fs::path root; ///< where the members' paths start
    /// A member's CRC is one of its recorded hash, which tells two packages' claims on a path apart.
    std::vector<archive::Member> members = {};
    Declared declared = {};
    Strings conda_depends = {};
    bool requested = false;
};

/// A package that an earlier site-packages hides is left out.
std::vector<Record> read_records(const Place& place);

} // namespace gpuenv::doctor
