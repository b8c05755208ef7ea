#pragma once

#include "recipe/knowledge.hpp"
#include "support/yaml.hpp"

namespace gpuenv::recipe {

/// One item of a knowledge file's `packages`: a rule for every release, then one for each of `releases`.
std::vector<PackageRule> read_package_rules(const Yaml& node, const Knowledge& knowledge);

} // namespace gpuenv::recipe
