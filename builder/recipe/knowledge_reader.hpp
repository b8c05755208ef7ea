#pragma once

#include "recipe/knowledge.hpp"

namespace gpuenv::recipe {

struct KnowledgeFile {
    std::string name;
    std::string text;
};

/// The files of recipes/, compiled in.
std::vector<KnowledgeFile> built_in_knowledge();

/// The built-in files, then the YAML files below each of `folders`, which add to them and win.
std::unique_ptr<Knowledge> load_knowledge(const std::vector<fs::path>& folders);

} // namespace gpuenv::recipe
