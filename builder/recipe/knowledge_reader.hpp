#pragma once

#include "recipe/knowledge.hpp"
#include "recipe/sandbox.hpp"

namespace gpuenv::recipe {

struct KnowledgeFile {
    std::string name;
    std::string text;
};

/// The files of recipes/, compiled in.
std::vector<KnowledgeFile> built_in_knowledge();

/// The built-in files, then the YAML files below each of `folders`, which add to them and win.
std::unique_ptr<Knowledge> load_knowledge(const std::vector<fs::path>& folders);

/// Reading recipes/ would be a quarter of a job's start, and most recipes can be read without it.
class LazyKnowledge {
public:
    LazyKnowledge(const Knowledge& loaded) : known_(&loaded) {}
    explicit LazyKnowledge(std::vector<fs::path> folders) : folders_(std::move(folders)) {}

    const Knowledge& get() const;

private:
    std::vector<fs::path> folders_;
    mutable std::unique_ptr<Knowledge> own_;
    mutable const Knowledge* known_ = nullptr;
};

/// Apart from the rest, since every job waits for this part and needs no other.
PassedVariables load_passed_variables(const std::vector<fs::path>& folders);

} // namespace gpuenv::recipe
