#pragma once

#include "recipe/knowledge.hpp"
#include "recipe/sandbox.hpp"
#include "support/yaml.hpp"

namespace gpuenv::recipe {

struct KnowledgeFile {
    std::string name;
    std::string text;
};

/// The files of recipes/, compiled in.
std::vector<KnowledgeFile> built_in_knowledge();

/// The built-in files, then the YAML files below each of `folders`, which add to them and win.
std::unique_ptr<Knowledge> load_knowledge(const std::vector<fs::path>& folders,
                                          platform::Platform platform = platform::native);

std::string digest_of_knowledge(const std::vector<fs::path>& folders);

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

/// One item of a knowledge file's `packages`: a rule for every release, then one for each of `releases`.
std::vector<PackageRule> read_package_rules(const Yaml& node, const Knowledge& knowledge);

} // namespace gpuenv::recipe
