// The certificates of many nodes, sorted into groups of like nodes. One group is the usual one, and what sets
// each of the others apart from it is a finding.
#pragma once

#include "certify/certificate.hpp"

namespace gpuenv::certify {

struct Node {
    std::string name;
    std::optional<Certificate> certificate; ///< absent when it gave no answer
    std::string last_words = {};            ///< what came in place of one
};

/// All in which two nodes must agree to be alike.
struct Profile {
    bool answered = false;
    bool ok = false;
    Level level = Level::linked;
    std::string lock = {};
    std::string driver = {};
    Strings gpus = {};       ///< their names, sorted
    std::size_t untried = 0; ///< how many of those were left alone at level `gpu`
    bool files_changed = false;
    std::set<std::pair<Code, std::string>> errors = {}; ///< each with its file

    bool operator==(const Profile&) const = default;
};

struct Group {
    Profile profile;
    Strings nodes;
    Strings differences = {}; ///< in a few words each
};

struct Comparison {
    std::vector<Group> groups; ///< the usual one first
    std::vector<Finding> findings = {};
};

/// `nodes` is not empty. With `wanted`, a node that stopped below that level is an error.
Comparison compare(const std::vector<Node>& nodes, std::optional<Level> wanted);

/// Each is named after its host, or after its file where that would be ambiguous.
std::vector<Node> read_nodes(const Strings& files);

/// "2 x Tesla T4", or "none".
std::string describe_gpus(const Strings& names);

} // namespace gpuenv::certify
